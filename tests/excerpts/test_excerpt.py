"""What is kept of a log that is read as a stream."""

import pickle
import random
from pathlib import Path

import pytest

from benchmarks import large_logs
from diagnosis.excerpts import errors
from diagnosis.excerpts.excerpt import LONGEST_LINE, TAIL_LINES, Excerpt
from diagnosis.logs import omissions
from diagnosis.logs.reader import summarize
from diagnosis.masking import mask
from diagnosis.progress import divergence, merging
from diagnosis.progress.series import Series
from tests.diagnosis.log_parts import BUG, traceback

LOGS = sorted((Path(__file__).parents[1] / "data").glob("bundles/*/logs/*.log"))
TRACEBACK = traceback(BUG) + "\n"
NOISE = "trainer:71:140 [0] NCCL INFO Connected all rings\n"


def excerpt_of(text, size=65_536, **options):
    excerpt, data = Excerpt(**options), text.encode()
    for start in range(0, len(data), size):
        excerpt.add(data[start : start + size])
    return excerpt.text()


def stamped(lines):
    return b"".join(large_logs.stamped(iter(lines), 1.7e9, 1)).decode()


def words(chance):
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz ", k=60))


def clues(text):
    return [
        (each.logged_error.role, each.logged_error.message, each.logged_error.place, each.restarted)
        for each in summarize(text).failed_attempts
    ]


def test_a_short_log_is_kept_whole():
    text = "é\n" * (TAIL_LINES - 1) + "no end"
    assert excerpt_of(text, size=7) == text


def test_recorded_failures_read_the_same_when_they_are_buried():
    assert len(LOGS) > 30
    for path in LOGS:
        text = NOISE * 300 + path.read_text() + NOISE * (TAIL_LINES + 300)
        kept = excerpt_of(text)
        assert "left out" in kept
        assert clues(kept) == clues(text), path


@pytest.mark.parametrize("size", [1000, 65_536, 10**7])
def test_each_kept_line_has_its_number_in_the_file(size):
    text = stamped(large_logs.lines(range(8), steps=9000, noise=9000, has_cause=True))
    whole, kept = text.split("\n"), excerpt_of(text, size, numbered=True).split("\n")
    own = [
        (n, line) for n, line in zip(omissions.file_numbers(kept), kept, strict=True) if omissions.PREFIX not in line
    ]
    assert all(whole[number - 1] == line for number, line in own)
    assert (own[0][0], own[-1][0]) == (1, len(whole))
    assert any(large_logs.CAUSE in line for _, line in own)


def test_an_error_that_was_survived_stays_so_though_the_steps_after_it_are_far_away():
    steps = "".join(f"step={n} loss=1.5\n" + NOISE * 200 for n in range(40))
    assert clues(excerpt_of(NOISE * 500 + TRACEBACK + NOISE * 500 + steps + NOISE * 3000)) == []


def test_an_error_that_was_handled_at_first_is_kept_where_it_ends_the_job():
    steps = "".join(f"step={n} loss=1.5\n" for n in range(5000))
    kept = excerpt_of((TRACEBACK + steps) * 3 + TRACEBACK + NOISE * 9000)
    assert [clue[1] for clue in clues(kept)] == [BUG]


def test_a_cause_outlasts_more_warnings_and_victims_than_there_is_room_for(monkeypatch):
    monkeypatch.setattr(errors, "MOST_BYTES", 100_000)
    chance = random.Random(1)
    warnings = "".join(f"WARNING: exception {words(chance)}\n" + NOISE * 20 for _ in range(500))
    victims = "".join(f"[rank{n}]: RuntimeError: Connection closed by peer\n" + NOISE * 20 for n in range(500))
    kept = excerpt_of(warnings + victims + TRACEBACK + victims + warnings)
    assert TRACEBACK in kept
    assert len(kept) < 400_000


def test_the_curves_keep_their_ends_their_checkpoint_and_the_first_nan():
    lines = [f"step={n} loss={'nan' if n > 31_337 else 1.5}" for n in range(1, 50_001)]
    lines.insert(20_011, "Saved checkpoint at step 20011")
    merging.add(series := Series(), merging.LogOrigin("a", "a", "main", 0), excerpt_of(stamped(lines)))
    (segment,) = series.segments
    assert (segment.first.step, segment.last.step, segment.checkpoints[-1].step) == (1, 50_000, 20_011)
    assert divergence.find(series).first.step == 31_338


def test_memory_does_not_grow_with_the_log(monkeypatch):
    monkeypatch.setattr(errors, "MOST_BYTES", 100_000)
    chance, excerpt, sizes = random.Random(1), Excerpt(), []
    for _ in range(200):
        word = words(chance)
        excerpt.add(f"step=1 loss=2 {'x' * 2000}\nValueError: {word}\nsaved checkpoint {word}\n".encode() * 30)
        sizes.append(len(pickle.dumps(excerpt)))
    assert max(sizes[100:]) < 1.2 * max(sizes[:50])


def test_an_endless_line_keeps_its_ends_and_does_not_push_out_the_rest():
    first, long, last = excerpt_of("the error\nbegin " + "\r50%|#####| " * 500_000 + "end\nlast").split("\n")
    assert (first, long[:5], long[-3:], last) == ("the error", "begin", "end", "last")
    assert len(long) < LONGEST_LINE + 10


def test_a_secret_is_masked_before_a_long_line_is_cut():
    line = "x " * LONGEST_LINE + "postgres://ml:hunter2secret@db " + "y" * (LONGEST_LINE // 2 - 10)
    assert "secret" not in excerpt_of(line + "\n")


@pytest.mark.parametrize("distance", range(97, 103))
def test_a_cut_never_parts_a_secret_from_the_name_that_masking_knows_it_by(distance):
    secret = "- name: DB_PASSWORD\n  value: hunter2secret\n"
    assert "hunter2" not in mask(excerpt_of(NOISE * 500 + secret + NOISE * distance + f"{BUG}\n" + NOISE * 3000))
