from datetime import timedelta

import pytest
from django.utils import timezone

from history import evidence, folding, retention
from history.models import Fact, Gap, Job, Log, Snapshot
from tests.diagnosis.log_parts import BUG, traceback
from tests.diagnosis.test_other_kinds import fail_an_attempt, jobset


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


def in_place(scene):
    (pod,) = scene.kubeflow(1, "OnFailure").start()
    while True:
        yield pod.exit(137, reason="OOMKilled").run()


def by_exit_code(scene):
    job = scene.kubeflow(1, "ExitCode", limit=2)
    while True:
        yield job.start()[0].end(137, reason="OOMKilled").delete().gone()


def by_new_pods(scene):
    job = scene.job(backoffLimit=10_000)
    for failed in range(1, 10_000):
        job.start()[0].end(137, reason="OOMKilled")
        yield job.status(failed=failed)


def by_jobset(scene):
    owner = jobset(scene, {"maxRestarts": 10_000})
    for restarts in range(1, 10_000):
        fail_an_attempt(scene, owner)
        yield owner.status(restarts=restarts, restartsCountTowardsMax=restarts)


@pytest.mark.parametrize(
    ("loop", "counted"), [(in_place, True), (by_exit_code, False), (by_new_pods, True), (by_jobset, True)]
)
def test_a_long_loop_stays_small_and_keeps_its_ends_and_exact_counts(scene, monkeypatch, loop, counted):
    monkeypatch.setattr("diagnosis.folding.MOST_INCIDENTS", 10)
    turns, sizes, first = loop(scene), [], None
    for total in (20, 40, 60):
        for _ in range(20):
            next(turns)
            scene.wait(30)
        scene.store()
        whole = scene.saved
        first = first or whole.first_failure
        folding.fold_due()
        verdict, retries = scene.saved, scene.saved.retries
        assert (verdict.incident_count, verdict.incidents[-1].number, len(verdict.incidents)) == (total, total, 10)
        assert (verdict.first_failure, verdict.incidents[-1]) == (first, whole.incidents[-1])
        assert (retries.counted, retries.uncounted) == ((total, 0) if counted else (0, total - 1))
        assert (retries.exact, sum(retries.by_blame.values())) == (True, retries.counted)
        sizes.append((Fact.objects.count(), Snapshot.objects.count(), sum(len(row.data) for row in Fact.objects.all())))
    assert all(last <= 1.1 * earliest for earliest, last in zip(sizes[0], sizes[-1], strict=True))


def test_folded_pods_that_a_relist_brings_back_are_not_counted_twice(scene, monkeypatch):
    monkeypatch.setattr("diagnosis.folding.MOST_INCIDENTS", 10)
    turns = by_new_pods(scene)
    for _ in range(20):
        next(turns)
    everything = list(scene.facts)
    scene.store()
    assert scene.saved.incident_count == 20
    folding.fold_due()
    scene.store(everything)
    assert (scene.saved.incident_count, scene.saved.retries.counted) == (20, 20)
