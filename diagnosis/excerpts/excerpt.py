"""A log's start, its errors, a sample of its steps and its end, with a note wherever lines are left out."""

import re
from bisect import bisect_right
from itertools import accumulate

from diagnosis.excerpts.batch import AROUND_LINES, Batch
from diagnosis.excerpts.errors import Errors
from diagnosis.excerpts.steps import Steps
from diagnosis.logs import omissions
from diagnosis.masking import mask

TAIL_LINES, TAIL_BYTES = 2000, 512_000
LONGEST_LINE = 16_384
_KEPT_FOR_MASKING = 4 * LONGEST_LINE
_BATCH_BYTES = 256_000
# Masking recognises these lines only together with the line before, so they are never kept alone.
_SECOND_HALF_OF_A_SECRET = re.compile(rb'\bvalue(?:"?:|>)|password ')


class Excerpt:
    def __init__(self, *, numbered: bool = False) -> None:
        """With `numbered`, each note of omitted lines gives the next line's number: see `omissions.file_numbers`."""
        self._numbered = numbered
        self._open = b""  # a line that has not ended
        self._tail: list[bytes] = []
        self._bytes_since_trim = 0
        self._passed = 0  # how many lines have left the tail
        self._before: list[bytes] = []  # the last of those
        self._start: list[bytes] = []
        self._errors, self._steps = Errors(), Steps()

    @property
    def line_count(self) -> int:
        """How many lines were added, including those that were dropped."""
        return self._passed + len(self._tail) + bool(self._open)

    @property
    def whole_lines_at_the_end(self) -> list[bytes]:
        return self._tail

    def add(self, chunk: bytes) -> None:
        *whole, rest = (self._open + chunk).split(b"\n")
        self._tail += map(_shortened, whole) if max(map(len, whole), default=0) > LONGEST_LINE else whole
        if len(rest) > 2 * _KEPT_FOR_MASKING:  # a progress bar never ends its line
            rest = rest[:_KEPT_FOR_MASKING] + rest[-_KEPT_FOR_MASKING:]
        self._open = rest
        self._bytes_since_trim += len(chunk)
        if self._bytes_since_trim > _BATCH_BYTES:
            self._trim_tail()

    def drop_unfinished_line(self) -> None:
        self._open = b""

    def text(self) -> str:
        """The excerpt so far. More may be added afterwards."""
        self._trim_tail()
        end = b"\n".join([*self._tail, _shortened(self._open)])
        if not self._passed:
            return end.decode(errors="replace")
        kept = dict(enumerate(self._start)) | self._steps.lines() | self._errors.lines()
        numbered = sorted((number, line) for number, line in kept.items() if number < self._passed)
        pieces, expected = [], 0
        for number, line in [*numbered, (self._passed, end)]:
            text = line.decode(errors="replace")
            if number > expected:
                if number < self._passed and _SECOND_HALF_OF_A_SECRET.search(line):
                    continue
                note = omissions.left_out(number - expected, number + 1 if self._numbered else None)
                text = omissions.before(text, note) + text
            pieces.append(text)
            expected = number + 1
        return "\n".join(pieces)

    def _trim_tail(self) -> None:
        self._bytes_since_trim = 0
        sizes = list(accumulate(map(len, reversed(self._tail[-TAIL_LINES:]))))
        leaving = len(self._tail) - max(bisect_right(sizes, TAIL_BYTES), 1)
        if leaving <= 0:
            return
        lines, self._tail = self._tail[:leaving], self._tail[leaving:]
        batch = Batch(self._passed, lines, self._before, self._tail[:AROUND_LINES])
        if not self._passed:
            self._start = batch.around(0).lines
        self._errors.add(batch)
        self._steps.add(batch)
        self._passed += leaving
        self._before = (self._before + lines[-AROUND_LINES:])[-AROUND_LINES:]


def _shortened(line: bytes) -> bytes:
    if len(line) <= LONGEST_LINE:
        return line
    # Masked first: half a secret can no longer be recognised.
    line = mask(line.decode(errors="replace")).encode()
    half = LONGEST_LINE // 2
    return line if len(line) <= LONGEST_LINE else line[:half] + b" [...] " + line[-half:]
