"""Picks the one mark that matters among those of a round."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.logs.marks import Mark
from diagnosis.logs.phrases import Role, Weight

_SIGNALS = {
    "sighup": 1, "sigint": 2, "sigill": 4, "sigabrt": 6, "sigbus": 7, "sigfpe": 8, "sigkill": 9, "sigsegv": 11,
    "sigterm": 15,
}  # fmt: skip
_DEATHS: dict[int, tuple[Role, Category, Weight]] = {
    1: ("stopped", "terminated", "vague"),
    2: ("stopped", "terminated", "vague"),
    4: ("cause", "native_crash", "sure"),
    6: ("cause", "native_crash", "vague"),  # also how NCCL's watchdog ends a victim
    7: ("cause", "shared_memory", "doubtful"),
    8: ("cause", "native_crash", "sure"),
    9: ("cause", "killed", "sure"),
    11: ("cause", "native_crash", "sure"),
    15: ("stopped", "terminated", "vague"),
}


def choose(marks: Sequence[Mark]) -> Mark | None:
    marks = _until_stopped(marks)
    marks = sorted(_with_deaths(marks), key=lambda mark: mark.secondary)
    firm = [mark for mark in marks if not mark.passing and mark.weight != "vague"]
    return _cause(firm) or _first(firm, "victim") or _weaker(marks)


def signal(mark: Mark) -> int:
    """The signal that an exit reports: by name, by number, negated, or as a shell or ssh passes it on."""
    status = mark.values.get("status", "0")
    if status.startswith("sig"):
        return _SIGNALS.get(status, 0)
    code = int(status)
    if code < 0 or "signal" in mark.phrase:
        return abs(code)
    return 256 - code if code > 240 and code != 255 else max(code - 128, 0)


def _until_stopped(marks: Sequence[Mark]) -> Sequence[Mark]:
    """What follows a request to stop is teardown, unless the launcher made it because a process had died."""
    cleaning = False
    for place, mark in enumerate(marks):
        cleaning |= mark.role == "cleanup"
        if mark.role == "stopped" and mark.weight == "sure" and (not cleaning or "death" in mark.phrase):
            return marks[: place + 1]
    return marks


def _with_deaths(marks: Sequence[Mark]) -> list[Mark]:
    """Reads exits as the deaths that they report, placed before the launcher's cleanup, which they set off."""
    cleaned = {mark.values.get("pid") for mark in marks if mark.role == "cleanup"} - {None}
    before: list[Mark] = []
    after: list[Mark] = []
    for mark in marks:
        death = _DEATHS.get(signal(mark)) if mark.role == "exit" else None
        if death and (mark.values.get("pid") in cleaned or (mark.secondary and death[1] == "killed")):
            continue
        if death:
            role, category, weight = death
            before.append(replace(mark, role=role, category=category, weight=weight))
        else:
            (after if after or mark.role == "cleanup" else before).append(mark)
    return before + after


def _cause(firm: Sequence[Mark]) -> Mark | None:
    causes: list[Mark] = []
    lost: set[tuple[str, ...]] = set()  # the speakers that have already failed as victims
    timed_out = False
    for mark in firm:
        if mark.role == "victim":
            lost.add(mark.line.speaker)
            timed_out |= mark.category == "collective_timeout"
        elif mark.role == "cause":
            again = mark.line.speaker in lost and "status" not in mark.values
            # A process dies once, and aborting its collectives often crashes it.
            if mark.category == "native_crash" and timed_out:
                continue
            if again and mark.category in ("user_error", "native_crash") and any(mark.line.speaker):
                continue
            unsure = (again and not mark.phrase) or (timed_out and mark.category == "killed")
            causes.append(replace(mark, weight="doubtful") if unsure else mark)
    if not causes:
        return None
    first = causes[0]
    if first.weight == "doubtful":
        sure = (c for c in causes if c.weight == "sure" and c.phrase and c.category not in ("native_crash", "killed"))
        return next(sure, first)
    # A kernel's complaint comes first, but the exception is what people know.
    return next((c for c in causes if c.raised and c.category == first.category and c.phrase == first.phrase), first)


def _first(marks: Sequence[Mark], role: Role) -> Mark | None:
    same = [mark for mark in marks if mark.role == role]
    return min(same, key=lambda mark: (mark.weight != "sure", mark.passing), default=None)


def _weaker(marks: Sequence[Mark]) -> Mark | None:
    """With no firm cause or victim, the best of the rest."""
    stopped = _first(marks, "stopped")
    causes = [mark for mark in marks if mark.role == "cause" and not (stopped and (mark.passing or not mark.raised))]
    if causes:
        return replace(min(causes, key=_vagueness), weight="doubtful")
    victim = _first(marks, "victim")
    ended = _first(marks, "exit")
    if victim and (ended or not stopped):
        return replace(victim, weight="doubtful")
    if ended and not (stopped and stopped.line.number < ended.line.number):
        return replace(ended, role="cause", weight="doubtful")
    bystander = _first(marks, "bystander")
    if bystander and not (stopped and bystander.weight == "vague"):
        return bystander
    return stopped or _waiting(marks) or _declared(marks)


def _vagueness(mark: Mark) -> tuple[bool, ...]:
    aborted = mark.category == "native_crash" and not mark.phrase.startswith(("^what", "check"))
    return mark.category == "unknown", mark.passing and not mark.phrase, aborted, mark.weight == "vague"


def _waiting(marks: Sequence[Mark]) -> Mark | None:
    waits = [mark for mark in marks if mark.role == "waiting"]
    if len(waits) < 2 and not (waits and waits[0].phrase.startswith("ssh")):
        return None
    return replace(max(reversed(waits), key=lambda mark: not mark.phrase.startswith("^")), role="bystander")


def _declared(marks: Sequence[Mark]) -> Mark | None:
    declared = [mark for mark in marks if mark.role == "declare"]
    if not declared:
        return None
    return replace(max(declared, key=lambda mark: len(mark.values)), role="cause", weight="doubtful")
