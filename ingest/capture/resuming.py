"""The text of a followed log, joined across reconnections."""

import time
from math import inf

from diagnosis.excerpts.excerpt import Excerpt
from diagnosis.logs import omissions
from ingest.cluster import tails

BACKLOG_SECONDS = 5  # lines printed before we connected usually arrive within this time


class FollowedLog:
    """Each new connection asks for the lines since the last timestamp, so none is lost while disconnected."""

    def __init__(self) -> None:
        self._excerpt = Excerpt()
        self._is_cut = False
        self._backlog_until = self._tail_asked_at = 0.0
        self._last_at: float | None = None  # set while the connection repeats lines that we have
        self._repeats = 0  # how many of those lines have exactly that timestamp
        self._overlaps = False
        self._unfinished = b""

    def connect(self) -> dict[str, str | int]:
        """Returns the query for the next connection."""
        self._excerpt.drop_unfinished_line()
        stamps = [_time_of(line) for line in self._excerpt.whole_lines_at_the_end]
        self._last_at = next(filter(None, reversed(stamps)), None)
        self._repeats, self._overlaps, self._unfinished = stamps.count(self._last_at), False, b""
        if self._last_at is None:
            self._excerpt, self._backlog_until = Excerpt(), time.monotonic() + BACKLOG_SECONDS
            self._tail_asked_at = time.time()
            return {"tailLines": tails.LINES}
        self._backlog_until = 0
        return {"sinceTime": tails.since_time(self._last_at)}

    def add(self, chunk: bytes) -> None:
        before = self._excerpt.line_count
        self._excerpt.add(chunk if self._last_at is None else self._without_repeats(chunk, self._last_at))
        if before < tails.LINES <= self._excerpt.line_count:
            self._is_cut = self._is_tail_full()

    def _is_tail_full(self) -> bool:
        """Whether a whole tail of lines had been printed when we asked for it, so that older ones were left out.

        They may arrive late, and the node's clock may be ahead of ours, so either sign is enough.
        """
        lines, beyond = self._excerpt.whole_lines_at_the_end, self._excerpt.line_count - tails.LINES
        printed_at = _time_of(lines[max(len(lines) - beyond - 1, 0)]) or inf
        return time.monotonic() < self._backlog_until or printed_at <= self._tail_asked_at

    def text(self) -> str:
        text = self._excerpt.text()
        return omissions.before(text, omissions.UNFETCHED) + text if self._is_cut else text

    def _without_repeats(self, chunk: bytes, last_at: float) -> bytes:
        *lines, rest = (self._unfinished + chunk).split(b"\n")
        self._unfinished = rest[:40]  # only the timestamp of a repeated line is needed
        for place, line in enumerate([*lines, rest] if len(rest) >= 40 else lines):
            at = _time_of(line) or 0
            if at > last_at or (at == last_at and not self._repeats):
                self._last_at = None
                note = "" if self._overlaps else omissions.before(line[:40].decode(errors="replace"), omissions.ROTATED)
                return note.encode() + b"\n".join([*lines[place:], rest])
            if place < len(lines):
                self._overlaps, self._repeats = True, self._repeats - (at == last_at)
        return b""


def _time_of(line: bytes) -> float | None:
    return tails.time_of(line[:40].decode(errors="replace"))
