"""Joins a newly fetched text to what was stored of the same log, so that no error is lost by fetching again."""

from collections.abc import Sequence
from operator import eq

from diagnosis.excerpts.batch import AROUND_LINES
from diagnosis.logs import omissions
from diagnosis.logs.summary import FailedAttempt
from diagnosis.masking import mask
from ingest.cluster.tails import first_time, time_of

FIRST, LATEST = 4, 28  # how many of the first and the latest errors are kept
MOST_CHARACTERS = 2_000_000
COMPARED = 40_000  # characters at the start of the new text


def joined(earlier: str, new: str, errors: Sequence[FailedAttempt]) -> str:
    """Prepends the older lines of `earlier` to `new`. If there is a gap, only those around `errors` are kept."""
    older, meets = _older(earlier, new)
    if not older:
        return new
    note, body = omissions.split_start(new)
    if not meets and not note:  # the whole log was asked for, and the older lines were not in it
        new = omissions.before(new, omissions.ROTATED) + new
    if meets and len(earlier) <= MOST_CHARACTERS:
        return "".join(line + "\n" for line in older) + body
    return _surroundings(older, errors) + new


def errors_before(earlier: str, new: str, errors: Sequence[FailedAttempt]) -> str:
    """Prepends to `new` only those older lines of `earlier` that surround `errors`."""
    return _surroundings(_older(earlier, new)[0], errors) + new


def _older(earlier: str, new: str) -> tuple[list[str], bool]:
    """The lines of `earlier` that come before `new`, and whether `new` follows them without a gap."""
    begins, lines = first_time(new), earlier.removesuffix("\n").split("\n")
    older = lines[: _count_older(lines, new, begins)] if begins else []
    return older if any(omissions.PREFIX not in line for line in older) else [], len(older) < len(lines)


def _count_older(lines: list[str], new: str, begins: float) -> int:
    """How many of `lines` come before `new`. Many lines may share a timestamp, so their text is compared too."""
    start = mask(omissions.split_start(new[:COMPARED])[1]).split("\n")[:-1]
    for count, line in enumerate(lines):
        if start[:1] == [line] and all(map(eq, lines[count : count + len(start)], start)):
            return count
    repeated = set(start)
    for count, line in enumerate(lines):
        at = time_of(line) or 0
        if at > begins or (at == begins and line in repeated and omissions.PREFIX not in line):
            return count
    return len(lines)


def _surroundings(lines: list[str], errors: Sequence[FailedAttempt]) -> str:
    if len(errors) > FIRST + LATEST:
        errors = [*errors[:FIRST], *errors[-LATEST:]]
    centres = (error.logged_error.line - 1 for error in errors)
    near = {n for centre in centres for n in range(max(centre - AROUND_LINES, 0), centre + 2 * AROUND_LINES)}
    kept, size, expected = [], 0, 0
    for number in sorted(near & set(range(len(lines)))):
        line = lines[number] + "\n"
        if (size := size + len(line)) > MOST_CHARACTERS:
            break
        is_after_a_gap = number > expected and omissions.PREFIX not in line
        kept.append(omissions.before(line, omissions.UNKNOWN_GAP) + line if is_after_a_gap else line)
        expected = number + 1
    return "".join(kept)
