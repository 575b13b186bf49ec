"""Fills an empty database with a month of a large fleet, for `make bench ARGS=fleet`.

The simulated month is saved once, as history saves it. SQL then copies it, and each copy has 400 nodes of its own.
"""

import random
import time

from django.db import connection, transaction
from django.db.models import F, Value
from django.db.models.functions import Mod
from django.utils import timezone

from diagnosis import versions
from diagnosis.health.faults import NodeFault
from diagnosis.outbreaks.failures import failures_of
from diagnosis.times import moment
from history import bulk
from history.fleet import models
from history.models import Incident, Job, SavedVerdict, encode
from history.outbreaks.models import Change, Failure, Outbreak
from tests.fleet import scenes
from tests.fleet.scenes import DAY, HOUR
from tests.fleet.simulation import Fleet

NAMESPACES, OWNERS, ERRORS, UNKNOWN_ERRORS = 41, 200, 3000, 500
OUTBREAKS_A_COPY, JOBS_AN_OUTBREAK = 12, 40
APART = 137  # seconds between copies
ROWS = (models.NodeUsage, models.RunInterval, models.Loss, models.TimeUse, models.Strike, models.Eviction)


@transaction.atomic
def fill(copies):
    now = time.time()
    fleet = Fleet(101, now)
    for each in fleet.jobs:
        scenes.save(*each)
    for model in (SavedVerdict, Failure, Change, models.JobFault, models.NodeChange):
        model.objects.all().delete()
    _add_goodput()
    _keep_running(now - HOUR / 2 - 1)
    _multiply(copies)
    _vary_errors()
    _add_nodes([f"{node}-{copy}" for copy in range(copies) for node in fleet.nodes], now)
    _add_outbreaks(copies * OUTBREAKS_A_COPY)


def _add_goodput():
    gpus = dict(Job.objects.values_list("id", "gpus"))
    parts = (("startup", 0, 0.05), ("productive", 0.05, 0.9), ("redone", 0.9, 1))
    bulk.insert(
        models.TimeUse(job_id=job, kind=kind, start=at + a * (end - at), end=at + b * (end - at), gpus=gpus[job])
        for job, at, end in models.RunInterval.objects.values_list("job", "start", "end")
        for kind, a, b in parts
    )


def _keep_running(cut_at):
    """The simulation cuts short the jobs that would outlast it."""
    Job.objects.filter(ended_at__gte=moment(cut_at)).update(state="running", ended_at=None)
    for rows in (models.NodeUsage.objects, models.RunInterval.objects, models.TimeUse.objects.filter(kind="held")):
        rows.filter(end__gte=cut_at).update(end=float("inf"))


def _multiply(copies):
    """Rows lie in the order of their jobs, and jobs in the order of time, as if they had come one by one."""
    id = f"(id * {copies} + n)"
    labels = f"""'{{"team": "team-' || {id} % 30 || '", "job-name": "' || name || '-' || n || '"}}'"""
    of_jobs = {
        "id": id,
        "uid": "uid || '-' || n",
        "namespace": f"'team-' || CASE WHEN {id} % 5 = 0 THEN 0 ELSE 1 + {id} % {NAMESPACES} END",
        "owner": f"'user-' || {id} % {OWNERS}",
        "labels": f"CAST({labels} AS jsonb)" if connection.vendor == "postgresql" else labels,
    }
    of_rows = {"job_id": f"job_id * {copies} + n", "node": "node || '-' || n"}
    earlier = {column: f'"{column}" - {APART} * n' for column in ("start", "end", "at")}
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE copies (n integer)")
        cursor.execute("INSERT INTO copies VALUES " + ", ".join(f"({n})" for n in range(copies)))
        _copy(cursor, Job, of_jobs, order="id")
        _copy(cursor, Incident, of_rows, order="job_id")
        for model in ROWS:
            _copy(cursor, model, of_rows | (earlier if hasattr(model, "start") else {}), order="job_id")


def _copy(cursor, model, changes, order):
    table = model._meta.db_table
    columns = [field.column for field in model._meta.concrete_fields if field.column != "id" or "id" in changes]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changes.get(column, f'"{column}"') for column in columns)
    cursor.execute(f"CREATE TEMPORARY TABLE seed AS SELECT * FROM {table}")
    cursor.execute(f"DELETE FROM {table}")
    cursor.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM seed, copies ORDER BY seed.{order}, n")
    cursor.execute("DROP TABLE seed")


def _vary_errors():
    """Half the jobs with a bug have one of many rarer errors, and no rule knows a third of those."""
    rare = Incident.objects.filter(category="user_error").alias(sixth=Mod("job", Value(6)))
    letters = "'Error: the ' || " + " || ".join(
        f"substr('abcdefghij', CAST(job_id / 6 % {UNKNOWN_ERRORS} / {place} % 10 + 1 AS integer), 1)"
        for place in (1, 10, 100)
    )
    with connection.cursor() as cursor:
        bugs = "category = 'user_error' AND job_id % 6"
        cursor.execute(f"UPDATE history_incident SET fingerprint = 'e' || job_id / 6 % {ERRORS} WHERE {bugs} < 3")
        cursor.execute(
            f"UPDATE history_incident SET unrecognised = true, message = {letters} || ' loader broke at step ' || id "
            f"WHERE {bugs} = 0"
        )
    rare.alias(few=Mod("job", Value(300))).filter(few=0).update(corrected_by="ada", said_confidence=F("confidence"))


def _add_nodes(names, now):
    """One in six had a fault, one in a hundred is faulty, and one in fifty was marked repaired."""
    chance, nodes, faults, repairs = random.Random(1), [], [], []
    for number, name in enumerate(names):
        node = models.Node(cluster="prod", name=name, hostname=name, pool=f"pool-{number // 400}")
        node.zone, node.read_at, node.made_by = f"zone-{number % 3}", timezone.now(), versions.of_verdicts()
        start, own = now - chance.uniform(1, 30) * DAY, {"cluster": "prod", "node": name}
        end = float("inf") if number % 96 == 0 else start + HOUR
        if number % 6 == 0:
            fault = NodeFault(node=name, source="agent", category="gpu_hardware", summary="Xid 79", start=start)
            faults.append(models.Fault(**own, start=start, end=end, until=end, sure=True, data=encode(fault)))
        if end > now:
            node.faulty_since, node.faulty_until, node.fault = start, end, "Xid 79"
        if number % 50 == 1:
            repairs.append(models.Repair(**own, kind="marked", by="ada", start=start, end=start, covers=start))
        nodes.append(node)
    for rows in (nodes, faults, repairs):
        type(rows[0]).objects.bulk_create(rows)


def _add_outbreaks(count):
    jobs = list(Job.objects.order_by("id").values_list("id", "uid", "namespace", "owner", "created_at"))
    lanes, rows = [[scenes.span("running", 0, 1)]], []
    for number in range(count):
        struck = jobs[number * len(jobs) // count :][:JOBS_AN_OUTBREAK]
        start = struck[0][-1].timestamp()
        outbreak = Outbreak.objects.create(cluster="prod", imported=False, key=str(number), start=start, end=start + 60)
        for place, (id, uid, namespace, owner, _) in enumerate(struck):
            incident = scenes.incident(start + place, "node_lost", node=f"gpu-{number}")
            verdict, _ = scenes.job(lanes, [incident], uid=uid, namespace=namespace)
            for each in failures_of(verdict, owner=owner):
                rows.append(Failure(job_id=id, incident_id="i1", at=each.at, data=encode(each), outbreak=outbreak))
    bulk.insert(rows)
