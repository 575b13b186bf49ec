"""`explain`, `import`, `export` and the watcher's way into the history all come to one verdict."""

import json
import shutil
from datetime import timedelta

import msgspec
import pytest
from django.utils import timezone

from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.facts import Attachment
from diagnosis.times import moment
from history import evidence, models, reading, retention, verdicts
from history.models import Document, Fact, Gap, Job, Log, Snapshot
from history.recording import close_missing, record
from ingest.demo.player import Player
from ingest.files import exporting
from ingest.files.importing import Refused
from ingest.files.limits import Unreadable
from ingest.files.reading import read
from tests.files.samples import BUNDLE, BUNDLES, DATA, RAISES, RECORDINGS, TRACEBACK, culprit, last_objects, write
from tests.support.importing import import_paths

pytestmark = pytest.mark.django_db


def stored(job):
    return json.loads(Job.objects.get(id=job.id).saved.verdict_data)


def rows():
    return [model.objects.count() for model in (Job, Fact, Snapshot, Log, Document, Gap)]


@pytest.mark.parametrize("folder", RECORDINGS + BUNDLES, ids=lambda folder: folder.name)
def test_import_stores_the_verdict_of_explain_and_export_gives_it_back(folder, explain, tmp_path):
    explained, jobs = explain(folder), import_paths([folder])
    assert jobs
    assert [stored(job) for job in jobs] == explained
    for job in jobs:
        assert explain(write(tmp_path, {"job.tar.gz": exporting.archive(job)}) / "job.tar.gz") == [stored(job)]
        assert explain.warnings == []


# Their pods do not train together, so the cost is that of whichever pod's log was read first.
COUNT_THEIR_OWN_STEPS = ("job-sidecar-hides-failure", "pytorch-exitcode-loop", "tfjob-backoff-limit")


@pytest.mark.parametrize("name", COUNT_THEIR_OWN_STEPS[1:])
def test_a_pod_that_restarts_beside_one_that_trains_on_does_not_cost_that_ones_steps(name, explain):
    (job,) = explain(DATA / "recordings" / name)
    assert job["progress"]["steps_redone"] == 0
    assert not any(incident["cost"]["steps_lost"] for incident in job["incidents"])


@pytest.mark.parametrize("folder", RECORDINGS, ids=lambda folder: folder.name)
def test_a_watched_job_gets_the_verdict_of_explain(folder, explain, monkeypatch, settings):
    settings.TRACK_JOBS = "all"
    recording = read([folder])
    player = Player("watched", recording)
    times = [observation.at for observation in recording.observations]
    for now in [*times[:: max(len(times) // 8, 1)], player.ends]:
        monkeypatch.setattr(timezone, "now", lambda now=now: moment(now))
        player.play(now)
        verdicts.refresh_due()
    for explained in explain(folder):
        watched = stored(Job.objects.get(uid=explained["uid"]))
        # A cost is worked out from times that are stored to the millisecond.
        costs = [[incident.pop("cost") or {} for incident in each["incidents"]] for each in (watched, explained)]
        assert folder.name in COUNT_THEIR_OWN_STEPS or costs[0] == [pytest.approx(cost, abs=0.01) for cost in costs[1]]
        for field in ("state", "incidents", "retries"):
            assert watched[field] == explained[field]


def test_a_nodes_heartbeat_shows_how_long_a_job_has_waited_also_after_import_and_export(explain, tmp_path):
    waiting = DATA / "reports" / "trainjob-no-jobset"
    earlier = (waiting / "objects.yaml").read_text().replace("T10:15:00Z", "T10:01:00Z")
    earlier = write(tmp_path, {"earlier/objects.yaml": earlier}) / "earlier"
    assert explain(earlier)[0]["findings"] == []
    [explained] = explain(waiting)
    assert [finding["code"] for finding in explained["findings"]] == ["never_started"]
    for folder in (earlier, waiting, earlier):
        [job] = import_paths([folder])
    exporting.write_folder(job, tmp_path / "export")
    assert [stored(job)] == explain(tmp_path / "export") == [explained]


def test_another_job_shows_how_long_a_job_has_waited(explain, tmp_path):
    def job(name, hour):
        metadata = {"name": name, "creationTimestamp": f"2026-03-01T{hour}:00:00Z"}
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}

    jobs = explain(write(tmp_path, {"objects.json": json.dumps([job("waiting", 11), job("new", 12)])}))
    assert [[finding["code"] for finding in job["findings"]] for job in jobs] == [["never_started"], []]


def test_importing_again_adds_nothing():
    first = import_paths([RAISES, BUNDLE])
    before = rows(), [stored(job) for job in first]
    assert import_paths([RAISES, BUNDLE]) == first
    assert (rows(), [stored(job) for job in first]) == before


def test_a_later_import_adds_to_an_earlier_one(explain, tmp_path):
    import_paths([RAISES / "watch.jsonl.gz"])
    import_paths([RAISES])
    [job] = import_paths([write(tmp_path, {"last.json": json.dumps(last_objects())})])
    assert stored(job)["first_failure"]["message"] == explain(RAISES)[0]["first_failure"]["message"]


def test_logs_that_share_only_a_name_are_different_jobs(tmp_path):
    write(tmp_path, {"a/w-0.log": TRACEBACK, "b/w-0.log": TRACEBACK.replace("KeyError", "OSError")})
    jobs = import_paths([tmp_path / "a"]) + import_paths([tmp_path / "b"])
    assert [stored(job)["first_failure"]["message"][:7] for job in jobs] == ["KeyErro", "OSError"]


def test_the_nodes_of_one_import_are_not_seen_by_another():
    [job] = import_paths([RAISES])
    before = reading.job_facts(job)
    import_paths([DATA / "recordings" / "job-node-lost", DATA / "recordings" / "job-spot-reclaim"])
    assert before.nodes
    assert reading.job_facts(job) == before


def test_an_import_never_touches_a_watched_job():
    record("prod", read([RAISES]).observations)
    before = rows()
    with pytest.raises(Refused, match="another --cluster"):
        import_paths([BUNDLE, RAISES], "prod")
    assert rows() == before


def test_what_the_watcher_missed_survives_export_and_import(explain, tmp_path):
    recording = read([RAISES])
    record("prod", recording.observations)
    job, [found] = Job.objects.get(), recording.jobs()
    one, other = (evidence.LogKey(job.id, pod.name, pod.uid, "main", 0) for pod in found.pods[:2])
    start = found.root.seen
    evidence.save_logs([evidence.missing_log(one, "It was gone."), evidence.log_of(other, "x\n", checked=start + 9)])
    Gap.objects.create(cluster="prod", start=moment(start + 2), end=moment(start + 5), lost=True)
    for kind in ("Pod", "Node"):
        close_missing("prod", kind, "", [], start + 60)
    watched = reading.job_facts(job)
    exporting.write_folder(job, tmp_path)
    [imported] = import_paths([tmp_path])
    again = reading.job_facts(imported)
    assert (again.gaps, set(again.logs)) == (watched.gaps, set(watched.logs))
    assert all(each.vanished for each in again.pods + again.nodes)
    assert [stored(imported)] == explain(tmp_path)
    assert stored(imported) == json.loads(msgspec.json.encode(diagnose(watched, last_evidence(watched)).verdict))


def test_a_job_whose_logs_have_expired_keeps_its_verdict_through_export_and_import(explain, tmp_path):
    [job] = import_paths([RAISES])
    before = stored(job)
    Job.objects.update(noticed_at=timezone.now() - timedelta(days=31))
    assert retention.trim()
    exporting.write_folder(job, tmp_path)
    [again] = import_paths([tmp_path], "elsewhere")
    assert not (tmp_path / "logs").exists()
    assert [stored(again)] == explain(tmp_path) == [before]
    assert all("removed" in log.missing for log in again.logs.all())


def test_a_secret_written_into_the_notes_is_masked(tmp_path):
    log = {"pod": "w-0", "pod_uid": "u", "expired": True, "summary": {"last_line": "password=hunter2hunter2"}}
    [found] = read([write(tmp_path, {"firstfault.json": json.dumps({"format": 1, "logs": [log]})})]).logs
    assert found.fact.summary.last_line.startswith("password=")
    assert "hunter2" not in found.fact.summary.last_line


def test_a_recording_of_a_later_format_is_refused_and_not_misread(tmp_path):
    with pytest.raises(Unreadable, match="newer firstfault"):
        read([write(tmp_path, {"firstfault.json": '{"format": 2, "gaps": {}}', "w-0.log": TRACEBACK})])


@pytest.mark.parametrize("name", ["../../escape", "..", "a_b/c%2F", "é" * 200])
def test_names_from_the_cluster_cannot_lead_out_of_the_export(name, tmp_path):
    metadata = {"name": name, "namespace": name, "uid": "..\\u"}
    pod = {"kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": name[:30]}]}}
    [job] = import_paths([write(tmp_path / "in", {"pod.json": json.dumps(pod), "crash.log": TRACEBACK})])
    exporting.write_folder(job, tmp_path / "a" / "b" / "out")
    assert [path.name for path in (*tmp_path.glob("a/*"), *tmp_path.glob("a/b/*"))] == ["b", "out"]
    assert "/" not in exporting.name_of(job)
    assert read([tmp_path / "a"]).logs == read([tmp_path / "in"]).logs


def test_each_version_of_a_document_is_exported_and_so_is_a_corrupt_one(tmp_path):
    shutil.copytree(BUNDLE, tmp_path / "in")
    files = {"errors/error.pb": b"\n\xff\xff", "again/errors/train-worker-1/error.json": '{"message": "Boom"}'}
    recording = read([write(tmp_path / "in", files)])
    [job] = import_paths([tmp_path / "in"])
    exporting.write_folder(job, tmp_path / "out")
    assert len(recording.documents) == 5
    assert set(read([tmp_path / "out"]).documents) == set(recording.documents)


@pytest.mark.sqlite_only
def test_the_commands_take_a_job_from_one_installation_to_explain(product):
    app = product()
    assert "(failed)" in app.run("import", RAISES, "--cluster", "prod").stdout
    namespace = read([RAISES]).jobs()[0].root.namespace
    app.run("export", f"{namespace}/pretrain")
    assert f"{culprit(RAISES)}, rank 2 failed first" in app.run("explain", "pretrain.tar.gz").stdout
    assert "file exists" in app.run("export", "pretrain", check=False).stderr
    assert "No job other is stored" in app.run("export", "other", check=False).stderr


@pytest.mark.parametrize(
    ("metadata", "node", "restarts"),
    [
        ({"uid": "a/b"}, "", 0),
        ({"uid": "a\0"}, "", 0),
        ({"namespace": "a\0"}, "", 0),
        ({"name": "n" * 3000}, "", 0),
        ({}, "a/b", 0),
        ({}, "", 2**31),
    ],
)
def test_what_no_page_or_index_could_hold_is_refused_and_nothing_is_stored(metadata, node, restarts, tmp_path):
    status = {"name": "main", "restartCount": restarts, "state": {"terminated": {"exitCode": 1}}}
    spec = {"nodeName": node, "containers": [{"name": "main"}]}
    pod = {"kind": "Pod", "metadata": {"name": "p"} | metadata, "spec": spec, "status": {"containerStatuses": [status]}}
    with pytest.raises(Refused, match="Cannot import"):
        import_paths([write(tmp_path, {"pod.json": json.dumps(pod), "p.log": TRACEBACK})])
    assert not Job.objects.exists()


def test_attachments_of_any_source_are_read_exported_imported_and_deleted_with_their_job(tmp_path):
    (job,) = import_paths([RAISES])
    evidence.attach(job.id, "thermometer", "gpu-0", {"celsius": 1})
    evidence.attach(job.id, "thermometer", "gpu-0", {"celsius": 1e300})
    wanted = [Attachment("thermometer", "gpu-0", {"celsius": 1e300})]
    wanted += [each for each in reading.job_facts(job).attachments if each.source == "progress"]
    assert sorted(reading.job_facts(job).attachments, key=str) == sorted(wanted, key=str)

    exporting.write_folder(job, tmp_path)
    job.delete()
    assert not models.Attachment.objects.exists()
    (again,) = import_paths([tmp_path])
    assert sorted(reading.job_facts(again).attachments, key=str) == sorted(wanted, key=str)
