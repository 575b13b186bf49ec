"""How the pieces of one log are put together: samples, tails, and the connections of a followed log."""

import time
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import pytest

from benchmarks import large_logs
from diagnosis.logs import omissions
from diagnosis.logs.reader import summarize
from history.evidence import LogKey
from ingest.capture import fetching, following, resuming, splicing
from ingest.capture.resuming import FollowedLog
from ingest.capture.runs import LossRisk, Run, Urgency
from ingest.cluster import depth, tails
from ingest.cluster.client import Client
from ingest.cluster.errors import Unreachable
from tests.diagnosis.log_parts import BUG, traceback

START = 1.7e9
LINES = [f"line {n}" for n in range(500)] + traceback(BUG).splitlines() + [f"closing {n}" for n in range(900)]
STAMPED = [line.decode() for line in large_logs.stamped(iter(LINES), START, 0.25)]


def piece(start, end=None, note=""):
    text = "".join(STAMPED[start:end])
    return omissions.before(text, note) + text if note else text


def joined(earlier, new):
    return splicing.joined(earlier, new, summarize(earlier).failed_attempts)


def test_a_tail_that_overlaps_what_was_stored_continues_it():
    assert joined(piece(0, 700), piece(650, note=omissions.UNFETCHED)) == piece(0)


def test_a_longer_fetch_replaces_a_tail():
    assert joined(piece(650, note=omissions.UNFETCHED), piece(0)) == piece(0)


@pytest.mark.parametrize(("note", "why"), [(omissions.UNFETCHED, "unfetched"), ("", "rotated")])
def test_across_a_gap_the_error_is_kept_and_the_gap_is_marked(note, why):
    text = joined(piece(0, 510), piece(1200, note=note))
    assert BUG in text
    assert text.endswith(piece(1200))
    assert summarize(text).lost_start == why


@pytest.mark.parametrize("size", [1, 17, 45, 10**6])
def test_a_new_connection_repeats_and_loses_no_line(size):
    log = FollowedLog()
    assert log.connect() == {"tailLines": 2000}
    log.add(piece(0, 10).encode() + STAMPED[10][:35].encode())
    assert log.connect() == {"sinceTime": STAMPED[8][:19] + "Z"}
    data = piece(8, 30).encode()
    for start in range(0, len(data), size):
        log.add(data[start : start + size])
    assert log.text() == piece(0, 30)


def test_lines_that_share_a_stamp_are_told_apart_by_their_count():
    log, same = FollowedLog(), STAMPED[0].encode()
    log.connect()
    log.add(same * 2)
    log.connect()
    log.add(same * 5)
    assert log.text() == STAMPED[0] * 5


@pytest.mark.parametrize("reconnects", [False, True])
@pytest.mark.parametrize(("printed", "is_cut"), [(-60, True), (60, False)])
def test_a_full_tail_that_arrives_late_is_marked_but_later_lines_are_not(monkeypatch, printed, is_cut, reconnects):
    monkeypatch.setattr(resuming, "BACKLOG_SECONDS", -1)
    lines = list(large_logs.stamped((f"line {n}" for n in range(2000)), time.time() + printed, 0.001))
    log = FollowedLog()
    log.connect()
    log.add(b"".join(lines[:1000]))
    if reconnects:
        log.connect()
    log.add(b"".join(lines[999 if reconnects else 1000 :]))
    assert (omissions.UNFETCHED in log.text()) == is_cut
    assert log.text().endswith(b"".join(lines).decode())


def served(chunks):
    """A client whose every request for a log is answered with these chunks."""
    client = Client.__new__(Client)
    client.open_log = lambda *_, **__: nullcontext(chunks)
    return client


def follower_of(monkeypatch, chunks, saved, on_connecting=lambda *_: None):
    monkeypatch.setattr(fetching, "pod_now", on_connecting)
    key = LogKey(1, "worker-0", "uid", "main", 0)
    run = Run(key, "lab", START, None, None, None, False, True, False, Urgency.SAMPLE, LossRisk.AT_ONCE)
    return following.Follower(served(chunks), run, saved.append)


def followed(monkeypatch, chunks, *, on_connecting=lambda *_: None):
    """What a follower saves after one connection, which ends with its run."""
    follower = follower_of(monkeypatch, chunks, saved := [], on_connecting)
    follower.ended_at = time.monotonic()
    follower._follow()
    return saved[-1].text


def sample_after(monkeypatch, chunks, error=None):
    """What a follower saves when its only connection ends while the container runs."""

    def stream():
        yield from (chunk.encode() for chunk in chunks)
        if error:
            raise error("The connection broke.")

    with suppress(Unreachable):
        follower_of(monkeypatch, stream(), saved := [])._follow()
    return saved[-1]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=START)
    monkeypatch.setattr(resuming, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.mark.parametrize(("connecting", "reading"), [(0.1, 30), (30, 0), (30, 30)])
def test_a_slow_worker_marks_the_full_tail_of_a_job_that_printed_on_meanwhile(monkeypatch, clock, connecting, reading):
    last_printed = START + connecting - 0.05
    lines = large_logs.stamped((f"line {n}" for n in range(2000)), last_printed - 1999 * 0.01, 0.01)

    def connect(*_):
        clock.now += connecting

    def chunks():
        clock.now += reading
        yield b"".join(lines)

    assert summarize(followed(monkeypatch, chunks(), on_connecting=connect)).lost_start == "unfetched"


@pytest.mark.parametrize("error", [Unreachable, None])
@pytest.mark.parametrize("fragment", [0, 12])
def test_a_stream_that_ends_in_its_first_tail_claims_neither_start_nor_end(monkeypatch, clock, error, fragment):
    clock.now += 3600
    sample = sample_after(monkeypatch, [piece(600, 800) + STAMPED[800][:fragment]], error)
    assert summarize(sample.text).lost_start == "unfetched"
    assert sample.checked == tails.time_of(STAMPED[799])  # or the job would seem silent since then


def test_a_final_tail_stays_marked_when_it_overlaps_a_broken_first_tail(monkeypatch, clock):
    clock.now += 3600
    sample = sample_after(monkeypatch, [piece(600, 800)], Unreachable)
    assert joined(sample.text, piece(700, note=omissions.UNFETCHED)) == piece(600, note=omissions.UNFETCHED)
    assert joined(sample.text, piece(600)) == piece(600)


def test_a_broken_first_tail_that_begins_with_its_container_is_not_marked(monkeypatch, clock):
    clock.now += 3600
    sample = sample_after(monkeypatch, [piece(0, 200)], Unreachable)
    assert (sample.text, sample.checked) == (piece(0, 200), tails.time_of(STAMPED[199]))


def test_a_stream_that_breaks_after_a_new_line_is_not_marked(monkeypatch, clock):
    def chunks():
        yield piece(600, 700)
        clock.now = tails.time_of(STAMPED[799])
        yield piece(700, 800)

    clock.now, began = tails.time_of(STAMPED[700]), time.time()
    sample = sample_after(monkeypatch, chunks(), Unreachable)
    assert sample.text == piece(600, 800)
    assert sample.checked >= began


def test_a_tail_stays_marked_when_its_last_line_comes_again(clock):
    lines = list(large_logs.stamped((f"line {n}" for n in range(2000)), START + 600, 0.001))  # a clock that is ahead
    log = FollowedLog()
    log.connect()
    log.add(b"".join(lines)[:-1])
    clock.now += 30
    log.connect()
    log.add(b"".join(lines[-2:]))
    assert omissions.UNFETCHED in log.text()


@pytest.mark.parametrize(("short_lines", "why"), [(1997, "unfetched"), (1900, "")])
def test_a_tail_is_full_with_fewer_lines_if_the_runtime_split_a_long_one(monkeypatch, short_lines, why):
    bar = "\r 50%|#####     | 5/10" * 1500  # three entries of containerd's
    chunks = list(large_logs.stamped(iter([*(f"line {n}" for n in range(short_lines)), bar]), START, 0.001))
    assert summarize(served(chunks).log("lab", "worker-0", "main")).lost_start == why
    assert summarize(followed(monkeypatch, chunks)).lost_start == why


@pytest.mark.parametrize("size", [1, 1000, 8192, 10**6])
def test_split_lines_are_counted_however_the_text_arrives(size):
    data = b"\n".join(b"x" * length for length in (0, 8191, 8192, 8193, 10, 3 * 8192 + 1, 8000, 9000))
    splits = tails.LineSplits()
    for start in range(0, len(data), size):
        splits.add(data[start : start + size])
    assert splits.count == 5


def test_a_follower_marks_a_rotation_from_before_it_connected(monkeypatch):
    chunks = list(large_logs.stamped(iter(["frame #7: clone + 0x44", "closing"]), START + 600, 1))
    assert summarize(followed(monkeypatch, chunks)).lost_start == "rotated"


def test_a_rotation_between_two_connections_is_marked():
    log = FollowedLog()
    log.connect()
    log.add(piece(0, 10).encode())
    log.connect()
    log.add(piece(20, 30).encode())
    assert log.text() == piece(0, 10) + piece(20, 30, omissions.ROTATED)


@pytest.mark.parametrize(
    ("first", "late", "is_rotated"),
    [
        ("frame #7: clone + 0x44", 600, True),
        ('[rank2]:   File "train.py", line 3, in main', 600, True),
        ("a:1:2 [0] NCCL INFO Channel 01/0 : 3[3] -> 4[4] via P2P", 600, True),
        ("a:1:2 [0] NCCL INFO Channel 01/0 : 3[3] -> 4[4] via P2P", 1, False),
        ("a:1:2 [0] NCCL INFO Bootstrap : Using eth0:10.0.0.1<0>", 600, False),
        ("[rank2]: Traceback (most recent call last):", 600, False),
    ],
)
def test_only_a_late_first_line_that_no_program_begins_with_shows_a_rotation(first, late, is_rotated):
    text = next(large_logs.stamped(iter([first]), START + late, 1)).decode()
    assert (omissions.ROTATED in depth.with_rotation_noted(text, START)) == is_rotated


def test_a_line_that_recurs_under_one_stamp_does_not_cut_off_the_error():
    said = ["Connected all rings", "KeyError: 'labels'", "closing 1", "Connected all rings", "closing 2"]
    lines = [f"2026-01-01T00:00:00.5Z {text}\n" for text in said]
    tail = omissions.before(lines[2], omissions.UNFETCHED) + "".join(lines[2:])
    assert splicing.joined("".join(lines), tail, []) == "".join(lines)
