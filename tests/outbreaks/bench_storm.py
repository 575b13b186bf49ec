"""CPU time of an outbreak of 5,000 jobs after 20,000 like failures: `pytest -s tests/outbreaks/bench_storm.py`."""

import time

from django.utils import timezone
from msgspec.structs import replace

from history import bulk
from history.models import Job, encode
from history.outbreaks import regrouping
from history.outbreaks.models import Change, Failure
from tests.access.helpers import person, signed_in
from tests.outbreaks.scenes import BUG, FailedJob, outbreaks

STORM, EARLIER, WEEK = 5000, 20_000, 7 * 86400


def add(model, times, name):
    """Copies of one job's rows, each from a team of its own."""
    row, job = Failure.objects.get(job=model.row), model.row
    columns = {field.attname: getattr(job, field.attname) for field in Job._meta.concrete_fields} | {"id": None}
    names = [f"{name}-{number}" for number in range(len(times))]
    jobs = Job.objects.bulk_create(Job(**columns | {"uid": each, "namespace": each}) for each in names)
    failure, rows = row.failure, []
    for each, at in zip(jobs, times, strict=True):
        data = replace(failure, job=each.uid, at=at, causes=(replace(failure.causes[0], sources=(each.uid,) * 2),))
        rows.append(Failure(job_id=each.id, incident_id=row.incident_id, key=row.key, at=at, data=encode(data)))
    bulk.insert(rows)
    return [Change(cluster=job.cluster, imported=False, key=row.key, at=at) for at in times]


def timed(what, do):
    began = time.process_time()
    do()
    print(f"\n{what}: {time.process_time() - began:.2f} s", end="")


def test_storm(db):
    model, now = FailedJob(BUG), time.time()
    Job.objects.update(noticed_at=timezone.now() - timezone.timedelta(days=30))
    add(model, [now - 3600 - WEEK * number / EARLIER for number in range(EARLIER)], "earlier")
    bulk.insert(add(model, [now - 300 * number / STORM for number in range(STORM)], "storm"))
    timed("grouping them all at once", regrouping.run_once)
    bulk.insert(add(model, [now], "late"))
    timed("a turn after one more", regrouping.run_once)
    [(id, size)] = outbreaks().items()
    assert size == STORM + 2
    client = signed_in(person(granted="*"))
    client.get("/outbreaks/")  # loads the templates
    for path in ("/api/v1/outbreaks/", f"/outbreaks/{id}/", f"/jobs/{model.uid}/"):
        timed(path, lambda path=path: client.get(path))
