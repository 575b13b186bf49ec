"""Divides a log's marks among the lives of its training processes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from diagnosis.logs.marks import Mark
from diagnosis.logs.survival import Activity


class Life(NamedTuple):
    marks: Sequence[Mark]
    end: int  # the line at which its processes were gone
    restarted: bool


def lives(marks: Sequence[Mark], activity: Activity, last_line: int) -> Iterator[Life]:
    """torchrun reports one failed worker for each life, and by default says nothing of starting the next."""
    exits = [place for place, mark in enumerate(marks) if _ends_a_life(mark)]
    start = 0
    for place, following in zip(exits, [*exits[1:], len(marks)], strict=False):
        ended, after = marks[place], marks[place + 1 : following]
        own = _epilogue(ended, after)
        restarted = following < len(marks) or _went_on(marks[start:place], ended, after, own, activity, last_line)
        cut = place + 1 + own if restarted else following
        yield Life(marks[start:cut], ended.line.number, restarted)
        start = cut
    if start < len(marks):
        yield Life(marks[start:], last_line + 1, restarted=False)


def _ends_a_life(mark: Mark) -> bool:
    # Where a log gathers several pods, each has a torchrun of its own that reports the same life.
    return mark.phrase.startswith("failed (exitcode") and not any(mark.line.speaker)


def _epilogue(ended: Mark, after: Sequence[Mark]) -> int:
    """How many of the marks after an exit still describe it: the agent's copy of the traceback, and its summary."""
    count = 0
    summary = False
    for mark in after:
        summary = mark.role == "declare" or (summary and not mark.line.rank and mark.role != "cleanup")
        copy = mark.raised and ended.line.source and mark.line.source == ended.line.source
        if not (summary or copy or mark.role in ("restart", "bystander")):
            break
        count += 1
    return count


def _went_on(
    before: Sequence[Mark], ended: Mark, after: Sequence[Mark], own: int, activity: Activity, last_line: int
) -> bool:
    if any(mark.role == "restart" for mark in after):
        return True
    declared = [mark.line.number for mark in after if mark.role == "declare"]
    if declared:  # it gave up, so only a script around it can have tried again
        return activity.steps(declared[-1], last_line + 1) > 5
    if activity.steps(ended.line.number, last_line + 1):
        return True
    explained = any(mark.role in ("cause", "victim") for mark in before)
    return explained and any(m.role in ("cause", "victim", "cleanup") and m.weight != "vague" for m in after[own:])
