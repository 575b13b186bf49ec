import json
import random

import pytest

from diagnosis.logs.lines import split_stamp, strip_colour
from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import Summary
from tests.diagnosis.log_parts import (
    BUG,
    CLEANUP,
    CLOSED,
    DATA,
    DURING,
    FROM,
    NOON,
    OOM,
    SIGTERM,
    TIMEOUT,
    error_in,
    exited,
    failed_attempts,
    prefixed,
    rank,
    reading,
    stamped,
    steps,
    summary_of,
    traceback,
)


class TestLines:
    def test_a_stamp_is_split_off(self):
        assert split_stamp("2026-01-01T12:00:00.500000000Z  a") == (NOON + 0.5, " a")
        assert split_stamp("2026-01-01T13:00:00+01:00") == (NOON, "")
        assert split_stamp("2026-01-01 12:00:00 a") == (None, "2026-01-01 12:00:00 a")

    def test_colours_and_cursor_moves_are_stripped(self):
        assert strip_colour("\x1b[1;31ma\x1b[0m\x1b[A\x1b]8;;file:///a\x1b\\b\n") == "ab\n"

    def test_an_empty_log_says_nothing(self):
        assert summarize("") == Summary()

    def test_an_error_has_the_line_of_its_message_and_the_time_its_traceback_began(self):
        summary = summarize(stamped(f"10%\r20%\n{traceback(BUG)}\nbye", 1) + "\n")
        found = summary.failed_attempts[0].logged_error
        assert (found.line, found.at) == (5, NOON + 1)
        assert (summary.lines, summary.first_at, summary.last_at) == (6, NOON, NOON + 5)

    @pytest.mark.parametrize(
        "prefix",
        [
            "[default0]:[rank3]: ",
            "\x1b[36m(Worker pid=7, ip=10.0.0.2)\x1b[0m [rank3]: ",
            "Thu Jan  1 12:00:00 2026[3]<stderr>:",
            "[pod/train-0/main] 2026-01-01T12:00:00.1Z ",
            "worker-1: ",
            " 3: ",
            "E0101 12:00:00.1 7 torch/api.py:836] ",
            "2026-01-01 12:00:00,123 - train - ERROR - ",
            "[2026-01-01 12:00:00,123] [INFO] ",
            "ERROR 01-01 12:00:00 [core.py:12] ",
            "[MFLOG|0|2026-01-01T12:00:00Z|task|a]",
            "some | other | shipper | ",
        ],
    )
    def test_prefixes_are_removed(self, prefix):
        assert error_in(prefixed(prefix, traceback(BUG, 'raise ValueError("CUDA out of memory")'))).message == BUG

    def test_windows_line_ends_read_the_same(self):
        assert failed_attempts(traceback(BUG).replace("\n", "\r\n") + "\r") == failed_attempts(traceback(BUG))

    def test_an_error_may_follow_a_progress_bar_on_its_line(self):
        bar = "\rEpoch 0:  16%|█▌ | 7/45 [00:10<01:00, 6.4s/it, loss=0.08]"
        assert error_in(bar * 2000 + rank(0, BUG)).message == BUG

    def test_a_traceback_is_found_inside_json(self):
        found = error_in("a", json.dumps({"level": "error", "msg": "failed", "exc_info": traceback(BUG)}))
        assert (found.message, found.line) == (BUG, 2)

    def test_a_long_message_is_masked_and_keeps_both_ends(self):
        message = error_in(
            "['train.py', '--token', 'abc'" + ", '--flag'" * 200 + "] exits with return code = -9"
        ).message
        assert message.startswith("SIGKILL: ['train.py', '--token', '[masked]'")
        assert message.endswith("return code = -9")
        assert len(message) <= 400

    def test_an_error_at_the_end_of_a_huge_line_is_found(self):
        assert reading("x " * 200_000 + OOM) == "cause gpu_oom"

    def test_any_cut_and_shuffle_of_a_log_can_be_read(self):
        chance = random.Random(4)
        lines = "\n".join([traceback(BUG), FROM, rank(1, traceback(CLOSED)), DURING, TIMEOUT, SIGTERM, CLEANUP])
        pool = [*lines.split("\n"), exited(-9), exited(1), *summary_of((0, -6, 8)).split("\n"), steps(4), '{"', "\0"]
        for _ in range(200):
            text = "\n".join(chance.choices(pool, k=12))
            summary = summarize(text[chance.randrange(20) :])
            assert all(
                1 <= found.logged_error.line <= summary.lines and found.logged_error.message
                for found in summary.failed_attempts
            )


class TestTracebacks:
    @pytest.mark.parametrize("exception", ["AssertionError", "botocore.exceptions.NoRegion: none", "ShardMissing: 7"])
    def test_any_exception_is_the_jobs_own(self, exception):
        found = error_in(traceback(exception))
        assert (found.category, found.message, found.ambiguous) == ("user_error", exception, False)

    def test_a_message_that_starts_on_the_next_line_is_joined(self):
        assert error_in(traceback("ImportError: \nneeds sentencepiece")).message == "ImportError: needs sentencepiece"

    def test_source_that_quotes_an_error_is_not_one(self):
        assert reading(traceback(BUG, 'check(e, "CUDA out of memory")')) == "cause user_error"

    def test_a_rich_traceback_is_read(self):
        box = '╭─ Traceback (most recent call last) ─╮\n│ /app/a.py:3 in run │\n│ ❱ 3 │ f("Bus error") │\n╰──╯'
        assert error_in(box, BUG).message == BUG

    def test_an_exception_group_is_read(self):
        assert reading(prefixed("    | ", traceback(OOM))) == "cause gpu_oom"

    def test_interleaved_ranks_are_followed_apart(self):
        pairs = zip(rank(0, traceback(CLOSED)).split("\n"), rank(1, traceback(BUG)).split("\n"), strict=True)
        summary = summarize("\n".join(line for pair in pairs for line in pair))
        assert (summary.failed_attempts[0].logged_error.message, summary.ranks) == (BUG, (0, 1))

    def test_an_exception_torn_from_its_message_by_another_rank_is_no_cause(self):
        assert reading(traceback("RuntimeError"), ": Connection closed by peer [10.0.0.2]:4000") == "victim peer_lost"

    def test_an_exception_cut_off_before_its_words_is_doubtful(self):
        assert reading(traceback("RuntimeError: [/build/pytorch/third_p")) == "cause user_error?"

    def test_a_printed_stack_is_no_exception(self):
        assert (
            failed_attempts('Stack (most recent call last):\n  File "a.py", line 1, in f\n    f()', "Loss: 0.5") == ()
        )

    @pytest.mark.parametrize(
        ("first", "link", "second", "told"),
        [
            ("KeyError: 'a'", FROM, BUG, BUG),
            (OOM, DURING, BUG, OOM),
            (BUG, DURING, CLOSED, BUG),
            (CLOSED, FROM, "RuntimeError: training failed", CLOSED),
            ("ConnectionResetError: reset", DURING, CLOSED, CLOSED),
            (BUG, FROM, "TrainingFailedError: perhaps an OOM", BUG),
            ("_queue.Empty", FROM, OOM, OOM),
        ],
    )
    def test_a_chain_is_told_by_one_of_its_exceptions(self, first, link, second, told):
        assert error_in(traceback(first), link, traceback(second)).message == told

    @pytest.mark.parametrize(
        ("wrapper", "inner", "expected"),
        [
            ("KeyError: Caught KeyError in DataLoader worker process 0.", traceback(BUG), "cause user_error"),
            ("errors_impl.UnknownError: Graph execution error:", "Socket closed", "victim peer_lost"),
            ("DistBackendError: NCCL error", "Last error:\nCuda failure 2 'out of memory'", "cause gpu_oom"),
            ("SomeLibraryError: could not compile", "OSError: [Errno 28] No space left on device", "cause disk_full"),
        ],
    )
    def test_a_wrapper_yields_to_what_it_wraps(self, wrapper, inner, expected):
        assert reading(traceback(wrapper), inner) == expected

    def test_a_refused_connection_is_a_peers_doing_only_while_joining(self):
        refused = "ConnectionRefusedError: [Errno 111] Connection refused"
        assert reading(traceback(refused, file="torch/distributed/rendezvous.py")) == "victim rendezvous_timeout"
        assert reading(traceback(refused)) == "cause user_error?"


class TestSurvival:
    def test_an_error_that_training_outlived_is_ignored(self):
        assert failed_attempts(traceback(OOM), steps(10)) == ()
        assert reading(traceback(BUG), steps(3), traceback(CLOSED)) == "victim peer_lost"

    def test_an_error_that_other_work_outlived_is_ignored(self):
        work = "\n".join(["copied a shard"] * 12)
        assert failed_attempts(stamped(f"{traceback(BUG)}\n{work}", 30)) == ()
        assert error_in(traceback("ImportError: optional"), work, traceback(BUG)).message == BUG

    def test_output_flushed_at_exit_does_not_hide_the_error(self):
        assert error_in(stamped(f"{traceback(BUG)}\n{steps(100)}", 0.001)).message == BUG

    def test_noise_at_exit_does_not_hide_the_error(self):
        noise = "wandb: train/loss 0.5\nDEBUG:filelock:released\nclosing a file\n" * 300
        assert error_in(traceback(BUG), noise).message == BUG

    def test_an_uncaught_exception_stands_while_other_ranks_take_a_few_steps(self):
        assert error_in(rank(1, traceback(BUG)), steps(10), rank(0, TIMEOUT)).message == BUG

    def test_a_survived_exception_is_a_lead_if_the_failure_gave_no_reason(self):
        assert reading(traceback(BUG), steps(10), exited(1)) == "cause user_error?"
        assert reading(traceback(BUG), steps(10), exited(-9)) == "cause killed"

    @pytest.mark.parametrize("aside", ["Exception ignored in: <function a.__del__>", "Exception in thread Thread-1:"])
    def test_an_exception_on_the_side_does_not_make_a_victim_the_cause(self, aside):
        assert reading(aside, traceback(BUG), traceback(CLOSED)) == "victim peer_lost"

    @pytest.mark.parametrize(
        "line",
        [
            "a.py:3: UserWarning: this may cause a segmentation fault",
            "INFO:train:on CUDA out of memory the batch is halved",
            "+ grep 'Segmentation fault' old.log",
            "skipping a sample: ValueError: bad",
            "val_error: nan failed_samples: 0",
            "tasks: 0 killed 2 running",
            "INFO:metrics:socket closed",
        ],
    )
    def test_alarming_words_are_not_a_failure(self, line):
        assert failed_attempts(line) == ()

    def test_no_healthy_recording_has_a_round(self):
        paths = list(DATA.glob("recordings/*-healthy/logs/**/*.log"))
        assert len(paths) == 6
        assert [path for path in paths if summarize(path.read_text()).failed_attempts] == []
