import pytest

from diagnosis.facts import Gap
from diagnosis.objects.observing import observe
from tests.diagnosis.log_parts import BUG, traceback
from tests.diagnosis.scenes import START, stamp

IGNORE_EVICTIONS = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


def fail_in_turn(scene, job, index, times):
    for _ in range(times):
        pod = job.worker(index).run()
        scene.wait(30)
        pod.end(1, traceback(BUG))
        scene.wait(10)


@pytest.mark.parametrize(("failures", "state"), [(3, "restarting"), (4, "running")])
def test_under_never_the_limit_must_be_passed(scene, failures, state):
    fail_in_turn(scene, scene.job(backoffLimit=3), 0, failures)
    assert (scene.count, scene.verdict.state) == ((failures, 4), state)


def test_the_default_limit_is_six(scene):
    scene.job().start()
    assert (scene.verdict.retries.limit, scene.count, scene.verdict.retries.incidents_left) == (6, (0, 7), 6)


def test_under_on_failure_restarts_need_only_reach_the_limit(scene):
    pods = scene.job(2, "OnFailure", backoffLimit=3).start()
    pods[0].crash().crash(), pods[1].crash()
    assert scene.count == (3, 3)


def test_restarts_and_failed_pods_are_never_added(scene):
    pods = scene.job(2, "OnFailure", backoffLimit=3).start()
    pods[0].crash().crash(), pods[1].evict()
    budgets = {budget.name: budget.counted for budget in scene.verdict.retries.budgets}
    assert budgets == {"container restarts": 2, "failed pods": 1}


def test_the_teardown_is_in_the_controllers_number_but_not_in_ours(scene):
    job = scene.job(8, backoffLimit=0)
    drained, *rest = job.start()
    drained.evict()
    scene.wait(1)
    for pod in rest:
        pod.delete()
    job.give_up().status(failed=8)
    (budget,) = scene.verdict.retries.budgets
    assert (budget.counted, budget.published) == (1, 8)
    assert "deleted on giving up" in budget.difference
    assert len(scene.verdict.incidents[0].torn_down) == 7


@pytest.mark.parametrize("ended", [True, False])
def test_a_teardown_first_seen_in_a_list_is_not_counted(scene, ended):
    job = scene.job(3, backoffLimit=0)
    *peers, cause = job.start()
    cause.end(137, reason="OOMKilled")
    for pod in peers:
        pod.delete().end(143) if ended else pod.delete()
    job.give_up()
    scene.wait(3)
    scene.facts = [observe("ADDED", thing.manifest, scene.now).fact for thing in (job, *peers, cause)]
    assert (scene.count, scene.blamed) == ((1, 1), ("worker-2", "host_oom", "high"))


def test_ignored_evictions_are_free(scene):
    job = scene.job(backoffLimit=0, podFailurePolicy=IGNORE_EVICTIONS)
    (pod,) = job.start()
    for _ in range(5):
        pod.evict()
        pod = job.worker(0).run()
        scene.wait(100)
    assert (scene.count, scene.verdict.retries.uncounted, scene.verdict.state) == ((0, 1), 5, "running")


@pytest.mark.parametrize(
    ("operator", "code", "counted"), [("In", 42, 0), ("In", 1, 1), ("NotIn", 42, 1), ("NotIn", 1, 0)]
)
def test_exit_code_rules_decide_what_counts(scene, operator, code, counted):
    policy = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": operator, "values": [42]}}]}
    scene.job(backoffLimit=3, podFailurePolicy=policy).start()[0].end(code)
    assert scene.count == (counted, 4)


@pytest.mark.parametrize(("policy", "counted"), [("TerminatingOrFailed", 1), ("Failed", 0)])
def test_the_replacement_policy_decides_whether_a_terminating_pod_counts_yet(scene, policy, counted):
    (pod,) = scene.job(podReplacementPolicy=policy).start()
    pod.delete()
    assert scene.count[0] == counted
    pod.end(143)
    assert scene.count[0] == 1


def test_per_index_limits_report_the_worst_index_and_the_failed_indexes(scene):
    job = scene.job(3, backoffLimitPerIndex=1, maxFailedIndexes=1)
    job.worker(1).run()
    fail_in_turn(scene, job, 0, 2)
    assert (scene.count, scene.verdict.retries.budgets[1].counted) == ((2, 2), 1)
    assert scene.finding("replica_dead_job_running") is None
    fail_in_turn(scene, job, 2, 2)
    indexes = scene.verdict.retries.budgets[1]
    assert (indexes.counted, indexes.fails_at) == (2, 2)


def test_suspension_costs_nothing(scene):
    job = scene.job(2, backoffLimit=1)
    pods = job.start()
    job.spec(suspend=True)
    for pod in pods:
        pod.delete().end(143).gone()
    assert (scene.verdict.state, scene.count, scene.verdict.incidents) == ("suspended", (0, 2), [])
    scene.wait(60)
    job.spec(suspend=False).worker(0)
    assert (scene.verdict.state, scene.verdict.retries.uncounted) == ("pending", 0)


def test_pods_deleted_at_the_deadline_are_not_blamed_even_before_the_job_says_why(scene):
    job = scene.job(1, activeDeadlineSeconds=100).status(startTime=stamp(START))
    job.start()[0].delete()
    assert scene.verdict.incidents == []
    job.condition("FailureTarget", "DeadlineExceeded", "Job was active longer than specified deadline")
    assert (scene.blamed, scene.count[0]) == ((None, "deadline", "high"), 0)


def test_a_crash_before_a_replayed_deletion_of_the_job_is_kept(scene):
    job = scene.job(2, "OnFailure")
    pods = job.start()
    job.gone()  # a replay dates it no later than the outage's start
    scene.wait(10)
    pods[0].crash(traceback(BUG))
    scene.wait(10)
    for pod in pods:
        pod.delete()
    assert (scene.verdict.state, len(scene.verdict.incidents)) == ("deleted", 1)
    assert scene.blamed == ("worker-0", "user_error", "high")


def test_the_pods_of_a_job_that_vanished_are_not_blamed_for_going_with_it(scene):
    job = scene.job(2)
    for pod in job.start():
        pod.delete()
    scene.wait(20)
    job.gone()
    scene.facts[-1].vanished = True
    assert (scene.verdict.state, scene.verdict.incidents, scene.count[0]) == ("deleted", [], 0)


def test_failures_that_we_missed_are_taken_from_the_controller(scene):
    scene.job(backoffLimit=5).status(failed=3).start()
    assert (scene.count, scene.verdict.retries.exact) == ((3, 6), False)


@pytest.mark.parametrize("lost", [True, False])
def test_only_a_gap_that_lost_history_makes_the_count_inexact(scene, lost):
    scene.job().start()
    scene.gaps = [Gap(START + 10, START + 50, lost)]
    assert scene.verdict.retries.exact is not lost
    assert [span.kind for span in scene.diagnosis().timeline.spans] == ["unwatched"]


@pytest.mark.parametrize(
    "spec", [{"managedBy": "example.com/other"}, {"podFailurePolicy": {"rules": [{"action": "New"}]}}]
)
def test_an_unknown_manager_or_action_is_not_guessed_at(scene, spec):
    scene.job(**spec).start()
    assert not scene.verdict.retries.countable


def test_pods_without_an_index_take_the_slot_of_the_pod_that_they_replace(scene):
    job = scene.job(2, completionMode="NonIndexed")
    job.pod("a").run(), job.pod("b").run().end(1)
    scene.wait(10)
    job.pod("c").run()
    lanes = {lane.replica: {span.pod for span in lane.spans} for lane in scene.diagnosis().timeline.lanes}
    assert lanes == {"worker-0": {"a"}, "worker-1": {"b", "c"}}
