from django.utils import timezone

from history import dirty, evidence, verdicts
from history.models import Job, Log
from tests.diagnosis.log_parts import BUG, traceback


def test_a_fact_that_arrives_during_diagnosis_leaves_the_job_marked(scene):
    (pod,) = scene.job().start()
    scene.store()
    read_earlier = Job.objects.get()
    pod.end(137, reason="OOMKilled")
    scene.store()
    verdicts.refresh(read_earlier)
    assert Job.objects.get().due_at <= timezone.now()
    assert verdicts.refresh_due() == 1
    assert verdicts.refresh_due() == 0


def test_a_failure_is_diagnosed_before_older_routine_changes(scene):
    scene.job()
    scene.store()
    (pod,) = scene.job(name="failing").start()
    pod.end(1)
    scene.store()

    verdicts.refresh_due(limit=1)

    assert list(Job.objects.order_by("id").values_list("version", "urgent")) == [(0, False), (1, False)]


def test_a_job_is_left_to_whoever_took_it_for_a_moment_only(scene, monkeypatch):
    scene.job()
    scene.store()
    monkeypatch.setattr(verdicts, "refresh", lambda job: None)  # as a worker that dies

    assert (verdicts.refresh_due(), verdicts.refresh_due()) == (1, 0)
    assert Job.objects.get().due_at <= timezone.now() + dirty.LONGEST_REST


def test_a_late_log_revises_the_incident_and_its_row(scene):
    (pod,) = scene.job().start()
    pod.end(1)
    scene.store()
    (before,) = scene.saved.incidents
    job = Job.objects.get()
    evidence.save_logs([evidence.log_of(evidence.LogKey(job.id, pod.name, pod.uid, "main", 0), traceback(BUG))])
    assert scene.saved.first_failure.message == BUG
    assert list(job.incidents.values_list("incident_id", "category")) == [(before.id, "user_error")]


def test_a_withdrawn_incident_loses_its_row(scene):
    pod = scene.job().worker(0).event("FailedMount", "connection refused")
    scene.store()
    assert len(scene.saved.incidents) == 1
    pod.run()
    scene.store()
    assert (scene.saved.incidents, Job.objects.get().incidents.count()) == ([], 0)


def test_a_finding_that_depends_on_time_is_looked_for_again_with_no_new_event(scene):
    scene.now = timezone.now().timestamp()
    scene.job()
    scene.store()
    assert scene.saved.findings == []
    assert abs(Job.objects.get().due_at.timestamp() - scene.now - 600) < 2


def test_a_final_log_is_replaced_by_neither_a_sample_nor_a_failure(scene):
    scene.job()
    scene.store()
    key = evidence.LogKey(Job.objects.get().id, "p", "u", "main", 0)
    evidence.save_logs([evidence.missing_log(key, "not yet"), evidence.log_of(key, "sample", checked=1)])
    evidence.save_logs([evidence.log_of(key, "final postgres://u:hunter2@db\0")])
    evidence.save_logs([evidence.log_of(key, "sample", checked=2), evidence.missing_log(key, "gone")])
    log = Log.objects.get()
    assert (log.text.split()[0], log.missing, "hunter2" in log.text) == ("final", "", False)


def test_the_owner_comes_from_a_label_or_an_annotation(scene):
    scene.create("PyTorchJob", {}, annotations={"metaflow/user": "ml-user"})
    scene.store()
    verdicts.refresh_due()
    assert Job.objects.get().owner == "ml-user"
