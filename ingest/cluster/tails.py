"""The end of a log, in bounded memory."""

from collections import deque

from diagnosis.masking import mask
from diagnosis.times import seconds

LINES = 2000
BYTES_A_LINE = 256  # on average: a tail of longer lines has fewer
LONGEST_LINE = 16_384
_KEPT_FOR_MASKING = 4 * LONGEST_LINE
# The kubelet sends these with status 200, and with no timestamp.
_COMPLAINTS = ("unable to retrieve container logs", "failed to try resolving symlinks", "failed to open log file")


class Tail:
    def __init__(self, lines: int = LINES) -> None:
        self._most = lines
        self._lines: deque[bytes] = deque()
        self._size = 0
        self._open = b""

    def add(self, chunk: bytes) -> None:
        *whole, rest = (self._open + chunk).split(b"\n")
        for line in map(_shortened, whole):
            self._lines.append(line)
            self._size += len(line)
        if len(rest) > 2 * _KEPT_FOR_MASKING:  # a progress bar never ends its line
            rest = rest[:_KEPT_FOR_MASKING] + rest[-_KEPT_FOR_MASKING:]
        self._open = rest
        while len(self._lines) > self._most or (self._size > self._most * BYTES_A_LINE and len(self._lines) > 1):
            self._size -= len(self._lines.popleft())

    def text(self) -> str:
        return b"\n".join([*self._lines, _shortened(self._open)]).decode(errors="replace")

    @property
    def complaint(self) -> str:
        """What the kubelet said instead of serving the log."""
        text = self.text().strip() if len(self._lines) <= 1 else ""
        return text[:300] if text.startswith(_COMPLAINTS) else ""


def time_of(line: str) -> float | None:
    return seconds(line[:40].partition(" ")[0].rstrip())


def first_time(text: str) -> float | None:
    return time_of(text[:40].partition("\n")[0])


def last_time(text: str) -> float | None:
    return time_of(text.rstrip("\n").rpartition("\n")[2])


def _shortened(line: bytes) -> bytes:
    if len(line) <= LONGEST_LINE:
        return line
    # Masked first: half a secret can no longer be recognised.
    line = mask(line.decode(errors="replace")).encode()
    half = LONGEST_LINE // 2
    return line if len(line) <= LONGEST_LINE else line[:half] + b" [...] " + line[-half:]
