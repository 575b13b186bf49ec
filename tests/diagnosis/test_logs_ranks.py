"""A log is read process by process."""

import pytest

from diagnosis.logs import views
from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import Gpu, Location, Peer
from tests.diagnosis.log_parts import (
    BUG,
    CLOSED,
    DURING,
    FROM,
    SIGTERM,
    TIMEOUT,
    TORCH,
    deepspeed,
    deepspeed_exit,
    error_in,
    failed_attempts,
    prefixed,
    rank,
    reading,
    stack,
    torchrun,
    traceback,
)

OWN = ("/app/train.py", 212, "train_step")
HELPER = ("/app/data.py", 7, "load")
LIBRARY = (f"{TORCH}/nn/linear.py", 125, "forward")
MPIRUN = "mpirun detected that one or more processes exited with non-zero status\n  Process name: [[167,1],2]"
ABORT = "MPI_ABORT was invoked on rank %d in communicator MPI_COMM_WORLD"
RAY_TABLE = "(TrainController pid=5) - (ip=10.0.0.2, pid=7) world_rank=9, local_rank=1, node_rank=1"
CHILD_DIED = "[rank: 1] Child process with PID 88 terminated with code -11. Forcefully terminating all other processes"


def whose(*parts):
    place = error_in(*parts).place
    return place.rank, place.local_rank


def joined(*ranks):
    return "\n".join(f"Initializing distributed: GLOBAL_RANK: {n}, MEMBER: {n + 1}/16" for n in ranks)


def outcomes(*parts):
    return [(each.ranks, each.role) for each in failed_attempts(*parts)[-1].processes.outcomes]


class TestPrefixes:
    @pytest.mark.parametrize(
        ("prefix", "expected"),
        [
            ("[rank13]: ", (13, None)),
            ("[default5]:[rank13]: ", (13, 5)),
            ("[rank5]:[rank13]: ", (13, 5)),
            ("[default5]:", (None, 5)),
            ("13: ", (13, None)),
            ("[13] ", (13, None)),
            ("[1,13]<stderr>:", (13, None)),
            ("[1,1]<stderr>:[rank13]: ", (13, None)),
            ("(Worker pid=7, ip=10.0.0.2) ", (None, None)),
            ("", (None, None)),
        ],
    )
    def test_a_prefix_gives_what_it_says_and_no_more(self, prefix, expected):
        assert whose(prefixed(prefix, traceback(BUG))) == expected

    @pytest.mark.parametrize("log", ["[1] Segmentation fault", f"1: {BUG}\n2: {BUG}"])
    def test_a_number_before_a_single_line_is_no_rank(self, log):
        assert whose(log) == (None, None)

    def test_a_tag_is_no_rank_where_mpirun_started_a_launcher_on_each_host(self):
        assert whose(prefixed("[1,1]<stderr>:", f"{traceback(BUG)}\n{torchrun(8, (5, 1))}")) == (13, 5)

    def test_ranks_that_write_into_one_line_are_untangled(self):
        victim, cause = rank(0, traceback(CLOSED)).split("\n"), rank(1, traceback(BUG)).split("\n")
        found = error_in(*(one + other for one, other in zip(victim, cause, strict=True)))
        assert (found.message, found.place.rank, found.place.location.line) == (BUG, 1, 3)

    def test_the_pieces_that_mpirun_tags_one_by_one_are_joined(self):
        tag = "[1,3]<stderr>:"
        found = error_in(f"{tag}ValueError[1,0]<stdout>:step 1{tag}: {tag}bad shard")
        assert (found.message, found.place.rank) == (BUG, 3)

    def test_a_message_may_name_its_rank(self):
        assert whose("Duplicate GPU detected : rank 9 and rank 8 both on CUDA device 2a000") == (9, None)
        assert whose("[rank9]: Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 2a000") == (9, None)

    def test_an_error_that_one_rank_quotes_as_anothers_is_not_its_own(self):
        quoted = traceback(BUG).replace("last):", "last): (RANK 3)")
        assert (reading(rank(0, quoted)), whose(rank(0, quoted))) == ("cause user_error?", (None, None))
        assert whose(rank(0, quoted), rank(3, quoted)) == (3, None)


class TestTorchrun:
    def test_its_summary_names_a_rank_that_was_killed(self):
        assert whose(rank(8, traceback(CLOSED)), torchrun(8, (5, -9), stopped=[0])) == (13, 5)

    def test_its_summary_completes_a_prefix(self):
        assert whose(rank(13, traceback(BUG)), torchrun(8, (0, 1), stopped=[5])) == (13, 5)
        assert whose(prefixed("[default5]:", traceback(BUG)), torchrun(8, (0, 1))) == (13, 5)

    def test_a_role_called_rank_gives_local_ranks(self):
        assert whose(prefixed("[rank5]:", traceback(BUG)), torchrun(8, (5, 1))) == (13, 5)

    def test_an_error_with_no_prefix_is_that_of_the_first_to_fail(self):
        assert whose(traceback(BUG), torchrun(8, (5, 1), stopped=[0, 1])) == (13, 5)

    @pytest.mark.parametrize(
        "log",
        [
            [traceback(BUG), traceback(CLOSED), torchrun(8, (5, 1))],
            [traceback(BUG), traceback("KeyError: 'a'"), torchrun(8, (5, 1))],
            [traceback(BUG), rank(13, traceback(CLOSED)), torchrun(8, (5, 1), stopped=[0])],
            [traceback(BUG), torchrun(8, (5, -9))],
            [traceback(BUG), torchrun(8, (5, 1), also_failed=[(0, 1)])],
        ],
        ids=["beside a victim", "beside another error", "the first had its own", "it was killed", "two failed"],
    )
    def test_an_error_that_may_be_anothers_gets_no_rank(self, log):
        assert (error_in(*log).message, whose(*log)) == (BUG, (None, None))

    def test_an_error_that_the_summary_repeats_is_that_ranks(self):
        copy = "  traceback : " + traceback(BUG)
        assert whose(traceback(CLOSED), traceback(BUG), torchrun(8, (5, 1)), copy) == (13, 5)

    def test_of_two_deaths_the_root_cause_is_the_error(self):
        summary = torchrun(8, (5, -11), also_failed=[(0, -9)]).partition("\n")[2]
        assert (reading(summary), whose(summary)) == ("cause native_crash", (13, 5))

    def test_the_root_cause_is_told_from_the_others_though_their_heading_is_cut_off(self):
        assert whose(torchrun(8, (5, 1), stopped=[0]).partition("Failures:\n")[2]) == (13, 5)

    def test_a_death_that_it_lists_as_a_later_failure_is_doubtful(self):
        assert reading(torchrun(8, (5, 1), also_failed=[(0, -9)])) == "cause killed?"

    def test_each_rank_has_an_outcome(self):
        errors = rank(9, traceback(BUG)), rank(8, traceback(CLOSED)), rank(10, traceback(CLOSED.replace("4000", "1")))
        expected = [((9,), "cause"), ((8, 10), "victim"), ((11,), "stopped"), ((12,), "failed")]
        assert outcomes(*errors, torchrun(8, (1, 1), stopped=[0, 2, 3], also_failed=[(4, 2)])) == expected

    def test_ranks_may_change_from_one_attempt_to_the_next(self):
        found = failed_attempts(traceback(BUG), torchrun(0, (1, 1)), traceback(BUG), torchrun(8, (1, 1)))
        assert [each.logged_error.place.rank for each in found] == [1, 9]

    def test_a_launcher_that_is_stopped_at_the_exit_barrier_had_succeeded(self):
        barrier = stack("SignalException: Process 1 got signal: 15", (f"{TORCH}/api.py", 9, "_exit_barrier"))
        assert failed_attempts(SIGTERM, barrier)[0].processes.succeeded
        assert not failed_attempts(SIGTERM)[0].processes.succeeded


class TestOtherLaunchers:
    def test_deepspeed_lists_the_ranks_of_its_host(self):
        assert summarize(deepspeed(1)).processes.ranks == (2, 3)
        assert whose(deepspeed(1), rank(3, traceback(BUG)), deepspeed_exit(1)) == (3, 1)

    def test_deepspeed_behind_pdsh_says_which_host_holds_each_rank(self):
        hosts = [prefixed(f"w-{number}: ", deepspeed(number)) for number in (0, 1)]
        assert summarize("\n".join(hosts)).processes.hosts == (("w-0", (0, 1)), ("w-1", (2, 3)))

    def test_deepspeed_on_hosts_of_different_sizes_gives_no_ranks(self):
        assert summarize(deepspeed(1).replace("world_size=4", "world_size=10")).processes.ranks == ()

    def test_accelerates_own_exception_only_reports_its_childs_death(self):
        died = "subprocess.CalledProcessError: Command 'train.py' died with <Signals.SIGKILL: 9>."
        (found,) = failed_attempts(
            stack(died, ("/venv/site-packages/accelerate/commands/launch.py", 7, "simple_launcher"))
        )
        assert (found.logged_error.category, found.logged_error.place.location, found.declared) == (
            "killed",
            None,
            True,
        )

    def test_lightning_numbers_a_dead_child_within_its_pod(self):
        assert whose(joined(8, 9, 10, 11), CHILD_DIED) == (9, 1)
        assert whose(CHILD_DIED) == (None, 1)
        assert whose(joined(9, 10, 11, 12), CHILD_DIED) == (None, 1)

    def test_lightnings_kill_of_itself_is_teardown(self):
        assert reading(CHILD_DIED.replace("-11", "2"), "run.sh: line 9: 61 Killed python") == "cause unknown?"

    def test_composer_prints_the_output_of_each_rank_that_failed(self):
        def output(number, text):
            heading = f"Global rank {number} (PID {number}) exited with code 1"
            return f"{heading}\n-----Begin global rank {number} STDERR-----\n{text}\n---End global rank {number} STDERR"

        crashed = "ERROR:composer.cli.launcher:Rank 3 crashed with exit code 1."
        log = crashed, output(1, traceback(CLOSED)), output(3, traceback(BUG))
        assert (reading(*log), whose(*log)) == ("cause user_error", (3, None))

    def test_a_rank_that_dies_as_composer_stops_it_is_no_cause(self):
        log = "Rank 3 crashed with exit code 2.", "Global rank 1 (PID 7) exited with code -11"
        assert (reading(*log), whose(*log)) == ("cause unknown?", (3, None))

    def test_spawn_names_its_process(self):
        heading = "ProcessRaisedException:\n\n-- Process 1 terminated with the following error:"
        assert whose(heading, traceback(BUG)) == (None, 1)
        assert whose("ProcessExitedException: process 1 terminated with signal SIGKILL") == (None, 1)

    def test_mpirun_names_the_first_process_to_fail(self):
        assert whose(traceback(BUG), MPIRUN) == (2, None)

    def test_the_only_rank_that_called_mpi_abort_is_the_one_that_failed(self):
        assert whose(traceback(BUG), ABORT % 1, MPIRUN) == (1, None)
        assert whose(traceback(BUG), ABORT % 2, ABORT % 1)[0] is None

    @pytest.mark.parametrize(
        "error",
        [
            prefixed("(RayTrainWorker pid=7, ip=10.0.0.2) ", traceback(BUG)),
            f"[Rank 9 Error Snippet]:\n{traceback(BUG)}",
            f"ray.exceptions.RayTaskError(ValueError): ray::run() (pid=7, ip=10.0.0.2)\n{traceback(BUG)}",
            "ActorDiedError: The actor died\n\tpid: 7\n\tip: 10.0.0.2\nWorker unexpectedly exits",
            "Worker IP address: 10.0.0.2 Worker PID: 7 Worker exit detail: Worker unexpectedly exits",
        ],
    )
    def test_ray_names_a_worker_in_many_ways(self, error):
        assert (whose(RAY_TABLE, error), error_in(RAY_TABLE, error).peer) == ((9, 1), Peer(ip="10.0.0.2"))

    def test_a_heading_of_rays_does_not_speak_for_a_much_later_error(self):
        heading = "ray.exceptions.RayTaskError(ValueError): ray::run() (pid=7, ip=10.0.0.2)"
        assert error_in(RAY_TABLE, heading, *["working"] * 9, traceback(BUG)).peer is None

    def test_a_line_that_ray_repeats_is_no_one_workers(self):
        found = error_in(RAY_TABLE, f"(RayTrainWorker pid=7, ip=10.0.0.2) {BUG} [repeated 2x across cluster]")
        assert (found.message, found.place.rank, found.peer) == (BUG, None, None)


class TestLocations:
    @pytest.mark.parametrize(
        ("frames", "expected"),
        [
            ([OWN, HELPER, LIBRARY], HELPER),
            ([OWN, ("/usr/lib/python3.11/json/decoder.py", 353, "raw_decode")], OWN),
            ([OWN, ("python/ray/_raylet.pyx", 9, "execute"), ("<string>", 1, "f")], OWN),
            ([("/opt/venv/bin/trainer", 8, "<module>"), LIBRARY], LIBRARY),
        ],
    )
    def test_it_is_the_innermost_frame_of_the_jobs_own_code_or_else_the_innermost(self, frames, expected):
        assert error_in(stack(BUG, *frames)).place.location == Location(*expected)

    def test_the_jobs_code_may_be_in_a_chained_traceback(self):
        full = stack("OSError: [Errno 28] No space left on device", LIBRARY)
        assert error_in(full, DURING, stack(BUG, OWN, LIBRARY)).place.location == Location(*OWN)

    def test_a_data_loaders_error_is_where_its_worker_raised_it(self):
        wrapper = stack("ValueError: Caught ValueError in DataLoader worker process 0.", OWN, LIBRARY)
        assert error_in(wrapper, "Original " + stack(BUG, HELPER)).place.location == Location(*HELPER)

    def test_an_error_that_a_pool_raises_again_is_where_its_worker_raised_it(self):
        assert error_in(stack(BUG, HELPER), FROM, stack(BUG, OWN)).place.location == Location(*HELPER)

    def test_a_stack_that_was_printed_earlier_is_not_a_later_errors(self):
        assert error_in('  File "/app/a.py", line 1, in f\n    f()', "working", BUG).place.location is None

    def test_faulthandler_gives_the_location_of_a_crash(self):
        dump = (
            "Fatal Python error: Segmentation fault\n\nThread 0x01 (most recent call first):\n"
            '  File "/app/monitor.py", line 1 in run\n\nCurrent thread 0x02 (most recent call first):\n'
            f'  File "{TORCH}/a.py", line 5 in f\n  File "/app/data.py", line 7 in load\n  File "/a.py", line 2 in f'
        )
        assert error_in(dump).place.location == Location(*HELPER)

    def test_a_launchers_own_traceback_is_no_location(self):
        assert error_in(torchrun(0, (0, 1))).place.location is None

    def test_tangled_tracebacks_give_a_location_only_if_they_are_alike(self):
        def tangled(one, other):
            return [line for pair in zip(one.split("\n"), other.split("\n"), strict=True) for line in pair]

        assert error_in(*tangled(stack(BUG, OWN), stack(BUG, OWN))).place.location == Location(*OWN)
        assert error_in(*tangled(stack(BUG, OWN), stack(CLOSED, HELPER))).place.location is None


class TestDetails:
    @pytest.mark.parametrize(
        ("error", "details", "gpu"),
        [
            (
                "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 5 has a total capacity of "
                "80.00 GiB of which 512.00 MiB is free. Of the allocated memory 70.00 GiB is allocated by PyTorch, and "
                "1.00 GiB is reserved by PyTorch but unallocated.",
                {
                    "bytes_asked": 2 << 30,
                    "bytes_free": 512 << 20,
                    "bytes_total": 80 << 30,
                    "bytes_allocated": 70 << 30,
                    "bytes_reserved_unused": 1 << 30,
                },
                Gpu(index=5),
            ),
            (
                "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB (GPU 1; 16.00 GiB total capacity; "
                "15.00 GiB already allocated; 0 bytes free)",
                {"bytes_asked": 20 << 20, "bytes_free": 0, "bytes_total": 16 << 30, "bytes_allocated": 15 << 30},
                Gpu(index=1),
            ),
            ("NVRM: Xid (PCI:0000:05:00): 79, GPU has fallen off the bus.", {"xid": 79}, Gpu(pci="0000:05:00")),
            ("Unable to determine the device handle for GPU 0000:1B:00.0: GPU is lost.", {}, Gpu(pci="0000:1B:00.0")),
            (
                f"{TIMEOUT}, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600001 milliseconds",
                {"collective": "ALLREDUCE", "collective_number": 8, "timeout_seconds": 600},
                None,
            ),
            ("ValueError: the batch size per GPU 4, is odd", {}, None),
            (torchrun(8, (5, -11)), {"signal": "SIGSEGV"}, None),
            ("[default5]:RuntimeError: CUDA error: an illegal memory access was encountered", {}, None),
        ],
    )
    def test_figures_and_the_gpu_are_what_the_error_says(self, error, details, gpu):
        assert (dict(error_in(error).details), error_in(error).place.gpu) == (details, gpu)


class TestViews:
    def test_a_traceback_comes_with_its_chain_in_order(self):
        log = "\n".join([rank(0, traceback(CLOSED)), rank(1, stack("KeyError: 1", HELPER) + FROM + stack(BUG, OWN))])
        chain = views.tracebacks_at(log, error_in(log).line)
        assert [(each.exception, each.link) for each in chain] == [("KeyError: 1", ""), (BUG, "from")]
        assert [(frame.file, frame.source, frame.is_own) for frame in chain[1].frames] == [(OWN[0], "call()", True)]
        assert views.tracebacks_at(log, 1) == ()

    def test_lines_are_sorted_by_rank(self):
        log = "\n".join(["starting", "[default0]:step 1", traceback(BUG), torchrun(8, (5, 1))])
        lines = views.lines_by_rank(log)
        assert (list(lines), lines[8], lines[13][:5]) == ([8, 13], [2], [3, 4, 5, 6, 7])

    def test_a_log_with_no_error_is_sorted_by_its_prefixes(self):
        assert views.lines_by_rank("[rank1]: a\nb\n[1,0]<stdout>:c\n[rank1]: d") == {0: [3], 1: [1, 4]}
