import pytest

from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import CollectiveCount, Peer
from tests.diagnosis.log_parts import (
    BUG,
    CLEANUP,
    CLOSED,
    SIGTERM,
    TIMEOUT,
    error_in,
    exited,
    failed_attempts,
    prefixed,
    rank,
    reading,
    recorded,
    summary_of,
    traceback,
)


class TestExits:
    @pytest.mark.parametrize(
        ("code", "expected"),
        [
            (-9, "cause killed"),
            (-11, "cause native_crash"),
            (-7, "cause shared_memory?"),
            (-6, "cause native_crash?"),
            (-15, "stopped terminated?"),
            (1, "cause unknown?"),
        ],
    )
    def test_an_exit_or_a_summary_is_enough(self, code, expected):
        assert reading(exited(code)) == expected
        assert reading(summary_of((0, code, 8), other=(1, -15, 9))) == expected
        assert failed_attempts(CLEANUP, exited(code), summary_of((0, code, 8), other=(1, -9, 9)))[0].declared

    def test_an_exception_alone_declares_nothing(self):
        assert not failed_attempts(traceback(BUG))[0].declared

    def test_a_killed_rank_beats_its_victims_in_the_same_pod(self):
        assert reading(rank(1, traceback(CLOSED)), exited(-9), summary_of((0, -9, 8))) == "cause killed"

    def test_what_the_cleanup_sets_off_is_no_cause(self):
        assert reading(CLEANUP, "Received SIGTERM: 15", traceback(BUG), exited(-9)) == "cause killed"
        assert reading(traceback(CLOSED), CLEANUP, exited(1), summary_of((0, 1, 8), (1, -9, 9))) == "victim peer_lost"

    @pytest.mark.parametrize("ending", [exited(-6), exited(-11), "Aborted (core dumped)", "Segmentation fault"])
    def test_the_watchdogs_abort_is_no_cause(self, ending):
        assert reading(rank(1, TIMEOUT), "terminate called after throwing", ending) == "victim collective_timeout"

    def test_a_victim_that_then_crashes_is_still_a_victim(self):
        lost = rank(1, traceback(CLOSED))
        assert reading(lost, exited(-11), summary_of((1, -11, 8))) == "victim peer_lost"
        assert reading(lost, rank(1, traceback(BUG))) == "victim peer_lost"
        assert reading(lost, "Child process with PID 8 terminated with code 1.", "Killed") == "victim peer_lost"

    def test_an_exception_after_a_victims_is_doubtful_where_ranks_cannot_be_told_apart(self):
        assert reading(traceback(CLOSED), traceback(BUG)) == "cause user_error?"

    def test_what_follows_sigterm_is_teardown(self):
        assert reading(SIGTERM, CLEANUP, traceback(BUG), "Killed") == "stopped terminated"
        assert reading(traceback(CLOSED), SIGTERM, traceback(BUG)) == "victim peer_lost"
        assert reading(traceback(BUG), SIGTERM) == "cause user_error"

    def test_losing_the_store_makes_the_agent_a_bystander_and_a_worker_a_victim(self):
        lost = "torch.distributed.DistNetworkError: Failed to recv, got 0 bytes."
        assert reading(traceback(lost, file="torch/distributed/elastic/agent/server/api.py")) == "bystander peer_lost"
        assert reading(traceback(lost)) == "victim peer_lost"


class TestRestarts:
    @pytest.mark.parametrize(
        ("log", "expected"),
        [
            ("bundles/max-restarts/logs/*-1.log", ["cause again", "victim again", "stopped"]),
            ("bundles/max-restarts/logs/*-2.log", ["victim again", "victim again", "victim"]),
            ("bundles/max-restarts-unshared-store/logs/*-1.log", ["cause again", "cause again", "cause"]),
            ("recordings/pytorch-restart-inside-container/logs/*worker-2*/*/0.log", ["cause again"]),
            ("bundles/flyte-elastic-raise-fork/logs/*-1.log", ["cause"]),
            ("bundles/flyte-elastic-sigkill/logs/*-1.log", ["cause"]),
            ("bundles/flyte-elastic-sigterm/logs/*-1.log", ["stopped"]),
            ("bundles/hang-timeout/logs/*-1.log", ["bystander"]),
        ],
    )
    def test_each_life_that_went_wrong_is_a_round(self, log, expected):
        assert [
            found.logged_error.role + " again" * found.restarted for found in recorded(log).failed_attempts
        ] == expected

    def test_a_restart_may_be_announced(self):
        assert failed_attempts(exited(-9), "INFO 2/3 attempts left; will restart worker group")[0].restarted

    def test_the_torchruns_of_several_hosts_report_one_life(self):
        hosts = prefixed("w-0: ", f"{CLOSED}\n{exited(1)}"), prefixed("w-1: ", f"{BUG}\n{exited(1)}")
        assert error_in(*hosts).peer == Peer(host="w-1")


class TestPeers:
    @pytest.mark.parametrize(
        ("log", "peer"),
        [
            (rank(3, traceback(BUG)), None),
            ("mpirun noticed that process rank 3 with PID 0 on node w-1 exited on signal 9", Peer(host="w-1")),
            ("10.0.0.2: [ERROR] [launch.py:3:kill] ['a'] exits with return code = -9", Peer(ip="10.0.0.2")),
            ("command terminated with exit code 137\n  Remote daemon: [[5,0],2] on node w-1", Peer(host="w-1")),
            ("pdsh@launcher: w-1: ssh exited with exit code 247", Peer(host="w-1")),
            (prefixed("(Worker pid=7, ip=10.0.0.2) ", traceback(BUG)), Peer(ip="10.0.0.2")),
            (f"RayTaskError(ValueError): ray::run() (pid=7, ip=10.0.0.2)\n{traceback(BUG)}", Peer(ip="10.0.0.2")),
            ("ActorDiedError: The actor died\n\tip: 10.0.0.2\nWorker unexpectedly exits", Peer(ip="10.0.0.2")),
        ],
    )
    def test_a_cause_says_where_it_died_if_the_log_gathers_several_pods(self, log, peer):
        assert (error_in(log).role, error_in(log).peer) == ("cause", peer)

    def test_mpiruns_summary_yields_to_the_rank_that_crashed(self):
        (found,) = recorded("recordings/mpijob-rank-segfaults/logs/*launcher-c*/*/0.log").failed_attempts
        assert (found.logged_error.category, found.logged_error.peer) == (
            "native_crash",
            Peer(host="pretrain-worker-1"),
        )

    @pytest.mark.parametrize(
        ("log", "peer"),
        [
            (CLOSED, Peer(ip="10.0.0.2")),
            (CLOSED.replace("10.0.0.2", "127.0.0.1"), None),
            ("NCCL WARN Connection closed by remote peer w-1.job<4000>", Peer(host="w-1.job")),
            ("Socket closed\nfrom remote target /job:ps/replica:0/task:0:", Peer(replica="ps-0")),
            ("tasks are unhealthy (stopped sending heartbeats):\n/job:jax_worker/replica:0/task:3", Peer(rank=3)),
            ("ORTE has lost communication with a daemon.\n  Remote daemon: [[4,0],2] on node w-1", Peer(host="w-1")),
            ("Received a dump signal due to a collective timeout from  rank 8", None),
        ],
    )
    def test_a_victim_says_whom_it_lost(self, log, peer):
        assert (error_in(log).role, error_in(log).peer) == ("victim", peer)

    def test_nccl_counters_are_read_in_every_spelling(self):
        log = (
            "[PG 1 Rank 0] last enqueued NCCL work: 11, last completed NCCL work: 7.\n"
            "[rank9]:[PG ID 2 PG GUID 5(tp) Rank 1] Last enqueued NCCL work: 4, last completed NCCL work: -1.\n"
            "[Rank 2] failure at work: 8, PG status: last enqueued work: 9, last completed work: 7"
        )
        expected = (
            CollectiveCount("1", 0, 11, 1, is_global=False, completed=7),
            CollectiveCount("5", 9, 4, 2, completed=-1),
            CollectiveCount("0", 2, 9, 3, completed=7),
        )
        assert summarize(log).progress == expected
