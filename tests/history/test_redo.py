"""What an older release stored is redone. tests/test_released.py does the same with a real release's database."""

import json
from datetime import timedelta
from itertools import islice

import pytest
from django.apps import apps
from django.db import connection, models
from django.db.models import F
from django.utils import timezone

from alerts import outbox
from alerts.models import Alert, Route
from dashboard.live import versions as page_versions
from diagnosis import versions
from diagnosis.documents import read_document
from diagnosis.objects.merging import MAX_NODE_HISTORY
from history import compaction, dirty, evidence, recording, redo, rereading, staleness, verdicts
from history.compression import decompress
from history.fleet.models import Loss, Strike
from history.models import Document, Fact, Job, Log, SavedVerdict, Snapshot
from tests.access.helpers import recorded
from tests.diagnosis.log_parts import BUG, traceback
from tests.diagnosis.scenes import template
from tests.history.loops import by_new_pods
from tests.history.releases import first_models, release, rules_that_miss, worse_parser
from tests.history.test_retention import trim_after

ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
PLAIN = "PLACEHOLDER"
SECRET = "hf_" + "aB3dE5fG7h" * 4


def store(scene):
    """With the objects themselves, and for several jobs."""
    observations, scene.observations, scene.facts = scene.observations, [], []
    recording.record("lab", observations)
    for key, text in scene.logs.items():
        job = Fact.objects.get(uid=dict(key)["pod_uid"]).job_id
        evidence.save_logs([evidence.log_of(evidence.LogKey(job, **dict(key)), text)])
    scene.logs = {}
    verdicts.refresh_due()


def fail(scene, name="train", error=BUG):
    job = scene.job(name=name)
    pod = job.start()[0].end(1, traceback(error))
    job.give_up()
    store(scene)
    return pod


def stale():
    return list(Job.objects.exclude(made_by=versions.of_verdicts()).order_by("id").values_list("name", flat=True))


def message():
    return Job.objects.get().saved.verdict.first_failure.message


def test_the_verdict_its_copies_the_fleet_and_open_pages_follow_a_better_parser(scene):
    with worse_parser():
        fail(scene, error=ECC)
    before, listed = Job.objects.get(), page_versions.of_list(Job.objects.all())
    assert (before.category, Strike.objects.count()) == ("unknown", 0)

    redo.redo_stale()

    job = Job.objects.get()
    assert (message(), job.digest.first_failure.message, job.incidents.get().message) == (ECC, ECC, ECC)
    assert (job.category, Strike.objects.get().category, "ecc" in job.search) == ("gpu_hardware", "gpu_hardware", True)
    assert "unknown" not in Loss.objects.values_list("cause", flat=True)
    assert job.version > before.version
    assert page_versions.of_list(Job.objects.all()) != listed
    assert stale() == []


def test_new_rules_alone_read_no_log_again(scene, monkeypatch):
    with rules_that_miss():
        monkeypatch.setattr(versions, "LOG_PARSER", versions.LOG_PARSER + 1)
        monkeypatch.setattr(versions, "MASKING", versions.MASKING + 1)
        fail(scene)
        monkeypatch.undo()
    Log.objects.update(text="another text")
    redo.redo_stale()
    assert message() == BUG


def test_a_document_is_summarised_again_and_still_known_when_it_comes_again(scene):
    document = read_document("error.json", json.dumps({"message": BUG}).encode())
    with release(-1):
        fail(scene)
        evidence.save_document(Job.objects.get().id, document)
        Document.objects.update(
            data=json.dumps({"name": "error.json", "format": "torchelastic", "message": BUG}), checksum="a"
        )
        Document.objects.create(job=Job.objects.get(), data=Document.objects.get().data, checksum="b")
    Job.objects.update(due_at=None)

    redo.redo_stale()

    assert Document.objects.get().fact == document
    assert evidence.save_document(Job.objects.get().id, document)[1] is False


def test_unfinished_jobs_go_first_and_then_the_newest(scene):
    with release(-1):
        scene.job(name="running").start()
        for name in ("old", "newer", "newest"):
            fail(scene, name)
    order = []
    while job := redo.next_stale():
        order.append(job.name)
        verdicts.redo(job)
    assert order == ["running", "newest", "newer", "old"]


def test_live_work_goes_first(scene):
    with release(-1):
        fail(scene)
    scene.job(name="live").start()[0].end(1)
    recording.record("lab", scene.observations)

    redo.redo_stale()
    assert stale() == ["train"]

    verdicts.refresh_due()
    redo.redo_stale()
    assert stale() == []


def test_a_large_job_is_redone_over_several_turns_and_stays_stale_until_the_last(scene, monkeypatch):
    with worse_parser():
        for pod in scene.job(3).start():
            pod.end(1, traceback(BUG))
        store(scene)
    monkeypatch.setattr(rereading, "TEXTS_A_BATCH", 1)
    monkeypatch.setattr(redo, "_live_work_waits", lambda: Log.objects.filter(made_by=versions.of_summaries()).exists())
    redo.redo_stale()
    verdicts.refresh(Job.objects.get())
    assert (Log.objects.filter(made_by=versions.of_summaries()).count(), stale()) == (1, ["train"])

    monkeypatch.undo()
    redo.redo_stale()
    assert (message(), stale()) == (BUG, [])


def test_a_verdict_of_old_summaries_does_not_overwrite_the_redone_one(scene, monkeypatch):
    with worse_parser():
        fail(scene)
    as_read = Job.objects.get()
    old_facts = verdicts.reading.job_facts(as_read)
    redo.redo_stale()
    monkeypatch.setattr(verdicts.reading, "facts_of", lambda jobs: [old_facts])
    verdicts.refresh(as_read)
    assert message() == BUG


def test_a_job_whose_logs_have_expired_keeps_its_verdict_for_good(scene):
    with rules_that_miss():
        fail(scene)
        trim_after(31)  # which leaves the job marked
    kept = Job.objects.get().saved.verdict

    assert scene.saved == kept
    redo.redo_stale()
    dirty.mark([Job.objects.get().id])
    assert (scene.saved, stale()) == (kept, [])


def test_a_job_that_kept_its_verdict_gets_a_new_one_if_it_runs_again(scene):
    with rules_that_miss():
        job = scene.job()
        job.start()[0].end(1, traceback(BUG))
        job.give_up()
        store(scene)
        trim_after(31)
    verdicts.refresh_due()
    redo.redo_stale()
    assert staleness.redone_before(Job.objects.get(), is_redo=False)  # so that old differences will alert nobody

    scene.now = timezone.now().timestamp() + 1
    job.start()
    store(scene)
    assert (message(), Job.objects.get().verdict_kept) == (BUG, False)


def test_a_job_keeps_its_verdict_if_its_node_has_forgotten_that_time(scene):
    with rules_that_miss():
        node = scene.node("node-0")
        fail(scene)
        for number in range(MAX_NODE_HISTORY):
            node.spec(unschedulable=number % 2 == 0)
        store(scene)
    kept = Job.objects.get().saved.verdict
    redo.redo_stale()
    assert (Job.objects.get().saved.verdict, stale()) == (kept, [])


def test_a_job_that_retention_is_deleting_does_not_come_back(scene):
    with release(-1):
        fail(scene)
    as_read = Job.objects.get()
    Job.objects.update(version=0)
    verdicts.redo(as_read)
    redo.redo_stale()
    assert not Job.objects.diagnosed().exists()


def test_a_compacted_loop_keeps_its_totals(scene, monkeypatch):
    def totals():
        verdict = Job.objects.get().saved.verdict
        lost = sum(row.gpus * (min(row.end, scene.now) - row.start) for row in Loss.objects.all())
        return verdict.incident_count, verdict.retries.counted, verdict.retries.by_blame, pytest.approx(lost)

    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    with release(-1):
        for _ in islice(by_new_pods(scene), 20):
            scene.wait(30)
        store(scene)
        compaction.compact_due()
        verdicts.refresh_due()
    before = totals()
    assert (before[:2], len(Job.objects.get().folds)) == ((20, 20), 1)
    redo.redo_stale()
    assert (totals(), stale()) == (before, [])


def test_a_job_that_cannot_be_redone_holds_up_no_other_and_is_still_masked(scene, caplog):
    with release(-1):
        fail(scene, "sound")
        fail(scene, "broken", f"ValueError: {PLAIN}")
    replace_everywhere(PLAIN, SECRET)
    Fact.objects.filter(name="broken", type="controller").update(data="not JSON")

    redo.redo_stale()

    assert (stale(), redo.next_stale(), holding(SECRET)) == (["broken"], None, set())
    assert "Cannot redo the verdict of lab/broken" in caplog.text


def test_a_log_that_breaks_the_parser_keeps_its_summary(scene, monkeypatch):
    with release(-1):
        fail(scene)
    monkeypatch.setattr(rereading, "summarize", lambda text: 1 / 0)
    redo.redo_stale()
    assert (message(), stale()) == (BUG, [])


def test_an_older_process_leaves_alone_what_a_newer_one_made(scene):
    with release(+1):
        fail(scene)
    before = everything()
    redo.redo_stale()
    assert everything() == before


def test_an_older_process_that_gives_a_live_verdict_leaves_it_to_be_redone(scene):
    with release(+1):
        fail(scene)
    dirty.mark([Job.objects.get().id])
    verdicts.refresh_due()
    with release(+1):
        assert redo.next_stale() == Job.objects.get()


def test_the_first_release_can_still_insert_and_its_rows_are_stale(scene):
    fail(scene)
    for name, changes in {
        "job": {"uid": "other"}, "fact": {"uid": "other"}, "snapshot": {}, "log": {"restart": 9},
    }.items():  # fmt: skip
        model = first_models()[name]
        row = model.objects.create(**model.objects.values().first() | changes | {"id": None})
        assert apps.get_model("history", name).objects.get(id=row.id).made_by == 0
    first_models()["document"].objects.create(job_id=Job.objects.first().id, checksum="a", data="{}")
    assert Document.objects.get().made_by == 0


@pytest.mark.parametrize("written", ["verdict", "log", "new log", "pod", "node"])
def test_what_the_first_release_writes_after_the_redo_is_redone_too(scene, written):
    scene.node("node-0").condition("Noted", message=PLAIN)
    fail(scene).status(message=PLAIN)
    store(scene)
    old = first_models()
    if written == "verdict":
        SavedVerdict.objects.update(verdict_data=SavedVerdict.objects.get().verdict_data.replace(BUG, SECRET))
        old["job"].objects.update(version=F("version") + 1)
    elif written == "log":
        old["log"].objects.update(
            text=f"{SECRET}\n{traceback(BUG)}", summary_data="{}", saved_at=timezone.now() - timedelta(seconds=1)
        )
    elif written == "new log":
        old["log"].objects.create(
            **old["log"].objects.values().get() | {"id": None, "container": "other", "text": SECRET}
        )
    else:
        fact = old["fact"].objects.get(type=written)
        old["fact"].objects.filter(id=fact.id).update(data=fact.data.replace(PLAIN, SECRET))
        old["snapshot"].objects.create(
            fact=fact, type="MODIFIED", object=fact.snapshots.last().object.replace(PLAIN, SECRET)
        )
    assert holding(SECRET)

    redo.redo_stale()

    assert (holding(SECRET), message(), stale()) == (set(), BUG, [])


@pytest.mark.parametrize("expired", [False, True], ids=["whole", "expired"])
def test_all_stored_text_is_masked_again(scene, expired):
    with release(-1):
        scene.node("idle", {"note": PLAIN}).condition("Noted", message=PLAIN).event("Rebooted", PLAIN)
        pod_template = template()
        pod_template["spec"]["containers"][0]["args"] = [PLAIN]
        job = scene.job(pod_template=pod_template, labels={"note": PLAIN})
        job.manifest["metadata"]["labels"] = {"note": PLAIN}
        pod = job.start()[0].end(1, traceback(f"ValueError: {PLAIN}"), message=PLAIN).event("Killing", PLAIN)
        job.condition("Failed", "BackoffLimitExceeded", PLAIN)
        store(scene)
        row = Job.objects.get()
        evidence.save_document(row.id, read_document("error.json", json.dumps({"message": PLAIN}).encode()))
        evidence.save_logs([evidence.missing_log(evidence.LogKey(row.id, pod.name, pod.uid, "other", 0), PLAIN)])
        Alert.objects.create(route=Route.objects.create(), headline=PLAIN, note=PLAIN)
        trim_after(31 if expired else 1)
        verdicts.refresh_due()
    replace_everywhere(PLAIN, SECRET)
    tables = {"Job", "SavedVerdict", "Incident", "Fact", "Snapshot", "Log", "Document", "Alert", "Failure"}
    assert {place.split(".")[0] for place in holding(SECRET)} == tables

    redo.redo_stale()
    outbox.tidy()

    assert (holding(SECRET), message(), Job.objects.get().verdict_kept) == (set(), "ValueError: [masked]", expired)


def test_a_fact_that_the_watch_merges_into_stays_stale(scene):
    with release(-1):
        (pod,) = scene.job().start()
        pod.condition("DisruptionTarget", message=PLAIN)
        store(scene)
    replace_everywhere(PLAIN, SECRET)
    Snapshot.objects.all().delete()
    pod.condition("Ready")
    store(scene)
    assert holding(SECRET)
    redo.redo_stale()
    assert holding(SECRET) == set()


def test_masking_again_changes_no_recorded_object(db):
    for name in ("pytorch-flyte-error-documents", "jobset-drain-then-bug", "job-secret-in-error", "volcano-max-retry"):
        recorded(name)
    before = [list(model.objects.order_by("id").values()) for model in (Fact, Snapshot, Log, Document)]
    verdicts_before = list(SavedVerdict.objects.order_by("job").values())
    for model in (Job, Fact, Snapshot, Log, Document):
        model.objects.update(made_by=0)
    Job.objects.update(due_at=None)
    redo.redo_stale()
    assert [list(model.objects.order_by("id").values()) for model in (Fact, Snapshot, Log, Document)] == before
    assert (list(SavedVerdict.objects.order_by("job").values()), stale()) == (verdicts_before, [])


def text_columns():
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, models.TextField | models.JSONField):
                yield model, field


def replace_everywhere(old, new):
    for log in Log.objects.exclude(compressed_text=None):
        Log.objects.filter(id=log.id).update(text=log.text.replace(old, new))
    with connection.cursor() as cursor:
        for model, field in text_columns():
            changed = f'replace(CAST("{field.column}" AS text), %s, %s)'
            change = f'SET "{field.column}" = CAST({changed} AS {field.db_type(connection)})'
            for before, after in ((old, new), (old.lower(), new.lower())):
                cursor.execute(f"UPDATE {model._meta.db_table} {change}", [before, after])


def holding(text):
    frames = Log.objects.exclude(compressed_text=None).values_list("compressed_text", flat=True)
    return {"Log.compressed_text" for frame in frames if text.lower() in decompress(frame).lower()} | {
        f"{model.__name__}.{field.name}"
        for model, field in text_columns()
        if text.lower() in str(list(model.objects.values_list(field.name))).lower()
    }


def everything():
    return [list(model.objects.order_by("pk").values()) for model in apps.get_app_config("history").get_models()]
