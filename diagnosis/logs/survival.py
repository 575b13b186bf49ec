"""Separates the errors that a program survived from those that ended it."""

from collections.abc import Sequence
from typing import NamedTuple

from diagnosis.logs.activity import Activity
from diagnosis.logs.matches import Match
from diagnosis.rulebook import RuleSet
from diagnosis.tolerances import CASCADE

STEPS_AT_THE_END = 6  # the other ranks may take a few steps before they notice
STEPS_BETWEEN = 3
LINES_BETWEEN = 6
UNCAUGHT_FACTOR = 5  # an uncaught exception needs this many times as many steps


class LaterOutput(NamedTuple):
    """A match, and what the log holds after it. Lines are given by number, and 0 means that there is none."""

    match: Match
    activity: Activity
    end: int  # the attempt's last line
    last_error: int  # the last firm error after it
    last_cause: int  # the last of those that is a cause

    def steps_until(self, end: int) -> int:
        return self.activity.steps(self.match.line.number, end)

    def lines_until(self, end: int) -> int:
        return self.activity.lines(self.match.line.number, end)


SURVIVAL = RuleSet[[LaterOutput], bool]("Did the program live through this line?")


def not_survived(matches: Sequence[Match], activity: Activity, end: int) -> list[Match]:
    """One attempt's matches, without those that the program clearly survived."""
    kept = []
    last_error = last_cause = 0
    for match in reversed(matches):
        is_report = match.role in ("exit", "declare", "layout")
        if is_report or not SURVIVAL.first(LaterOutput(match, activity, end, last_error, last_cause)):
            kept.append(match)
        if match.is_error:
            last_error = last_error or match.line.number
        if match.is_error and match.role == "cause":
            last_cause = last_cause or match.line.number
    return kept[::-1]


def is_uncaught(match: Match) -> bool:
    """torch puts the rank before a traceback only when nothing caught the exception."""
    return match.raised and bool(match.line.rank)


@SURVIVAL.rule("survived-wait")
def wait(later: LaterOutput) -> bool | None:
    """A wait for a name or a server is over as soon as the program prints anything else."""
    return later.lines_until(later.end) > 0 if later.match.role == "waiting" else None


@SURVIVAL.rule("survived-warning")
def warning(later: LaterOutput) -> bool | None:
    """A program survived a warning, or a failed shell command, if one training step or six other lines follow it."""
    match = later.match
    by_the_shell = match.weight == "vague" and match.category == "config_error"
    if not (match.non_fatal or by_the_shell):
        return None
    return later.steps_until(later.end) > 0 or later.lines_until(later.end) >= LINES_BETWEEN


@SURVIVAL.rule("survived-and-trained")
def trained(later: LaterOutput) -> bool | None:
    """A program survived an error if six training steps follow it, or three before a later error. An uncaught exception
    needs five times as many.
    """
    factor = UNCAUGHT_FACTOR if is_uncaught(later.match) else 1
    to_the_end = later.steps_until(later.end) >= STEPS_AT_THE_END * factor
    to_the_next_error = later.steps_until(later.last_error) >= STEPS_BETWEEN * factor
    return to_the_end or to_the_next_error or None


@SURVIVAL.rule("survived-and-worked")
def worked(later: LaterOutput) -> bool | None:
    """A program survived an error if ordinary output goes on for a minute after it. If it could have handled the error,
    twelve lines before a later cause are enough.
    """
    match = later.match
    only_victims_follow = later.last_error and not later.last_cause
    if is_uncaught(match) or only_victims_follow or later.lines_until(later.end) < LINES_BETWEEN:
        return None
    still_working = later.activity.time_before(later.end, LINES_BETWEEN)
    if still_working and match.line.at and still_working - match.line.at > CASCADE:
        return True
    may_be_optional = match.raised and match.category == "config_error"  # as when importing an optional library
    could_be_handled = not match.is_known or match.weight != "sure" or may_be_optional
    return could_be_handled and later.lines_until(later.last_cause) >= 2 * LINES_BETWEEN
