"""Drops the lines of an attempt that only follow from its failure, and turns reported signals into causes."""

from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.logs.attribution import first_exit, is_same
from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import Role, Weight
from diagnosis.logs.survival import is_uncaught
from diagnosis.rulebook import RuleSet
from diagnosis.tolerances import CLOCK_TOLERANCE

_DEATHS: dict[str, tuple[Role, Category, Weight]] = {
    "SIGHUP": ("stopped", "terminated", "vague"),
    "SIGINT": ("stopped", "terminated", "vague"),
    "SIGTERM": ("stopped", "terminated", "vague"),
    "SIGILL": ("cause", "native_crash", "sure"),
    "SIGFPE": ("cause", "native_crash", "sure"),
    "SIGSEGV": ("cause", "native_crash", "sure"),
    "SIGABRT": ("cause", "native_crash", "vague"),  # also how NCCL's watchdog ends a victim
    "SIGBUS": ("cause", "shared_memory", "doubtful"),
    "SIGKILL": ("cause", "killed", "sure"),
}

CONSEQUENCES = RuleSet[[Sequence[Match]], Sequence[Match]]("Which lines only follow from the failure?")


def _doubted(match: Match, doubt: str) -> Match:
    return replace(match, weight="doubtful", doubt=doubt) if match.weight != "vague" else match


def _writer(match: Match) -> Hashable:
    """A key for the process that wrote the line. Lines with no prefix all share one."""
    return match.line.writer_key if match.process.rank is None else match.process.rank


def _first_complaints(matches: Sequence[Match]) -> dict[Hashable, int]:
    """For each process that failed as a victim, the number of the line on which it first did."""
    victims = (match for match in reversed(matches) if match.role == "victim" and match.is_firm)
    return {_writer(match): match.line.number for match in victims}


def _follows_own_complaint(match: Match, complaints: dict[Hashable, int]) -> bool:
    is_own_cause = match.role == "cause" and match.is_error
    return is_own_cause and complaints.get(_writer(match), match.line.number) < match.line.number


def _first_timeout(matches: Sequence[Match]) -> int | None:
    """The index of the first collective timeout."""
    return next((i for i, m in enumerate(matches) if m.category == "collective_timeout" and m.is_firm), None)


@CONSEQUENCES.rule("stopped-by-own-launcher")
def stopped_by_own_launcher(matches: Sequence[Match]) -> list[Match]:
    """A process that is told to stop after its launcher has begun to clean up was not stopped from outside."""
    kept = []
    cleaning = False
    for match in matches:
        cleaning |= match.role in ("cleanup", "declare")
        from_within = cleaning and match.role == "stopped" and match.trait not in ("launcher_signalled", "workers_done")
        if not from_within:
            kept.append(match)
    return kept


@CONSEQUENCES.rule("logged-after-stop")
def logged_after_stop(matches: Sequence[Match]) -> Sequence[Match] | None:
    """Whatever a program logs after it was told to stop from outside is teardown."""
    stop = next((i for i, match in enumerate(matches) if match.role == "stopped" and match.weight == "sure"), None)
    return None if stop is None else matches[: stop + 1]


@CONSEQUENCES.rule("death-of-stopped-process")
def death_of_stopped_process(matches: Sequence[Match]) -> list[Match]:
    """If the launcher stopped a process, the Unix signal that it then died of is ignored."""
    stopped = {key for match in matches if match.role == "cleanup" for key in match.process.keys}

    def was_stopped(exit: Match) -> bool:
        return not stopped.isdisjoint(exit.process.keys) or (exit.secondary and exit.signal == "SIGTERM")

    return [match for match in matches if not (match.role == "exit" and match.signal and was_stopped(match))]


@CONSEQUENCES.rule("death-of-victim")
def death_of_victim(matches: Sequence[Match]) -> list[Match]:
    """If a process had already failed as a victim, the Unix signal that it then died of is ignored."""
    victims = {key for match in matches if match.role == "victim" and match.is_firm for key in match.process.keys}
    return [m for m in matches if not (m.role == "exit" and m.signal and not victims.isdisjoint(m.process.keys))]


@CONSEQUENCES.rule("caught-and-outlived")
def caught_and_outlived(matches: Sequence[Match]) -> list[Match] | None:
    """If every process of the launcher later lost a peer, an earlier unknown exception that lacks torch's rank prefix
    was handled, and is ignored.
    """
    started = {match.process.pid for match in matches if match.role in ("exit", "cleanup")} - {None}
    victims = [match for match in matches if is_uncaught(match) and match.category == "peer_lost"]
    if not started or len({match.line.rank for match in victims}) < len(started):
        return None
    return [match for match in matches if not (_was_caught(match) and match.line.number < victims[0].line.number)]


@CONSEQUENCES.rule("caught-perhaps")
def caught_perhaps(matches: Sequence[Match]) -> list[Match] | None:
    """An exception that lacks torch's rank prefix may have been handled, if an uncaught one ended the attempt later."""
    uncaught = next(filter(is_uncaught, matches), None)
    if uncaught is None:
        return None
    exit = first_exit(matches)
    another_exited_first = exit is not None and any(
        is_same(m.process, exit.process) for m in filter(is_uncaught, matches)
    )

    def is_in_doubt(match: Match) -> bool:
        lead = (uncaught.line.at or 0) - (match.line.at or 0)
        return _was_caught(match) and (lead > CLOCK_TOLERANCE or (another_exited_first and match.process.is_anonymous))

    doubt = "The program printed this exception itself and did not exit on it, so it may have handled it."
    return [_doubted(match, doubt) if is_in_doubt(match) else match for match in matches]


def _was_caught(match: Match) -> bool:
    """Whether the program caught this unknown exception. Valid only if torch marks uncaught ones in this log."""
    return match.raised and match.role == "cause" and not match.signature and not match.line.rank


@CONSEQUENCES.rule("death-by-signal")
def death_by_signal(matches: Sequence[Match]) -> list[Match]:
    """If a launcher reports that a process died of a Unix signal, that decides the category. The death is placed before
    the clean-up that it set off.
    """
    before: list[Match] = []
    after: list[Match] = []
    for match in matches:
        if match.role == "exit" and match.signal:
            role, category, weight = _DEATHS[match.signal]
            before.append(replace(match, role=role, category=category, weight=weight))
        elif after or match.role == "cleanup":
            after.append(match)
        else:
            before.append(match)
    return before + after


@CONSEQUENCES.rule("later-failure")
def later_failure(matches: Sequence[Match]) -> list[Match]:
    """Failures that a launcher lists as later ones are considered last. Such a death is ambiguous, since it may result
    from the first.
    """
    doubt = "The launcher says that another process failed before this one."
    later = [_doubted(m, doubt) if m.is_exit and m.role == "cause" else m for m in matches if m.secondary]
    return [match for match in matches if not match.secondary] + later


@CONSEQUENCES.rule("crash-after-timeout")
def crash_after_timeout(matches: Sequence[Match]) -> list[Match] | None:
    """Aborting a collective that timed out often crashes a process, so a crash after a timeout is no cause."""
    timeout = _first_timeout(matches)
    if timeout is None:
        return None
    return [*matches[:timeout], *(match for match in matches[timeout:] if match.category != "native_crash")]


@CONSEQUENCES.rule("kill-after-timeout")
def kill_after_timeout(matches: Sequence[Match]) -> list[Match] | None:
    """A SIGKILL after a collective timed out is an ambiguous cause, since the process may only have been hanging."""
    timeout = _first_timeout(matches)
    if timeout is None:
        return None
    doubt = "It was killed only after a collective had timed out, so it may have been hanging."
    later = [match for match in matches[timeout:] if match.category != "killed" or match.weight == "sure"]
    return [*matches[:timeout], *(_doubted(match, doubt) if match.category == "killed" else match for match in later)]


@CONSEQUENCES.rule("shell-reports-teardown")
def shell_reports_teardown(matches: Sequence[Match]) -> list[Match]:
    """A shell's "Killed" is teardown when a process had already lost a peer, or had exited after one did."""
    kept = []
    complaints = _first_complaints(matches)
    lost = ended = False
    for match in matches:
        by_the_shell = match.category == "killed" and match.is_error and not match.raised and match.weight == "sure"
        if not (by_the_shell and lost and (ended or _follows_own_complaint(match, complaints))):
            kept.append(match)
        lost |= match.role == "victim" and match.is_firm
        ended |= match.role == "exit"
    return kept


@CONSEQUENCES.rule("error-after-own-complaint")
def error_after_own_complaint(matches: Sequence[Match]) -> list[Match]:
    """If a process crashes or raises after it has failed as a victim, that is not a cause. If the log does not tell
    ranks apart, such an exception is ambiguous.
    """
    kept = []
    complaints = _first_complaints(matches)
    doubt = "A process in this pod had lost a peer before, and nothing tells whether it was the same one."
    for match in matches:
        has_prefix = not match.process.is_anonymous or bool(match.line.tag)
        if not _follows_own_complaint(match, complaints):
            kept.append(match)
        elif match.category == "native_crash" or (match.category == "user_error" and has_prefix):
            continue
        else:
            kept.append(match if match.is_known else _doubted(match, doubt))
    return kept
