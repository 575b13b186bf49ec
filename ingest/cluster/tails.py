"""Parses what the kubelet serves as a log: timestamped lines, or an error message."""

from diagnosis.excerpts.excerpt import TAIL_LINES
from diagnosis.times import moment, seconds

LINES = TAIL_LINES
DEEP_LINES = 500_000  # more than fit in the 10 MiB at which a kubelet rotates a log by default
_ENTRY_BYTES = 8192  # CRI-O splits a line at this size, and containerd at twice as much
# The kubelet sends these with status 200, and with no timestamp.
_KUBELET_ERRORS = (
    b"unable to retrieve container logs",
    b"failed to try resolving symlinks",
    b"failed to open log file",
)


class LineSplits:
    """Counts the places at which the container runtime may have split long lines, such as a progress bar's.

    The kubelet counts each part towards `tailLines` and then joins them, so a full tail may have fewer lines.
    """

    def __init__(self) -> None:
        self.count = 0
        self._unfinished = 0  # bytes since the last line end or split

    def add(self, chunk: bytes) -> None:
        start = -self._unfinished
        while start + _ENTRY_BYTES < len(chunk):
            line_end = chunk.rfind(b"\n", max(start, 0), start + _ENTRY_BYTES + 1)
            self.count += line_end < 0
            start = start + _ENTRY_BYTES if line_end < 0 else line_end + 1
        self._unfinished = len(chunk) - (chunk.rfind(b"\n", max(start, 0)) + 1 or start)


def kubelet_error(start: bytes) -> str:
    """The kubelet's error message, if the response is one instead of a log."""
    return start.strip()[:300].decode(errors="replace") if start.startswith(_KUBELET_ERRORS) else ""


def since_time(at: float) -> str:
    """The API takes whole seconds, so the answer repeats some lines."""
    return f"{moment(int(at)):%Y-%m-%dT%H:%M:%SZ}"


def time_of(line: str) -> float | None:
    return seconds(line[:40].partition(" ")[0].rstrip())


def first_time(text: str) -> float | None:
    return time_of(text[:40].partition("\n")[0])


def last_time(text: str) -> float | None:
    end = len(text.rstrip("\n"))
    start = text.rfind("\n", 0, end) + 1
    return time_of(text[start : min(start + 40, end)])
