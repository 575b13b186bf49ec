"""A series outlives its logs, and a TrainJob's own status is progress too."""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.pages.training import progress_summary
from firstfault.cli import report
from history import retention, verdicts
from history.models import Job, Log, Snapshot
from history.progress import series_of
from ingest.files import exporting
from tests.diagnosis.scenes import Scene, stamp
from tests.history.conftest import scene  # noqa: F401
from tests.history.test_redo import store
from tests.progress import logs
from tests.progress.test_findings import DATA
from tests.support.importing import import_paths


def figures(job):
    verdict = Job.objects.get(id=job.id).saved.verdict
    codes = [finding.code for finding in verdict.findings]
    return series_of(job), verdict.progress, verdict.goodput, [each.cost for each in verdict.incidents], codes


def test_it_survives_the_removal_of_its_logs_and_then_export_and_import(db, settings, tmp_path):
    (job,) = import_paths([DATA / "progress/trainer-starts-over"])
    before = figures(job)
    assert "not_resumed" in before[-1]

    Job.objects.update(noticed_at=timezone.now() - timedelta(days=settings.KEEP_LOGS_DAYS + 1))
    while retention.trim():
        verdicts.refresh_due()
    assert not any(log.text for log in Log.objects.all())
    assert figures(job) == before

    exporting.write_folder(job, tmp_path)
    job.delete()
    assert figures(*import_paths([tmp_path])) == before


def status(at, percent=40, **metrics):
    return {
        "progressPercentage": percent,
        "estimatedRemainingSeconds": 7200,
        "lastUpdatedTime": stamp(at),
        "metrics": [{"name": name, "value": str(value)} for name, value in metrics.items()],
    }


def trainjob(trainer_status):
    played = Scene()
    played.create("TrainJob", {"runtimeRef": {"name": "torch"}}).status(trainerStatus=trainer_status)
    return played


def test_a_trainjobs_status_gives_its_step_and_loss():
    found = trainjob(status(logs.START, current_step=400, total_steps=1000, loss=0.5)).verdict.progress
    assert (found.step, found.total_steps, found.loss, found.percent_done) == (400, 1000, 0.5, 40)


def test_a_status_with_only_a_percentage_is_shown_as_that():
    verdict = trainjob(status(logs.START)).verdict
    assert progress_summary(verdict.progress, "running", []) == ("40% done", 0.4, "2 h")
    assert "40% done" in "".join(report._training(verdict))


@pytest.mark.parametrize("wrong", ["soon", {"progressPercentage": 900}, {"metrics": "loss"}])
def test_a_status_that_makes_no_sense_is_left_out(wrong):
    assert trainjob(wrong).verdict.progress is None


@pytest.mark.parametrize(("age", "step"), [(0, 400), (600, 50)])
def test_the_status_wins_unless_the_log_has_gone_on_without_it(age, step):
    log = logs.Log().train(50)
    root = trainjob(status(log.now - age, current_step=400)).job_facts().root
    assert logs.report.progress(logs.read(log), root).step == step


def test_a_status_that_is_sent_again_and_again_is_kept_once_for_each_percent(scene):  # noqa: F811
    job = scene.create("TrainJob", {"runtimeRef": {"name": "torch"}})
    for step in range(30):
        job.status(trainerStatus=status(scene.now, step // 10, current_step=step))
        store(scene)
    assert (Job.objects.get().saved.verdict.progress.step, Snapshot.objects.count()) == (29, 1 + 3)
