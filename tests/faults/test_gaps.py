"""What the API server no longer has is unknown, and nothing that happens to be left over takes its place."""

import random
from math import inf

import pytest

from diagnosis.facts import EventFact, Gap, LogFact, PodFact
from diagnosis.objects.observing import observe
from ingest.files.recording import LogText, Recording
from tests.diagnosis.log_parts import BUG, traceback
from tests.diagnosis.recorded import RECORDINGS, recording, verdicts
from tests.diagnosis.scenes import Scene, stamp

GAPS = 12  # for each recording
FIRST_LIST = -inf  # as the start of a gap
NOBODY = (None, "unknown", "low")


def missing(whole, start, end):
    """The verdicts, had we lost every change from `start` to `end` and then listed what was left."""
    before = [each for each in whole.observations if each.at <= start]
    last = {each.fact.uid: each for each in whole.observations if each.at <= end}
    left = [each for each in last.values() if each.type != "DELETED"]
    # As the watch dates them: a first list by its receipt, and a later one by its stamps.
    dates = (end if start == FIRST_LIST else max(observe("ADDED", each.object, None).fact.seen, start) for each in left)
    listed = [observe("ADDED", each.object, min(at, end)) for each, at in zip(left, dates, strict=True)]
    went = {uid for uid, each in last.items() if each.type == "DELETED" and each.at > start}
    seen = Recording(
        before + listed + [each for each in whole.observations if each.at > end], documents=whole.documents
    )
    pods = [each.fact for each in seen.observations if isinstance(each.fact, PodFact)]
    runs = {(pod.uid, run.restart) for pod in pods for run in pod.runs if run.finished or pod.uid not in went}
    seen.logs = [log for log in whole.logs if (log.fact.pod_uid, log.fact.restart) in runs]
    seen.vanished = {uid: end for uid in went if not isinstance(last[uid].fact, EventFact)}
    seen.gaps = [Gap(start, end, lost=True)] if start != FIRST_LIST else []
    return verdicts(job for job in seen.jobs() if job.root.version)


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_gap_anywhere_in_a_recording_makes_no_cause_sure_and_no_count_wrong(name):
    whole, chance = recording(name), random.Random(name)
    truths = {verdict.uid: verdict for verdict in verdicts(whole.jobs())}
    for _ in range(GAPS):
        start, end = sorted(each.at + chance.random() for each in chance.sample(whole.observations, 2))
        start = chance.choice([start, start, FIRST_LIST])
        for verdict in missing(whole, start, end):
            truth, sure = truths[verdict.uid], [each for each in verdict.incidents if is_sure(each)]
            assert set(map(blamed, sure)) <= set(map(blamed, truth.incidents)), (start, end)
            assert verdict.retries.counted <= truth.retries.counted, (start, end)
            assert verdict.retries.counted == truth.retries.counted or not verdict.retries.exact, (start, end)


def is_sure(incident):
    return incident.first_failure.confidence == "high"


def blamed(incident):
    return incident.first_failure.pod_uid, incident.first_failure.blame


class Unwatched(Scene):
    def since(self, start):
        """The verdict if we listed now, and had seen nothing since `start`."""
        logs = [LogText.of(LogFact(**dict(key)), text) for key, text in self.logs.items()]
        [verdict] = missing(Recording(self.observations, logs), start, self.now)
        return verdict

    def causes_since(self, start):
        failures = (incident.first_failure for incident in self.since(start).incidents)
        return [(each.replica, each.category, each.confidence) for each in failures]


@pytest.fixture
def scene():
    return Unwatched()


def die_of_a_bug(job, pods):
    """Under OnFailure, which leaves no pod behind."""
    pods[-1].crash(traceback(BUG))
    for pod in pods:
        pod.delete()
    job.status(failed=len(pods)).give_up()
    for pod in pods:
        pod.end(143).gone()
    job.scene.wait(900)


def test_a_node_that_was_removed_afterwards_is_not_blamed(scene):
    node, job = scene.node("node-0"), scene.job(2, "OnFailure", backoffLimit=1)
    pods, start = job.start(), scene.now
    scene.wait(100)
    die_of_a_bug(job, pods)
    node.gone()
    assert scene.causes_since(start) == [NOBODY]


@pytest.mark.parametrize("obstacle", ["a full cluster", "a volume"])
def test_a_wait_that_we_did_not_see_the_end_of_is_not_blamed(scene, obstacle):
    job = scene.job(1, "OnFailure", backoffLimit=1)
    pod = job.worker(0, node=obstacle == "a volume")
    if obstacle == "a volume":
        pod.event("FailedAttachVolume", 'Multi-Attach error for volume "data"')
    else:
        pod.condition("PodScheduled", "Unschedulable", "0/4 nodes are available: 4 Insufficient memory.", "False")
    start = scene.now
    scene.wait(10)
    pod.schedule("node-0").run()
    scene.wait(900)
    die_of_a_bug(job, [pod])
    assert scene.causes_since(start) == [NOBODY]


def test_a_quota_that_refused_the_pods_only_at_first_is_not_blamed(scene):
    job = scene.job(2, "OnFailure", backoffLimit=1)
    job.event("FailedCreate", 'Error creating: pods "train-0" is forbidden: exceeded quota: gpus')
    die_of_a_bug(job, job.start())
    assert scene.causes_since(FIRST_LIST) == [NOBODY]


@pytest.mark.parametrize("watched_before", [True, False])
def test_an_old_incident_is_not_taken_for_the_one_that_ended_the_job(scene, watched_before):
    job = scene.job(backoffLimit=1)
    job.start()[0].end(1, traceback(BUG))
    [pod], start = job.start(), scene.now
    scene.wait(3600)
    pod.evict()
    job.status(failed=2).give_up()
    found = scene.causes_since(start if watched_before else FIRST_LIST)
    assert found == [("worker-0", "user_error", "high"), NOBODY]


@pytest.mark.parametrize("watched_before", [True, False])
def test_a_survivor_is_not_surely_the_cause_while_the_fate_of_a_peer_is_unknown(scene, watched_before):
    job = scene.job(2, backoffLimit=1)
    (survivor, evicted), start = job.start(), scene.now
    scene.wait(60)
    evicted.evict()
    survivor.end(1, traceback("EOFError: Ran out of input"))
    job.status(failed=2).give_up()
    assert scene.causes_since(start if watched_before else FIRST_LIST) == [("worker-0", "user_error", "medium")]


def test_a_kill_that_came_in_one_list_with_its_deletion_is_not_surely_the_cause(scene):
    job = scene.job(2, backoffLimit=0)
    (peer, preempted), start = job.start(), scene.now
    preempted.evict("PreemptionByScheduler")
    peer.delete()
    job.status(failed=2).give_up()
    scene.wait(30)
    peer.end(137, "step 9")
    scene.wait(3)
    peer.manifest["metadata"] |= {"deletionTimestamp": stamp(scene.now), "deletionGracePeriodSeconds": 0}
    peer.status()
    assert "high" not in [confidence for *_, confidence in scene.causes_since(start)]


@pytest.mark.parametrize("kind", ["Job", "PyTorchJob"])
def test_the_count_of_a_job_that_had_ended_and_lost_its_pods_before_we_came_is_not_exact(scene, kind):
    job = scene.job(1, "OnFailure") if kind == "Job" else scene.kubeflow(1, "OnFailure", limit=6)
    job.start()[0].crash(traceback(BUG)).delete().end(143).gone()
    job.status(failed=1).condition("Failed", "DeadlineExceeded")
    assert (scene.count[0], scene.verdict.retries.exact, scene.since(FIRST_LIST).retries.exact) == (1, True, False)


def test_a_job_that_waited_for_its_other_indexes_needs_no_unknown_cause_for_its_end(scene):
    job = scene.job(2, backoffLimitPerIndex=0)
    failing, other = job.start()
    failing.end(1, traceback(BUG))
    start = scene.now
    scene.wait(5000)
    other.end(0)
    job.status(failed=1).condition("Failed", "FailedIndexes")
    assert scene.causes_since(start) == [("worker-0", "user_error", "high")]


def test_a_replica_that_we_saw_was_never_created_casts_no_doubt(scene):
    job = scene.job(2, backoffLimit=0)
    pod = job.worker(0).run()
    scene.wait(100)
    pod.end(139, "Fatal Python error: Segmentation fault")
    job.status(failed=1).give_up()
    assert scene.blamed == ("worker-0", "native_crash", "high")
    assert scene.causes_since(FIRST_LIST) == [("worker-0", "native_crash", "medium")]


def test_pods_that_are_listed_while_being_deleted_long_after_their_failure_still_count(scene):
    job = scene.job(backoffLimit=1)
    pods = [job.start()[0].end(1, traceback(BUG)) for _ in range(2)]
    job.status(failed=2).give_up()
    scene.wait(3600)
    for pod in pods:
        pod.delete()
    retries = scene.since(FIRST_LIST).retries
    assert (retries.counted, retries.exact) == (2, True)


@pytest.mark.parametrize("name", ["job-crashloop-oom", "tfjob-backoff-limit"])
def test_a_snapshot_at_any_moment_of_a_teardown_does_not_take_it_for_an_incident(name):
    whole = recording(name)
    for length in range(1, len(whole.observations)):
        last = {each.fact.uid: each for each in whole.observations[:length]}
        saved = [observe("ADDED", each.object, None) for each in last.values() if each.type != "DELETED"]
        for verdict in verdicts(Recording(saved).jobs()):
            assert "terminated" not in [incident.first_failure.category for incident in verdict.incidents], length
