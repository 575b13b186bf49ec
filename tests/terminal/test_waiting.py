"""`firstfault wait` against a scripted server, on a clock that only its own pauses move."""

import json
from datetime import timedelta
from types import SimpleNamespace

import msgspec
import pytest

from firstfault.cli import polling, wait
from tests.terminal.test_decision import END, ended

EVICTED = ended(retry="now", category="drain", blame="cluster", message="Evicted")
BUG = ended(retry="no")
RUNNING = ended("running")


def at(seconds):
    """The server's clock, counted from the start of the wait. It is months from ours."""
    return None if seconds is None else (END + timedelta(seconds=seconds)).isoformat()


def job(uid, verdict, *, created=-1000, end=-500, deleted=None, cluster="prod", imported=False, **freshness):
    end = None if verdict.state == "running" else end
    own = {"uid": uid, "created_at": at(created), "ended_at": at(end), "cluster": cluster, "imported": imported}
    fresh = {"state": verdict.state, "deleted_at": at(deleted), "evidence_at": at(end), "problem": None}
    fresh |= {"diagnosed": True, "replaced": False} | freshness
    return msgspec.to_builtins(verdict) | own | {"url": f"https://ml.example.com/jobs/{uid}/"}, fresh


@pytest.fixture
def play(stub, command, monkeypatch):
    """`world(seconds)` gives the server's jobs, the newest first, or a whole answer."""
    clock = SimpleNamespace(now=0.0)
    fake = SimpleNamespace(monotonic=lambda: clock.now, sleep=lambda pause: setattr(clock, "now", clock.now + pause))
    monkeypatch.setattr(wait, "time", fake)
    monkeypatch.setattr(polling, "time", fake)

    def run(world, *flags, timeout=400):
        def answer(path):
            jobs = world(clock.now)
            if isinstance(jobs, tuple):
                return jobs
            uid, _, part = path.removeprefix("/api/v1/jobs/").partition("?")[0].partition("/")
            if not uid:
                return {"results": [whole for whole, _ in jobs], "next": None}
            for whole, fresh in jobs:
                if whole["uid"] == uid:
                    return {"now": at(clock.now), "watched_until": at(clock.now)} | fresh if part else whole
            return 404, {}, {"error": {"message": "No such job."}}

        stub.answer, clock.now = answer, 0.0
        status, out, err = command("wait", "job/train", "-n", "lab", "--json", "--timeout", timeout, *flags)
        document = json.loads(out)
        assert document["exit_code"] == status
        return SimpleNamespace(**document, uid=document["job"] and document["job"]["uid"], took=clock.now, said=err)

    return run


def test_a_job_that_ended_long_ago_is_answered_within_seconds(play):
    answer = play(lambda _: [job("a", BUG)])
    assert (answer.decision, answer.exit_code, answer.retry) == ("stop", 11, None)
    assert answer.took < 5


def test_it_waits_for_a_job_that_the_server_has_not_seen(play):
    answer = play(lambda now: [job("a", EVICTED, created=100, end=110)] if now > 110 else [])
    assert (answer.exit_code, answer.retry, answer.avoid_node) == (10, "now", None)
    assert answer.said.count("has not seen it yet") == 1


def test_it_waits_through_a_state_that_only_a_newer_server_knows(play):
    answer = play(lambda now: [job("a", RUNNING, state="hibernating") if now < 50 else job("a", BUG, end=50)])
    assert answer.exit_code == 11
    assert answer.took > 50


def test_a_node_report_that_comes_after_the_death_decides(play):
    crash = ended(retry="no", message="RuntimeError: CUDA error: unspecified launch failure")
    broken = ended(retry="elsewhere", category="gpu_hardware", node="gpu-7")
    answer = play(lambda now: [job("a", crash if now < 200 else broken, end=0)])
    assert (answer.exit_code, answer.retry, answer.avoid_node) == (10, "elsewhere", "gpu-7")


def test_each_late_log_restarts_the_quiet_time(play):
    answer = play(lambda now: [job("a", BUG if now < 30 else EVICTED, end=0, evidence_at=at(min(now, 30)))])
    assert answer.exit_code == 10
    assert 45 <= answer.took < 50


def test_pods_that_never_stop_giving_evidence_do_not_hold_it_for_ever(play):
    assert play(lambda now: [job("a", BUG, end=0, evidence_at=at(now))]).exit_code == 11


def test_a_success_that_an_error_document_takes_back_is_not_reported(play):
    assert play(lambda now: [job("a", ended("succeeded") if now < 10 else BUG, end=0)]).exit_code == 11


def test_it_waits_for_the_verdict_on_all_that_is_stored(play):
    assert play(lambda now: [job("a", BUG if now < 100 else EVICTED, diagnosed=now >= 100)]).exit_code == 10


def test_time_that_was_not_watched_does_not_settle_a_verdict(play):
    def world(now):
        blind = {"watched_until": at(8), "problem": "The cluster is away."} if 8 < now < 100 else {}
        return [job("a", BUG if now < 108 else EVICTED, end=0, **blind)]

    answer = play(world)
    assert answer.exit_code == 10
    assert "The cluster is away." in answer.said


@pytest.mark.parametrize(
    "old",
    [
        lambda now: job("old", BUG, watched_until=at(-30)),  # the watch is behind
        lambda now: job("old", BUG, watched_until=at(-30 if now < 197 else now)),  # it has only just connected
        lambda now: job("old", BUG, deleted=-1),
        lambda now: job("old", BUG, deleted=2 if now > 2 else None),  # its deletion reached the server late
        lambda now: job("old", ended("deleted"), end=1, deleted=1),
        lambda now: job("old", BUG, replaced=True),  # the new one has no verdict yet
    ],
)
def test_an_earlier_job_of_the_name_is_never_the_answer(play, old):
    new = job("new", ended("succeeded"), created=-1, end=200)
    answer = play(lambda now: [old(now)] if now < 200 else [new, job("old", BUG, replaced=True)])
    assert (answer.exit_code, answer.uid) == (0, "new")


def test_a_deleted_job_is_asked_for_by_its_uid(play):
    def world(_):
        return [job("old", BUG, deleted=-1)]

    answer = play(world, timeout=20)
    assert (answer.exit_code, answer.job) == (13, None)
    assert "--uid old" in answer.reason
    assert play(world, "--uid", "old", timeout=0).exit_code == 11
    assert play(world, "--uid", "new", timeout=20).exit_code == 13


def test_a_job_that_ends_and_is_cleaned_up_while_we_wait_is_ours(play):
    assert play(lambda now: [job("a", BUG, end=1, deleted=1) if now >= 1 else job("a", RUNNING)]).exit_code == 11


def test_it_stays_with_its_job_when_that_is_replaced(play):
    later = [job("b", ended("succeeded"), created=50), job("a", ended("deleted"), end=50, deleted=50, replaced=True)]
    answer = play(lambda now: later if now > 50 else [job("a", RUNNING)])
    assert (answer.exit_code, answer.uid) == (12, "a")


def test_a_suspended_job_is_waited_for(play):
    paused = job("a", ended("suspended"), end=None)
    assert play(lambda _: [paused], timeout=30).reason.endswith("It is suspended.")
    assert play(lambda now: [paused if now < 100 else job("a", ended("succeeded"), end=100)]).exit_code == 0


def test_settling_for_an_outbreaks_window_keeps_its_first_job_from_being_given_up(play):
    def world(now):
        return [job("a", BUG if now < 500 else ended(retry="unknown", confidence="medium"), end=0)]

    assert (play(world).exit_code, play(world, "--settle", 660, timeout=900).exit_code) == (11, 12)


def test_a_job_that_leaves_the_server_needs_a_person(play):
    assert play(lambda now: [job("a", RUNNING)] if now < 50 else []).exit_code == 12


def test_namesakes_in_two_clusters_need_a_person(play):
    answer = play(lambda _: [job("a", BUG), job("b", EVICTED, cluster="staging")])
    assert answer.exit_code == 12
    assert "prod, staging" in answer.reason
    assert play(lambda _: [job("a", BUG, deleted=-9), job("b", EVICTED, cluster="staging")]).uid == "b"


def test_an_import_gives_way_to_a_watched_job_and_is_not_waited_for(play):
    imported = job("file", RUNNING, imported=True, cluster="imported")
    assert play(lambda _: [imported, job("a", BUG)]).uid == "a"
    assert play(lambda _: [imported]).exit_code == 12


@pytest.mark.parametrize(
    "outage",
    [
        (503, {}, {"error": {"message": "The database is unavailable."}}),
        (502, {}, b"<html>Bad gateway</html>"),
        (404, {}, b"default backend - 404"),
        (200, {}, b"<html>Back soon</html>"),
        (200, {"Content-Length": 999}, b'{"results": ['),
        (429, {"Retry-After": "30"}, b""),
    ],
)
def test_it_rides_out_an_outage(play, outage):
    answer = play(lambda now: [job("a", RUNNING)] if now < 10 else outage if now < 40 else [job("a", EVICTED, end=30)])
    assert answer.exit_code == 10


def test_the_timeout_says_what_holds_the_job(play):
    finding = {"code": "stalled", "severity": "critical", "message": "It logs nothing.", "advice": "", "fix": ""}
    whole, fresh = job("a", RUNNING)
    answer = play(lambda _: [(whole | {"findings": [finding]}, fresh)], timeout=30)
    assert (answer.exit_code, answer.took, answer.uid) == (13, pytest.approx(30), "a")
    assert answer.reason.endswith("It is running. It logs nothing.")


def test_a_verdict_that_has_not_settled_is_no_answer_at_the_timeout(play):
    assert play(lambda _: [job("a", BUG, end=0)], timeout=10).exit_code == 13
    assert play(lambda _: [job("a", BUG, end=0)], "--settle", 5, timeout=10).exit_code == 11


def test_advice_that_a_newer_server_gives_and_we_do_not_know_needs_a_person(play):
    whole, fresh = job("a", EVICTED)
    whole["latest_failure"]["retry"] = "with-more-memory"
    assert play(lambda _: [(whole, fresh)]).exit_code == 12
