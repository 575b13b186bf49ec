"""Keeps the errors that lie further back in a log than its tail reaches."""

from collections.abc import Sequence

from diagnosis.logs.summary import Round, Summary
from ingest.cluster.tails import BYTES_A_LINE, LINES, LONGEST_LINE, first_time, time_of

BEFORE, AFTER = 150, 250  # lines around an error: its traceback, and what the launcher then did
FIRST, LATEST = 4, 28  # errors
MOST_CHARACTERS = 2_000_000


def joined(earlier: str, errors: Sequence[Round], tail: str) -> str:
    """`tail`, after those lines of `earlier` that surround its `errors` and are older than the tail."""
    lines = earlier.split("\n")
    begins = first_time(tail)
    if begins is None:
        return tail
    if len(errors) > FIRST + LATEST:
        errors = [*errors[:FIRST], *errors[-LATEST:]]
    near = {n for error in errors for n in range(max(error.clue.line - BEFORE, 0), error.clue.line + AFTER)}
    kept, size, in_tail = [], 0, set(tail.split("\n"))
    for line in (lines[n] for n in sorted(near) if n < len(lines)):
        at, size = time_of(line) or 0, size + len(line)
        if at > begins or (at == begins and line in in_tail) or size > MOST_CHARACTERS:
            break
        if line:
            kept.append(line + "\n")
    return "".join(kept) + tail


def is_cut(text: str) -> bool:
    """Whether a longer tail may hold more."""
    return text.count("\n") >= LINES or len(text.encode()) > LINES * BYTES_A_LINE - LONGEST_LINE


def shows_an_error(summary: Summary) -> bool:
    """A failure of its own, or a peer's."""
    return any(each.clue.role in ("cause", "victim") and each.clue.category != "unknown" for each in summary.rounds)
