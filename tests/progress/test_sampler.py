"""What is asked of a shard with very many running jobs."""

import time
from types import SimpleNamespace

import pytest

from history.evidence import LogKey
from ingest.capture.progress import MANY_JOBS, TAIL_EVERY, ProgressSampler
from tests.progress.logs import FIRST, Log, read

KEY = LogKey(0, *FIRST[:4])
RESTART = "failed (exitcode: 1) local_rank: 0 (pid: 7) of binary: python"


def tails_taken(log, jobs=MANY_JOBS + 1):
    """For each of the next turns of one job, whether its tail is fetched."""
    running = {job: {KEY: SimpleNamespace(key=KEY, rank_order=())} for job in range(jobs)}
    sampler = ProgressSampler(15, 1800)
    sampler.due(running)
    sampler.record(0, read(log), running[0])
    return [not sampler.can_skip_tail(0) for _ in range(TAIL_EVERY)]


def trained(ago=0):
    return Log(time.time() - ago - 30).train(30)


def test_among_many_jobs_the_tail_of_one_that_steps_is_seldom_fetched():
    assert sum(tails_taken(trained())) == 1
    assert all(tails_taken(trained(), jobs=MANY_JOBS))


@pytest.mark.parametrize(
    "log",
    [lambda: trained(ago=600), lambda: trained().say(RESTART), lambda: Log(time.time()).say("hello")],
    ids=["silent", "restarting", "no steps"],
)
def test_it_is_fetched_at_each_turn_unless_steps_vouch_for_the_job(log):
    assert all(tails_taken(log()))


def test_it_is_fetched_at_the_next_turn_after_a_restart_that_kubernetes_did_not_see():
    log = trained(ago=40).say(RESTART).wait(30)
    log.step = 0
    assert tails_taken(log.train(10))[0]
