"""A replica has 8 GPUs, and the answers are in GPU seconds."""

from collections import Counter
from math import inf

import pytest

from diagnosis.fleet import exposure, losses, stalls
from diagnosis.times import moment
from diagnosis.verdict import Finding, Step
from tests.fleet.scenes import affected, incident, job, span

STALL = Finding(
    code="stalled", severity="critical", message="", advice="", fix="",
    evidence=[Step(source="log", text="", at=moment(400))],
)  # fmt: skip


def lost(verdict, timeline, now=10_000, standing=()):
    lanes = exposure.lanes_of(timeline, verdict.ended_at.timestamp() if verdict.ended_at else inf)
    found = Counter()
    for loss in losses.losses(verdict, lanes, dict.fromkeys(lanes, 8), list(standing)):
        found[loss.kind, loss.cause] += round(loss.gpus * (min(loss.end, now) - loss.start))
    return found


def test_an_ordinary_start_and_a_success_lose_nothing():
    lanes = [[span("running", 0, 900)], [span("pending", 0, 20), span("starting", 20, 50), span("running", 50, 900)]]
    assert lost(*job(lanes, ended=900)) == {}


def test_a_restart_is_certain_and_the_attempt_before_it_is_not():
    lane = [span("running", 0, 1000, restart=0), span("backoff", 1000, 1100, restart=0), span("running", 1100, None)]
    crash = incident(1000, recovered=1100, victims=[affected("w1")])
    assert lost(*job([lane, lane], [crash])) == {
        ("failed_attempt", "gpu_hardware"): 16 * 1000,
        ("restarting", "gpu_hardware"): 16 * 100,
    }


def test_a_replica_between_two_pods_holds_nothing():
    replaced = [span("running", 0, 10), span("backoff", 10, 50), span("pending", 50, 110), span("running", 110, None)]
    found = lost(*job([replaced, [span("running", 0, None)]], [incident(10, "drain", recovered=110)]))
    assert found["restarting", "drain"] == 8 * 100


def test_a_partial_gang_keeps_losing_until_now():
    lanes = [[span("pending", 0, None)], [span("running", 0, None)]]
    assert lost(*job(lanes), now=500) == {("waiting", "slow_start"): 8 * 500}
    assert lost(*job(lanes, [incident(300, "unschedulable")]), now=900) == {("waiting", "unschedulable"): 8 * 900}


def test_a_queue_in_which_nothing_is_held_loses_nothing():
    assert lost(*job([[span("pending", 0, 5000), span("running", 5000, None)]] * 2)) == {}


def test_the_pods_of_a_sweep_lose_only_their_own_time():
    lanes = [[span("running", 0, 100), span("running", 150, 900)], [span("running", 0, 900)]]
    sweep = job(lanes, [incident(100, "user_error", recovered=150)], ended=900, kind="Job", state="succeeded")
    assert lost(*sweep) == {("failed_attempt", "user_error"): 8 * 100}


def test_a_job_that_runs_on_without_a_replica_is_not_restarting_for_ever():
    elastic = job([[span("running", 0, 100)], [span("running", 0, None)]], [incident(100, victims=[affected("w1")])])
    assert lost(*elastic) == {("failed_attempt", "gpu_hardware"): 16 * 100}


def test_runs_that_were_compacted_or_never_seen_are_not_taken_for_back_off():
    lane = [span("running", 0, 10, restart=0), span("backoff", 10, 9000, restart=0)]
    lane += [span("running", 9000, 9020, restart=9999)]
    loop = [incident(10, "host_oom", recovered=9000), incident(9020, "host_oom", number=10_000)]
    assert lost(*job([lane], loop, ended=9020)) == {("failed_attempt", "host_oom"): 8 * 30}


def test_a_stall_is_not_counted_again_in_its_failed_attempt():
    found = lost(*job([[span("running", 0, 1000)]], [incident(1000, "hang")], 1000), standing=[(400, 1000)])
    assert found == {("failed_attempt", "hang"): 8 * 400, ("stalled", "stall"): 8 * 600}


@pytest.mark.parametrize(
    ("then", "kept"),
    [
        ({"findings": [STALL]}, [(400, inf)]),
        ({"ended": 900, "state": "deleted"}, [(400, 900)]),
        ({"incidents": [incident(800, "hang")]}, [(400, 800)]),
        ({"ended": 900}, []),
        ({}, []),
    ],
)
def test_a_stall_outlives_its_finding_only_if_it_ended_badly(then, kept):
    lanes = [[span("running", 0, None)]]
    assert stalls.stalls(job(lanes, **then)[0], job(lanes, findings=[STALL])[0], [exposure.Interval(400, inf)]) == kept
