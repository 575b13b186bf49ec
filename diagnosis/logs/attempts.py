"""Divides a log's matches among the attempts of its training processes.

torchrun reports one failed worker for each attempt, and by default says nothing of starting the next.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from diagnosis.logs.activity import Activity
from diagnosis.logs.matches import Match
from diagnosis.rulebook import RuleSet

STEPS_AFTER_GIVING_UP = 6  # fewer may be output that was flushed late


class LoggedAttempt(NamedTuple):
    matches: Sequence[Match]
    end: int  # the line at which its processes were gone
    restarted: bool


class LastExit(NamedTuple):
    """The last failed attempt that the launcher reports, and what the log holds after it."""

    before: Sequence[Match]
    exit: Match
    after: Sequence[Match]
    activity: Activity


RESTARTS = RuleSet[[LastExit], bool]("Did the launcher start its processes again?")


def attempts(matches: Sequence[Match], activity: Activity) -> Iterator[LoggedAttempt]:
    exits = [index for index, match in enumerate(matches) if _ends_an_attempt(match)]
    start = 0
    for index, following in zip(exits, [*exits[1:], len(matches)], strict=False):
        exit, after = matches[index], matches[index + 1 : following]
        fails_again = following < len(matches)
        restarted = fails_again or bool(RESTARTS.first(LastExit(matches[start:index], exit, after, activity)))
        cut = index + 1 + _epilogue(exit, after) if restarted else following
        yield LoggedAttempt(matches[start:cut], exit.line.number, restarted)
        start = cut
    if start < len(matches):
        yield LoggedAttempt(matches[start:], activity.end, restarted=False)


def _ends_an_attempt(match: Match) -> bool:
    # Where a log gathers several pods, each has a torchrun of its own that reports the same attempt.
    return match.trait == "ends_attempt" and not any(match.line.writer_key)


def _epilogue(exit: Match, after: Sequence[Match]) -> int:
    """How many matches after an exit belong to the same attempt: the launcher's copy of the error, and its summary."""
    in_summary = False
    for count, match in enumerate(after):
        by_a_new_attempt = bool(match.line.rank) or match.role == "cleanup"
        in_summary = match.role == "declare" or (in_summary and not by_a_new_attempt)
        is_copy = match.raised and exit.line.source and match.line.source == exit.line.source
        if not (in_summary or is_copy or match.role in ("restart", "bystander")):
            return count
    return len(after)


@RESTARTS.rule("restart-announced")
def announced(last: LastExit) -> bool | None:
    """The launcher says that it will restart its processes."""
    return any(match.role == "restart" for match in last.after) or None


@RESTARTS.rule("restart-by-script")
def by_script(last: LastExit) -> bool | None:
    """If the launcher has given up, a restart is assumed only if at least six training steps follow. A script may have
    started it again.
    """
    declared = [match.line.number for match in last.after if match.role == "declare"]
    if not declared:
        return None
    return last.activity.steps(declared[-1], last.activity.end) >= STEPS_AFTER_GIVING_UP


@RESTARTS.rule("restart-trains-again")
def trains_again(last: LastExit) -> bool | None:
    """A training step after the exit shows a restart."""
    return last.activity.steps(last.exit.line.number, last.activity.end) > 0 or None


@RESTARTS.rule("restart-fails-again")
def fails_again(last: LastExit) -> bool | None:
    """If an attempt logged an error and exited, and a new error follows, the processes were started again."""
    explained = any(match.role in ("cause", "victim") for match in last.before)
    later = last.after[_epilogue(last.exit, last.after) :]
    return explained and any(m.role in ("cause", "victim", "cleanup") and m.weight != "vague" for m in later)
