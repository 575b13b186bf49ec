"""How the pieces of one log are put together: samples, tails, and the connections of a followed log."""

import time

import pytest

from benchmarks import large_logs
from diagnosis.logs import omissions
from diagnosis.logs.reader import summarize
from ingest.capture import resuming, splicing
from ingest.capture.resuming import FollowedLog
from ingest.cluster import depth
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
