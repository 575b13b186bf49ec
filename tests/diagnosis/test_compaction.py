"""Compacting a loop as it goes on does not change its verdict. Each loop yields after every turn."""

import pytest
from msgspec.structs import replace

from diagnosis import compaction
from diagnosis.diagnose import diagnose
from tests.diagnosis.test_incidents import RENDEZVOUS
from tests.diagnosis.test_other_kinds import child_of, jobset

TURNS = 16
TRIES = "batch.kubernetes.io/job-index-failure-count"


def oom(pod):
    return pod.exit(137, reason="OOMKilled")


def until_a_deletion_spends_the_limit(scene):
    job = scene.job(backoffLimit=TURNS)
    for failed in range(1, TURNS + 1):
        oom(job.start()[0]).status(phase="Failed")
        yield job.status(failed=failed)
    job.start()[0].delete()
    yield job.status(failed=TURNS + 1).give_up()


def while_the_controller_is_a_pod_ahead(scene):
    job = scene.job(backoffLimit=1000)
    for failed in range(1, TURNS + 1):
        [pod] = job.start()
        yield job.status(failed=failed)
        oom(pod).status(phase="Failed")
    yield


def of_one_index_while_another_works_on(scene):
    job = scene.job(2, backoffLimitPerIndex=TURNS - 1)
    other = job.worker(1).run()
    for tries in range(TURNS):
        pod = job.worker(0, **{TRIES: str(tries)}).run()
        scene.wait(100)
        oom(pod).status(phase="Failed")
        yield job.status(failed=tries + 1)
    scene.wait(5000)
    other.end(0)
    yield job.condition("Failed", "FailedIndexes")


def over_many_indexes(scene):
    job = scene.job(1, completions=100, backoffLimitPerIndex=0, maxFailedIndexes=99)
    for index in range(TURNS):
        pod = job.worker(index).run()
        scene.wait(3000)
        oom(pod).status(phase="Failed")
        yield job.status(failed=index + 1)


def on_one_budget_and_then_the_other(scene):
    job = scene.job(1, "OnFailure", backoffLimit=100)
    [pod] = job.start()
    for _ in range(TURNS):
        yield oom(pod).run()
    pod.evict()
    yield job.status(failed=1).start()


def across_a_suspension(scene):
    job = scene.kubeflow(1, "OnFailure")
    for _ in range(2):
        [pod] = job.spec(runPolicy={}).start()
        for _ in range(TURNS // 2):
            yield oom(pod).run()
        job.spec(runPolicy={"suspend": True})
        pod.delete().end(143).gone()
        scene.wait(500)


def across_the_children_of_a_jobset(scene):
    owner = jobset(scene, {"maxRestarts": 5})
    for restarts in (1, 2):
        child = child_of(scene, owner, "OnFailure", backoffLimit=TURNS // 2)
        pods = child.start()
        for _ in range(TURNS // 2):
            yield
            oom(pods[0]).run()
        for pod in pods:
            pod.delete().end(143).gone()
        child.give_up().gone()
        yield owner.status(restarts=restarts, restartsCountTowardsMax=restarts)


def on_after_the_job_has_failed(scene):
    job = scene.kubeflow(2, "OnFailure", limit=5)
    peer, evicted = job.start()
    evicted.evict()
    for restarts in range(1, TURNS + 1):
        peer.crash(RENDEZVOUS)
        yield job.give_up() if restarts == 5 else None


def totals(verdict):
    retries, latest = verdict.retries, verdict.latest_failure
    counts = retries.counted, retries.uncounted, retries.exact, retries.by_blame, retries.budgets
    return verdict.state, verdict.incident_count, latest.pod_uid, latest.category, *counts


def causes(verdict):
    return {(incident.first_failure.pod_uid, incident.first_failure.category) for incident in verdict.incidents}


@pytest.mark.parametrize(
    "loop",
    [
        until_a_deletion_spends_the_limit,
        while_the_controller_is_a_pod_ahead,
        of_one_index_while_another_works_on,
        over_many_indexes,
        on_one_budget_and_then_the_other,
        across_a_suspension,
        across_the_children_of_a_jobset,
        on_after_the_job_has_failed,
    ],
)
def test_compaction_changes_no_total_and_invents_no_incident(scene, monkeypatch, loop):
    monkeypatch.setattr(compaction, "MOST_INCIDENTS", 6)
    monkeypatch.setattr(compaction, "MOST_REPEATS", 6)

    def diagnosed(facts):
        return diagnose(facts, scene.now)

    folds = []
    for _ in loop(scene):
        scene.wait(100)
        folds = (
            compaction.compact(compaction.without_compacted(replace(scene.job_facts(), folds=folds)), diagnosed)
            or folds
        )
    whole, compacted = scene.verdict, diagnosed(replace(scene.job_facts(), folds=folds)).verdict
    assert folds
    assert totals(compacted) == totals(whole)
    assert causes(compacted) <= causes(whole)
