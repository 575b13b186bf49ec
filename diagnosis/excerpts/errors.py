"""Keeps the first and the latest occurrence of each error in each process, with the lines around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from diagnosis.excerpts.batch import Batch, Window
from diagnosis.logs.lines import read_line, strip_colour
from diagnosis.logs.prefilter import worth_reading
from diagnosis.logs.tracebacks import TracebackReader

MOST_BYTES = 1_000_000
MOST_ERRORS = 4000

# Enough to tell processes apart. An exit that torchrun reports has a process id, so each of its attempts is kept.
_PROCESS = re.compile(rb"\[[a-z_]*[\d,]{1,15}\]|pid[=:] ?\d+")
_PROCESS_WITHIN = 200  # bytes


@dataclass
class _Error:
    line: bytes
    shape: bytes
    first: Window
    latest: Window

    @cached_property
    def drop_order(self) -> int:
        """Errors with a higher number are dropped first. Causes go last, after tracebacks and launchers' reports."""
        reader = TracebackReader()
        for line in read_line(1, strip_colour(self.line.decode(errors="replace"))):
            reader.read(line)
        if not reader.matches:
            return 2 if reader.taken else 4
        found = reader.matches[0]
        if found.role == "cause" and not found.non_fatal:
            return 0 if found.is_known else 1
        return {"exit": 2, "declare": 2, "stopped": 2, "victim": 3}.get(found.role, 4)


class Errors:
    def __init__(self) -> None:
        self._errors: dict[tuple[bytes, ...], _Error] = {}  # by shape and process, oldest first
        self._added = 0

    def add(self, batch: Batch) -> None:
        wanted = worth_reading(batch.distinct)
        places: dict[tuple[bytes, ...], list[int]] = {}
        for index in [index for index, shape in enumerate(batch.shapes) if shape in wanted] if wanted else ():
            key = (batch.shapes[index], *_PROCESS.findall(batch.lines[index], 0, _PROCESS_WITHIN))
            places.setdefault(key, [index, index])[1] = index
        size = 0
        for key, (first, latest) in places.items():
            window = batch.around(latest)
            if key not in self._errors:
                earliest = batch.around(first) if first < latest else window
                self._errors[key] = _Error(batch.lines[first], key[0], earliest, window)
            self._errors[key].latest = window
            size += window.size
        self._added += min(size, MOST_BYTES // 2)  # windows overlap, and share their lines
        if self._added >= MOST_BYTES or len(self._errors) > 2 * MOST_ERRORS:
            self.lines()

    def lines(self) -> dict[int, bytes]:
        """The kept lines, by number. Errors that no longer fit are forgotten."""
        self._added = 0
        kept, fitting = self._fill(list(self._errors))
        if len(fitting) < len(self._errors):
            kept, fitting = self._fill(self._by_importance())
            self._errors = {key: error for key, error in self._errors.items() if key in fitting}
        return kept

    def _fill(self, keys: list[tuple[bytes, ...]]) -> tuple[dict[int, bytes], set[tuple[bytes, ...]]]:
        kept: dict[int, bytes] = {}
        size = 0
        for count, key in enumerate(keys):
            if size > MOST_BYTES or count == MOST_ERRORS:
                return kept, set(keys[:count])
            for first, lines, _ in (self._errors[key].first, self._errors[key].latest):
                new = {number: line for number, line in enumerate(lines, first) if number not in kept}
                size += sum(map(len, new.values()))
                kept |= new
        return kept, set(keys)

    def _by_importance(self) -> list[tuple[bytes, ...]]:
        """Orders the errors to keep: each wording once before any repeats, and among equals the earliest and the
        latest.
        """
        firsts: dict[bytes, _Error] = {}
        for error in self._errors.values():
            firsts.setdefault(error.shape, error)

        def importance(key: tuple[bytes, ...]) -> tuple[bool, int]:
            first = firsts[key[0]]
            return self._errors[key] is not first or first.drop_order == 4, first.drop_order

        classes: dict[tuple[bool, int], list[tuple[bytes, ...]]] = {}
        for key in self._errors:
            classes.setdefault(importance(key), []).append(key)
        return [key for _, keys in sorted(classes.items()) for key in _from_both_ends(keys)]


def _from_both_ends(keys: list[tuple[bytes, ...]]) -> Iterator[tuple[bytes, ...]]:
    for place in range(len(keys)):
        yield keys[-(place // 2) - 1] if place % 2 else keys[place // 2]
