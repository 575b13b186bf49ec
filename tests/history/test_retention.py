from datetime import timedelta

import pytest
from django.utils import timezone

from history import evidence, retention
from history.models import Fact, Gap, Job, Log
from tests.diagnosis.log_parts import BUG, traceback


def trim_after(days):
    then = timezone.now() - timedelta(days=days)
    Job.objects.update(noticed_at=then, created_at=then)
    Job.objects.exclude(ended_at=None).update(ended_at=then)
    Fact.objects.update(updated_at=then)
    while retention.trim():
        pass


@pytest.fixture
def crashed(scene):
    scene.node("node-0").event("Rebooted")
    job = scene.job()
    pod = job.start()[0].end(1)
    scene.store()
    evidence.save_logs(
        [evidence.log_of(evidence.LogKey(Job.objects.get().id, pod.name, pod.uid, "main", 0), traceback(BUG))]
    )
    return job


def test_logs_go_before_verdicts_and_say_why(scene, crashed):
    crashed.give_up()
    scene.store()
    before = scene.saved
    trim_after(31)
    assert (Log.objects.get().text, "30 days" in Log.objects.get().missing) == ("", True)
    assert scene.saved == before


def test_an_old_job_goes_with_everything_of_it(scene, crashed):
    crashed.give_up()
    scene.store()
    assert scene.saved.state == "failed"
    long_ago = timezone.now() - timedelta(days=200)
    Gap.objects.create(cluster="lab", start=long_ago, end=long_ago, lost=True)
    trim_after(181)
    assert (Job.objects.count(), Log.objects.count(), Gap.objects.count()) == (0, 0, 0)
    assert list(Fact.objects.values_list("type", flat=True)) == ["node"]


def test_nothing_of_a_running_job_goes(scene, crashed):
    before = scene.saved, Fact.objects.count(), Log.objects.get().text
    trim_after(1000)
    assert (scene.saved, Fact.objects.count(), Log.objects.get().text) == before
