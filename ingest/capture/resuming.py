"""The text of a followed log, joined across reconnections."""

import time

from diagnosis.excerpts.excerpt import Excerpt
from diagnosis.logs import omissions
from ingest.cluster import tails

BACKLOG_SECONDS = 5  # a line that arrives or is stamped this soon after we connected may have been printed before


class FollowedLog:
    """Each new connection asks for the lines since the last timestamp, so none is lost while disconnected."""

    def __init__(self) -> None:
        self._excerpt, self._splits = Excerpt(), tails.LineSplits()
        self._is_cut = False
        self.has_first_tail = False  # whether we know that all of it has arrived. The kubelet does not mark its end
        self._backlog_until = 0.0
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
            self._excerpt, self._splits = Excerpt(), tails.LineSplits()
            self.has_first_tail = False
            self.connected()
            return {"tailLines": tails.LINES}
        return {"sinceTime": tails.since_time(self._last_at)}

    def connected(self) -> None:
        """Call it once the server has answered. That may take long, and the tail includes what is printed meanwhile."""
        if self._last_at is None:
            self._backlog_until = time.time() + BACKLOG_SECONDS

    def add(self, chunk: bytes) -> None:
        before = self._entries
        new = chunk if self._last_at is None else self._without_repeats(chunk, self._last_at)
        self._excerpt.add(new)
        self._splits.add(new)
        if before < tails.LINES <= self._entries:
            self._is_cut |= self._is_tail_full()
        if not self.has_first_tail:
            self.has_first_tail = self._entries >= tails.LINES or not self._is_backlog(self.last_stamp)

    @property
    def last_stamp(self) -> float | None:
        """The timestamp of the last whole line."""
        lines = self._excerpt.whole_lines_at_the_end
        return _time_of(lines[-1]) if lines else None

    @property
    def _entries(self) -> int:
        """The lines so far, as the kubelet counts them."""
        return self._excerpt.line_count + self._splits.count

    def _is_tail_full(self) -> bool:
        """Whether a whole tail of lines had been printed when we connected, so that older ones were left out."""
        lines, beyond = self._excerpt.whole_lines_at_the_end, self._entries - tails.LINES
        return self._is_backlog(_time_of(lines[max(len(lines) - beyond - 1, 0)]) if lines else None)

    def _is_backlog(self, printed_at: float | None) -> bool:
        """Whether a line that has just arrived may have been printed before we connected.

        It may arrive late, and the node's clock may be ahead of ours, so either sign is enough.
        """
        return min(time.time(), printed_at or 0) < self._backlog_until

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
