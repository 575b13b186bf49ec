"""A job and its pods come in separate streams, so the news of its end may overtake what ended it, or trail it."""

import pytest

from diagnosis.facts import Gap
from tests.diagnosis.log_parts import BUG, traceback

PODS_FAILED = "PyTorchJob train is failed because 1 Worker replica(s) failed."


def create(scene, kind):
    """One that its first lost pod fails, and the way in which it says so."""
    if kind == "Job":
        job = scene.job(3, backoffLimit=0)
        return job, lambda: job.status(failed=3).give_up()
    job = scene.kubeflow(3, "Never")
    return job, lambda: job.condition("Failed", "PyTorchJobFailed", PODS_FAILED)


@pytest.mark.parametrize("kind", ["Job", "PyTorchJob"])
def test_a_deletion_that_reaches_us_after_the_end_that_it_caused_is_the_cause(scene, kind):
    job, fail = create(scene, kind)
    first, deleted, last = job.start()
    fail()
    for pod in (deleted, first, last):
        pod.delete()
    assert scene.blamed == ("worker-1", "terminated", "medium")
    assert (scene.count, scene.verdict.retries.exact) == ((1, 1), True)
    assert len(scene.verdict.incidents[0].torn_down) == 2


@pytest.mark.parametrize("kind", ["Job", "PyTorchJob"])
@pytest.mark.parametrize("culprit", ["never seen", "vanished"])
@pytest.mark.parametrize("told_first", [True, False])
def test_the_teardown_is_not_blamed_in_place_of_a_pod_whose_fate_we_missed(scene, kind, culprit, told_first):
    job, fail = create(scene, kind)
    peers = [job.worker(index).run() for index in (0, 1)]
    if culprit == "vanished":
        job.worker(2).run().gone()
        scene.facts[-1].vanished = True
    scene.wait(100)
    if told_first:
        fail()
    for pod in peers:
        pod.delete()
    if not told_first:
        fail()
    assert scene.blamed[0] not in ("worker-0", "worker-1")
    assert (scene.count, scene.verdict.retries.exact) == ((1, 1), False)


def test_a_fatal_deletion_is_the_cause_though_every_pod_exits_with_0_when_told_to_stop(scene):
    job = scene.job(2, backoffLimit=0)
    peer, deleted = job.start()
    deleted.delete()
    scene.wait(1)
    peer.delete()
    job.status(failed=2).give_up()
    deleted.end(0), peer.end(0)
    assert (scene.blamed, scene.verdict.retries.exact) == (("worker-1", "terminated", "medium"), True)


@pytest.mark.parametrize("told_first", [True, False])
def test_a_pod_that_is_evicted_in_the_middle_of_its_teardown_is_not_counted(scene, told_first):
    job = scene.job(2, backoffLimit=0)
    cause, peer = job.start()
    cause.end(1, traceback(BUG))
    for step in (job.give_up, peer.delete) if told_first else (peer.delete, job.give_up):
        step()
    scene.wait(20)
    peer.condition("DisruptionTarget", "EvictionByEvictionAPI").end(137)
    assert scene.count == (1, 1)


def test_a_late_eviction_is_an_incident_of_its_own_and_not_the_aftermath_of_an_old_one(scene):
    job = scene.job(backoffLimit=1)
    job.start()[0].end(1, traceback(BUG))
    [second] = job.start()
    job.status(failed=2).give_up()
    second.evict()
    assert [incident.first_failure.category for incident in scene.verdict.incidents] == ["user_error", "drain"]


def test_pods_that_the_job_did_not_delete_had_failed_before_it_gave_up(scene):
    job = scene.job(3, backoffLimit=0)
    *failed, spared = job.start()
    job.status(failed=3).give_up()
    for pod in failed:
        pod.end(1, traceback(BUG))
    spared.delete()
    assert scene.count == (2, 1)


def test_the_count_of_a_deleted_job_stays_though_its_pods_seem_to_go_first(scene):
    job = scene.job(1, "OnFailure")
    pod = job.start()[0].crash(traceback(BUG))
    scene.wait(100)
    pod.delete().end(143).gone()
    scene.wait(2)
    job.gone()
    assert (scene.verdict.state, scene.count[0], len(scene.verdict.incidents)) == ("deleted", 1, 1)


def test_an_exit_on_deletion_is_no_failure_however_late_both_reach_us(scene):
    job = scene.job()
    [pod] = job.start()
    job.gone()
    scene.lag = 2.5
    pod.delete().end(143)
    scene.wait(10)
    assert (scene.verdict.state, scene.verdict.incidents) == ("deleted", [])


def test_a_gap_after_the_end_takes_nothing_from_the_count_even_if_the_pods_went_in_it(scene):
    job = scene.job(backoffLimit=0)
    pod = job.start()[0].end(1, traceback(BUG))
    job.give_up()
    scene.gaps = [Gap(scene.now + 60, scene.now + 120, lost=True)]
    scene.wait(120)
    pod.gone()
    scene.facts[-1].vanished = True
    assert (scene.count, scene.verdict.retries.exact) == ((1, 1), True)
    assert scene.diagnosis().timeline.spans == []


@pytest.mark.parametrize(("after", "exact"), [(0.5, False), (1.5, True)])
def test_a_gap_that_begins_in_the_second_after_the_end_may_hide_part_of_the_job(scene, after, exact):
    job = scene.job()
    job.start()[0].end(0)
    job.condition("Complete")
    ended = scene.verdict.ended_at.timestamp()
    scene.gaps = [Gap(ended + after, ended + 60, lost=True)]
    assert scene.verdict.retries.exact is exact
