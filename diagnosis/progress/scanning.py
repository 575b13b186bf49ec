"""Turns the text of a log into readings, in time linear in its length.

Without its digits, a log has few distinct lines, or shapes. One line of each shape is read to classify them all. A long
log has far more routine lines than a series can keep, so those are sampled.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Literal

from diagnosis import site
from diagnosis.logs.lines import split_stamp, strip_colour
from diagnosis.logs.prefilter import shape_of
from diagnosis.progress import bars, lines
from diagnosis.progress.readings import ROUTINE, Reading, Role
from diagnosis.site import Site
from diagnosis.times import seconds

FEWEST_READ, ONE_IN = 240, 100  # read this many routine lines, or one in ONE_IN if that is more
TOGETHER = 4  # lines that are read in a row, since a step and its loss may be on two
AT_EACH_END = 40
# A running job is read piece by piece for weeks, and its series keeps few lines of each piece.
FEWEST_OF_A_PIECE, AT_EACH_END_OF_A_PIECE = 20, 12
FRAMES_READ = 40  # of one line
MOST_SHAPES = 2000  # shapes to classify. Any more, as in a log full of generated text, count as routine

Kind = Literal["routine", "nan", "event"]
_FRAME_END = re.compile("[\r\b]+")
_DIGITS_AS_ONES = str.maketrans("0123456789", "1" * 10)
_NAN = re.compile(rb"loss\W{1,12}(?:nan|inf)|norm\W{1,12}nan")
_OWN_TIME = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)[ T](\d\d:\d\d:\d\d)(?:[.,](\d{1,6}))?")


class ProgressLog:
    """The text of a log, or of one piece of it, as it is searched for progress."""

    def __init__(self, text: str) -> None:
        self.size = len(text)
        self._text = strip_colour(text.replace("\x1b[A", bars.NESTED)).rstrip("\n")
        self.lines = self._text.split("\n")
        self.first_at = next(filter(None, map(_stamp, self.lines[:100])), None)
        self.last_at = next(filter(None, map(_stamp, reversed(self.lines[-100:]))), None)

    def readings(self, since: float | None = None) -> list[Reading]:
        """The readings of the lines stamped `since` or later."""
        limits = (FEWEST_READ, AT_EACH_END) if since is None else (FEWEST_OF_A_PIECE, AT_EACH_END_OF_A_PIECE)
        found = [reading for index in self._chosen(self._index_at(since), *limits) for reading in self._read(index)]
        for reading in found if since is not None else ():
            reading.is_old = (reading.logged_at or 0) <= (since or 0)
        return found

    def may_show_steps(self, since: float | None) -> bool:
        """A quick test of the lines stamped `since` or later, which skips the thousands of victims of one failure."""
        start = self._index_at(since)
        one_of_each = dict(zip(self._shapes[start:], self.lines[start:], strict=True))
        worth = (one_of_each[shape] for shape in lines.worth_reading(one_of_each))
        return any(_FRAME_END.search(line) or _roles(line) & {"step", "loss"} for line in worth)

    def checkpoints(self) -> list[Reading]:
        """The checkpoint lines that name their step. The others are useless in a log that shows no steps."""
        if b"checkpoint" not in self._shape:
            return []
        named = [index for index, shape in enumerate(self._shapes) if b"checkpoint" in shape]
        found = (reading for index in named[-FEWEST_READ:] for reading in self._read(index))
        return [each for each in found if each.role in ("saving_unconfirmed", "saved") and each.step is not None]

    @cached_property
    def _shape(self) -> bytes:
        return shape_of(self._text)

    @cached_property
    def _shapes(self) -> list[bytes]:
        return self._shape.split(b"\n")

    def _index_at(self, since: float | None) -> int:
        if since is None:
            return 0
        # Where a line has no stamp, the search errs towards reading more.
        return bisect_left(self.lines, since, key=lambda line: _stamp(line) or since)

    def _chosen(self, start: int, fewest: int, at_each_end: int) -> list[int]:
        kinds = self._kinds(start, fewest)
        indexes = list(kinds)
        stride = TOGETHER * min(len(indexes) // fewest, ONE_IN)
        if stride <= TOGETHER:
            return indexes
        places = {*range(at_each_end), *range(len(indexes) - at_each_end, len(indexes))}
        places.update(place + n for place in range(0, len(indexes), stride) for n in range(TOGETHER))
        before = "routine"
        for place, kind in enumerate(kinds.values()):
            if kind == "event" or kind != before:
                places.update(range(place - TOGETHER, place + TOGETHER))
            before = kind
        return [indexes[place] for place in sorted(places) if 0 <= place < len(indexes)]

    def _kinds(self, start: int, fewest: int) -> dict[int, Kind]:
        """The kind of each line that concerns progress, by index."""
        shapes = self._shapes[start:]
        latest = dict(zip(shapes, range(start, len(self.lines)), strict=True))
        wanted = lines.worth_reading(latest)
        worth = {shape: index for shape, index in latest.items() if shape in wanted}
        if len(shapes) <= fewest:
            return {index: "routine" for index, shape in enumerate(shapes, start) if shape in worth}
        known: dict[bytes, Kind | None] = dict.fromkeys(worth, "routine")
        for shape in sorted(worth, key=lambda shape: b"checkpoint" not in shape)[:MOST_SHAPES]:
            known[shape] = kind_of(self.lines[worth[shape]], shape)
        return {index: kind for index, shape in enumerate(shapes, start) if (kind := known.get(shape))}

    def _read(self, index: int) -> list[Reading]:
        at, text = split_stamp(self.lines[index])
        frames = [(offset, reading) for offset, frame in _frames(text) for reading in _read_frame(frame)]
        own = _own_time(text) if self.first_at is None else None
        for _, reading in frames:
            reading.logged_at, reading.at = at, at or own
        if at is not None:
            bars.date(frames, at)
        return [reading for _, reading in frames]


def kind_of(line: str, shape: bytes) -> Kind | None:
    """None if the line says nothing of progress."""
    last_frame = _FRAME_END.split(line.rstrip("\r"))[-1]
    roles = _roles(last_frame)
    if roles - ROUTINE:
        return "event"
    if roles and _NAN.search(shape):
        return "nan"
    return "routine" if roles or b"\r" in shape else None


def _roles(frame: str) -> frozenset[Role]:
    """The roles in a frame. Digits become 1 first, so that all ranks' copies of a line share a cache entry."""
    text = split_stamp(frame)[1][: 2 * lines.LONGEST]
    return _roles_of(text.translate(_DIGITS_AS_ONES), site.current())


@lru_cache(maxsize=2048)
def _roles_of(text: str, current: Site) -> frozenset[Role]:
    return frozenset(reading.role for reading in _read_frame(text))


def _frames(text: str) -> list[tuple[int, str]]:
    """The texts that a bar drew over each other, each with the number of bytes before it."""
    if "\r" not in text and "\b" not in text:
        return [(0, text)]
    frames, offset = [], 0
    for frame in _FRAME_END.split(text):
        if frame.strip():
            frames.append((offset, frame))
        offset += len(frame.encode(errors="replace")) + 1
    if len(frames) <= FRAMES_READ:
        return frames
    return frames[:TOGETHER] + frames[TOGETHER : -TOGETHER : len(frames) // FRAMES_READ] + frames[-TOGETHER:]


_AFTER_A_BAR = re.compile(r"(?:/s|s/it)(?:, [^\]]{0,400})?\](?=[^\x01])")


def _read_frame(frame: str) -> Iterator[Reading]:
    """Reads a bar and any text after it separately, since the next output lands on the bar's line."""
    end = _AFTER_A_BAR.search(frame, 0, lines.LONGEST) if "|" in frame else None
    for part in (frame[: end.end()], frame[end.end() :]) if end else (frame,):
        if reading := lines.read(part):
            yield reading


def _stamp(line: str) -> float | None:
    return split_stamp(line[:40])[0]


def _own_time(text: str) -> float | None:
    """The time that the program's logger wrote. Its time zone is unknown, so it is only good for the pace."""
    found = _OWN_TIME.search(text, 0, 120)
    return seconds(f"{found[1]}-{found[2]}-{found[3]}T{found[4]}.{found[5] or 0}") if found else None
