"""The lines that we write into a log where a part of it is left out."""

import re
from collections.abc import Sequence

from diagnosis.logs.lines import split_stamp
from diagnosis.logs.summary import LostStart

PREFIX = "[firstfault] "
UNFETCHED = f"{PREFIX}The lines before this one were not fetched."
ROTATED = f"{PREFIX}The kubelet had rotated away the lines before this one."
UNKNOWN_GAP = f"{PREFIX}Some lines are left out here."
_NUMBERED = re.compile(rf"{re.escape(PREFIX)}[\d,]+ lines? left out\. The next is line ([\d,]{{1,15}})\.$")


def left_out(count: int, next_number: int | None = None) -> str:
    """The note for omitted lines. With `next_number`, the lines after it can be found in the original file."""
    numbered = f" The next is line {next_number:,}." if next_number else ""
    return f"{PREFIX}{count:,} line{'s' * (count != 1)} left out.{numbered}"


def before(text: str, note: str) -> str:
    """Formats the note as a line to put in front of the text, with the text's first timestamp."""
    start = text[:40].partition("\n")[0]
    stamp = start.partition(" ")[0].rstrip() + " " if split_stamp(start)[0] is not None else ""
    return f"{stamp}{note}\n"


def split_start(text: str) -> tuple[str, str]:
    """The note that the text opens with, if any, and the rest."""
    first, _, rest = text.partition("\n")
    note = split_stamp(first[:200])[1]
    return (note, rest) if note in (UNFETCHED, ROTATED) else ("", text)


def lost_start(text: str) -> tuple[int, LostStart]:
    """The line number of the last note that earlier lines were never read, and the reason. (0, "") if there is none."""
    unfetched, rotated = text.rfind(UNFETCHED), text.rfind(ROTATED)
    if unfetched == rotated:
        return 0, ""
    return text.count("\n", 0, max(unfetched, rotated)) + 1, "unfetched" if unfetched > rotated else "rotated"


def file_numbers(lines: Sequence[str]) -> list[int]:
    """The original line number of each line of an excerpt. A note gets that of the first line that it replaces."""
    numbers, number = [], 1
    for line in lines:
        numbers.append(number)
        found = _NUMBERED.search(line) if PREFIX in line else None
        number = int(found[1].replace(",", "")) if found else number + 1
    return numbers
