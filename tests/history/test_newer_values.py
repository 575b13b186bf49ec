"""During a rolling upgrade, a process reads what a newer one has stored."""

import json
from collections import Counter
from datetime import timedelta
from typing import get_args

import msgspec
import pytest
from django.urls import reverse
from django.utils import timezone

from alerts import delivery
from alerts.models import Alert
from diagnosis.decoding import FALLBACKS, decode
from diagnosis.facts import CompactedRange, Spent
from diagnosis.verdict import Timeline
from history import verdicts
from history.fleet.models import Eviction, Loss, Strike
from history.models import Document, Fact, Incident, Job, Log, SavedVerdict, decode_facts, encode
from ingest.files import exporting
from tests.access.helpers import person, recorded, signed_in
from tests.access.test_every_route import ID, PUBLIC, job, routes  # noqa: F401
from tests.alerts.conftest import clock, route, slack  # noqa: F401
from tests.support.importing import import_paths

KEYS = {"category", "blame", "role", "source", "kind", "confidence", "severity", "state", "system", "format", "code"}
JSON_COLUMNS = {
    Job: ["digest_data", "folds_data"],
    SavedVerdict: ["verdict_data", "timeline_data"],
    Log: ["summary_data"],
    Document: ["data"],
}
PLAIN_COLUMNS = {
    Job: ["category", "blame", "state"],
    Incident: ["category", "blame", "confidence"],
    Strike: ["category"],
    Eviction: ["capacity"],
    Loss: ["cause", "kind"],
}
NOT_ABOUT_JOBS = PUBLIC | {"api-schema", "api-unknown", "sign-out"}
TABS = ("log", "merged", "affected", "documents", "events", "incidents", "node", "pod")


def from_the_future(value, keys):
    if isinstance(value, list):
        return [from_the_future(item, keys) for item in value]
    if not isinstance(value, dict):
        return value
    new = {key: "novel" if key in keys else from_the_future(item, keys) for key, item in value.items()}
    for name in value.keys() & {"by_blame"}:
        new[name] = {"novel": 1, "open": 1}
    is_struct = value.keys() & KEYS
    return new | {"new_field": {"any": ["shape"]}} if is_struct else new


def store_newer_values(keys):
    for model, columns in JSON_COLUMNS.items():
        for pk, *texts in model.objects.values_list("pk", *columns):
            new = [json.dumps(from_the_future(json.loads(text), keys)) for text in texts]
            model.objects.filter(pk=pk).update(**dict(zip(columns, new, strict=True)))
    for row in Fact.objects.filter(type="pod"):
        Fact.objects.filter(id=row.id).update(data=row.data.replace('"containers":[{', '"containers":[{"role":"new",'))
    for model, columns in PLAIN_COLUMNS.items():
        for number, pk in enumerate(model.objects.values_list("pk", flat=True)):
            model.objects.filter(pk=pk).update(**dict.fromkeys(columns, f"novel-{number}"))
    Eviction.objects.filter(category="node_lost").update(category="novel")


@pytest.fixture
def jobs(job):  # noqa: F811
    others = [recorded(name) for name in ("job-node-lost", "job-spot-reclaim")]
    fold = CompactedRange(start=1, end=2, spent={"backoffLimit": Spent(1, {"job": 1})})
    Job.objects.filter(id=job.id).update(folds_data=encode([fold]))
    return [job, *others]


# A struct with an unknown role or kind may be left out whole, which would hide the unknown category inside it.
@pytest.mark.parametrize("keys", [KEYS, KEYS - {"role", "kind", "system"}], ids=["all", "inner"])
def test_every_page_route_and_metric_reads_unknown_values(jobs, keys):
    admin = signed_in(person("admin", is_superuser=True))
    period = f"since={Incident.objects.earliest('at').at - timedelta(days=1):%Y-%m-%d}"
    paths = {path for name, path, _ in routes(jobs[0]) if name not in NOT_ABOUT_JOBS}
    paths = {f"{path}?{period}" if "fleet" in path else path for path in paths}
    paths |= {f"/jobs/{jobs[0].uid}/?tab={tab}" for tab in TABS}
    paths |= {reverse(name, args=[each.uid]) for each in jobs for name in ("job", "job-timeline")}
    assert all(model.objects.exists() for model in PLAIN_COLUMNS)
    store_newer_values(keys)

    statuses = {path: admin.get(path).status_code for path in paths}

    # Some routes take no GET, and a run of an unknown system cannot be shown.
    refused = {path for path, status in statuses.items() if status not in (200, 302, 405)}
    assert refused <= {reverse("api-run", args=[jobs[0].run_id]), reverse("route", args=[ID])}
    assert Counter(statuses.values())[200] > 50
    first = admin.get(f"/api/v1/jobs/{jobs[0].uid}/").json()["first_failure"]
    assert (first["category"], first["blame"], first["pod"]) == ("unknown", "open", jobs[0].digest.first_failure.pod)
    series = [line for line in admin.get("/metrics").text.splitlines() if line.startswith("firstfault_incidents{")]
    assert series == [
        f'firstfault_incidents{{blame="open",category="unknown",cluster="prod"}} {Incident.objects.count()}.0'
    ]


def test_a_job_with_unknown_values_is_still_diagnosed(jobs):
    store_newer_values(KEYS)
    for each in jobs:
        verdicts.refresh(Job.objects.get(id=each.id))
    assert Job.objects.get(id=jobs[2].id).category == "spot_reclaim"


def test_an_alert_is_sent_of_an_unknown_category_and_one_of_an_unknown_kind_waits(clock, route, slack):  # noqa: F811
    failing = recorded("pytorch-flyte-error-documents")
    store_newer_values(KEYS - {"state"})
    for kind in ("failed", "novel"):
        Alert.objects.create(
            route=route, kind=kind, subject="job", job=failing, raised_at=timezone.now() - timedelta(hours=1)
        )

    delivery.send_due()

    assert dict(Alert.objects.values_list("kind", "status")) == {"failed": "sent", "novel": "pending"}
    assert "Cause unknown" in str(slack.messages[0])
    admin = signed_in(person("admin", is_superuser=True))
    assert [admin.get(path).status_code for path in ("/alerts/", f"/alerts/routes/{route.id}/", "/api/v1/alerts/")] == [
        200
    ] * 3


def test_an_export_with_unknown_values_is_imported(db, tmp_path):
    stored = recorded("job-rank-raises")
    Log.objects.update(text="", missing="It was removed.", expired=True)
    Job.objects.update(folds_data=encode([CompactedRange(start=1, end=2, spent={"failed pods": Spent(2, {"job": 2})})]))
    exporting.write_folder(Job.objects.get(), tmp_path)
    notes = tmp_path / "firstfault.json"
    notes.write_text(json.dumps(from_the_future(json.loads(notes.read_text()), {"category"})))

    (imported,) = import_paths([tmp_path], "elsewhere")

    assert imported.logs.count() == stored.logs.count()
    assert imported.folds[0].spent["failed pods"].by_blame == {"open": 2}


def test_each_stand_in_is_a_value_of_its_literal():
    assert [value for literal, value in FALLBACKS.items() if value not in get_args(literal)] == []


def test_what_has_no_stand_in_is_left_out_alone():
    spans = [{"kind": kind, "start": "2026-01-01T00:00:00Z", "end": None} for kind in ("novel", "running")]
    assert [span.kind for span in decode(json.dumps({"spans": spans}), Timeline).spans] == ["running"]
    lines = "\n".join(json.dumps({"fact": tag, "uid": tag, "name": "a", "seen": 1}) for tag in ("novel", "pod"))
    assert [fact.uid for fact in decode_facts(lines)] == ["pod"]


def test_json_of_the_wrong_shape_is_still_an_error():
    with pytest.raises(msgspec.ValidationError, match="Expected `array`"):
        decode('{"spans": 3}', Timeline)
