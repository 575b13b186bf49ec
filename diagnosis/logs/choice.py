"""Picks the one mark that matters among those of a round."""

from collections.abc import Iterator, Sequence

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
_TO_THE_LAUNCHER = ("death signal", "got signal")
_PHYSICAL = ("gpu_oom", "host_oom", "shared_memory", "disk_full", "gpu_hardware", "volume")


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


def signal_name(mark: Mark) -> str:
    return next((name.upper() for name, number in _SIGNALS.items() if number == signal(mark)), "")


def _until_stopped(marks: Sequence[Mark]) -> list[Mark]:
    """What follows a request to stop is teardown, unless the launcher made it because a process had died."""
    kept = []
    cleaning = False
    for mark in marks:
        cleaning |= mark.role in ("cleanup", "declare")
        if mark.role == "stopped" and cleaning and not any(word in mark.phrase for word in _TO_THE_LAUNCHER):
            continue
        kept.append(mark)
        if mark.role == "stopped" and mark.weight == "sure":
            break
    return kept


def _with_deaths(marks: Sequence[Mark]) -> list[Mark]:
    """Reads exits as the deaths that they report, placed before the launcher's cleanup, which they set off."""
    victims = {mark.line.task or mark.line.rank for mark in marks if mark.role == "victim" and not mark.passing} - {""}
    # A process that the launcher stopped, or that had already failed as a victim, may die in any way.
    excused = {m.values.get("pid") for m in marks if m.role == "cleanup" or m.dead_rank in victims} - {None}
    before: list[Mark] = []
    after: list[Mark] = []
    for mark in marks:
        death = _DEATHS.get(signal(mark)) if mark.role == "exit" else None
        if death is None:
            (after if after or mark.role == "cleanup" else before).append(mark)
            continue
        role, category, weight = death
        if mark.values.get("pid") in excused or (mark.secondary and role == "stopped"):
            continue
        unsure = weight == "sure" and (mark.secondary or mark.values.get("rank") in victims)
        before.append(replace(mark, role=role, category=category, weight="doubtful" if unsure else weight))
    return before + after


def _cause(firm: Sequence[Mark]) -> Mark | None:
    causes = list(_own_faults(firm))
    if not causes:
        return None
    first = causes[0]
    if first.weight == "doubtful" or not first.phrase:
        # Running out of something shows up in many disguises, but is hardly ever the result of another error.
        return next((cause for cause in causes if cause.weight == "sure" and cause.category in _PHYSICAL), first)
    return first


def _own_faults(firm: Sequence[Mark]) -> Iterator[Mark]:
    """The causes, less the aftermath of failing as a victim: aborting its collectives often crashes a process."""
    lost: set[tuple[str, ...]] = set()
    timed_out = ended = False
    for mark in firm:
        line = mark.line
        ended |= mark.role == "exit"
        if mark.role == "victim":
            lost.add(line.speaker)
            timed_out |= mark.category == "collective_timeout"
        if mark.role != "cause":
            continue
        reported = "status" in mark.values  # by a launcher, of any of its processes
        again = line.speaker in lost and not reported
        if mark.category == "native_crash":
            aftermath = timed_out or again
        elif mark.category == "killed":
            by_shell = not reported and not mark.raised and mark.weight == "sure"
            aftermath = (by_shell and bool(lost) and (again or ended)) or (timed_out and mark.weight != "sure")
        else:
            aftermath = again and mark.category == "user_error" and bool(line.rank or line.task or line.tag)
        if not aftermath:
            unsure = (again and not mark.phrase) or (timed_out and mark.category == "killed")
            yield replace(mark, weight="doubtful") if unsure else mark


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
    latest = max(reversed(waits), key=lambda mark: mark.phrase != "^waiting for master")  # one that names a host
    return replace(latest, role="bystander", weight="doubtful")


def _declared(marks: Sequence[Mark]) -> Mark | None:
    declared = [mark for mark in marks if mark.role == "declare"]
    if not declared:
        return None
    return replace(max(declared, key=lambda mark: len(mark.values)), role="cause", weight="doubtful")
