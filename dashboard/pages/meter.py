"""Turns a retry count into the backoff meter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from dashboard.pages.words import BLAMES
from diagnosis import words
from diagnosis.categories import CATEGORIES
from diagnosis.verdict import Incident, Retries
from diagnosis.words import count

MOST_CELLS = 16
LOOP = 3  # this many restarts with no limit are called an endless loop


class RetryGroup(NamedTuple):
    blame: str
    title: str
    retries: int


@dataclass
class Meter:
    figure: str
    unit: str = ""
    tone: str = "calm"  # or warn, bad, loop
    outlook: str = ""
    cells: list[str] = field(default_factory=list)  # each is a blame, `left`, or `limit` for the bar at the limit
    groups: list[RetryGroup] = field(default_factory=list)
    uncounted_cells: list[str] = field(default_factory=list)  # retries that the controller did not count
    uncounted_groups: list[RetryGroup] = field(default_factory=list)


def meter(retries: Retries, state: str, incidents: Sequence[Incident] = ()) -> Meter:
    """The job list passes no incidents, and its retries are then grouped by blame and not by cause."""
    if not retries.countable:
        return Meter("", "Not countable")
    spent = [_group(incident, incident.counted) for incident in incidents]
    # Add the retries of incidents that were not passed in, such as the compacted middle of a long loop.
    for blame, number in retries.by_blame.items():
        if (rest := number - sum(group.retries for group in spent if group.blame == blame)) > 0:
            spent.append(RetryGroup(blame, "In incidents not kept" if incidents else BLAMES[blame], rest))
    uncounted = [_group(incident, incident.uncounted) for incident in incidents]
    result = _endless(retries, state) if retries.unlimited else _bounded(retries, state)
    allowed = 0 if retries.unlimited else words.allowed(retries)
    if (dropped := retries.uncounted - sum(group.retries for group in uncounted)) > 0 and incidents:
        uncounted.append(RetryGroup("open", "Other", dropped))
    if not _allows_none(retries):  # a cell is a retry, and such a job has none to draw
        result.cells, result.groups = _cells(spent, retries.counted, allowed), _totals(spent)
    result.uncounted_cells, result.uncounted_groups = _cells(uncounted, retries.uncounted, 0), _totals(uncounted)
    if not retries.unlimited and 0 < allowed < retries.counted <= MOST_CELLS:
        result.cells.insert(allowed, "limit")
    return result


def _allows_none(retries: Retries) -> bool:
    limit_is_known = retries.fails_at is not None or retries.limit is not None
    return limit_is_known and not retries.unlimited and not words.allowed(retries)


def _at_least(retries: Retries) -> str:
    return "" if retries.exact else "at least "


def _endless(retries: Retries, state: str) -> Meter:
    restarts = retries.counted + retries.uncounted
    if not restarts:
        return Meter("No limit", "on retries")
    result = Meter(_at_least(retries) + count(restarts, "retry", "retries"), "with no limit")
    if state not in ("succeeded", "failed"):
        result.tone = "loop" if restarts >= LOOP else "warn"
        result.outlook = "It would never have given up." if state == "deleted" else "It will never give up by itself."
    return result


def _bounded(retries: Retries, state: str) -> Meter:
    allowed = words.allowed(retries)
    if retries.fails_at is None and retries.limit is None:
        result = Meter(f"{_at_least(retries)}{retries.counted:,}", "counted; the limit is unknown")
    elif allowed:
        result = Meter(f"{_at_least(retries)}{min(retries.counted, allowed):,} of {allowed:,}", "spent")
    else:
        result = Meter("No retries", "allowed")
    if retries.fails_at is not None and retries.counted >= retries.fails_at and state != "succeeded":
        result.tone = "bad"
        result.outlook = _given_up(retries, state)
    elif state in ("running", "restarting") and (left := retries.incidents_left) is not None:
        result.tone = "warn" if left == 0 and retries.counted else "calm"
        survives = f"It survives {'' if retries.exact else 'at most '}{count(left, 'more incident')}."
        result.outlook = survives if left else "The next incident ends the job."
    return result


def _given_up(retries: Retries, state: str) -> str:
    if not _allows_none(retries):
        return f"{count(retries.counted, 'failure')} counted; it gives up at {retries.fails_at:,}."
    first = f"The first counted failure {'ended' if state == 'failed' else 'ends'} the job."
    later = retries.counted - 1
    return f"{first} {count(later, 'more was', 'more were')} counted before it stopped." if later > 0 else first


def _group(incident: Incident, retries: int) -> RetryGroup:
    failure = incident.first_failure
    return RetryGroup(failure.blame, CATEGORIES[failure.category].title, retries)


def _totals(groups: list[RetryGroup]) -> list[RetryGroup]:
    totals: Counter[tuple[str, str]] = Counter()
    for group in groups:
        totals[group.blame, group.title] += group.retries
    return [RetryGroup(blame, title, retries) for (blame, title), retries in totals.items() if retries]


def _cells(groups: list[RetryGroup], spent: int, allowed: int) -> list[str]:
    """A cell for each retry, or for several where there are many. Rounding never makes it look empty or full."""
    size = max(spent, allowed)
    cells = min(size, MOST_CELLS)
    if not cells:
        return []
    filled = min(ceil(spent * cells / size), cells - (spent < size))
    return [_blame_of(groups, cell * spent // filled) for cell in range(filled)] + ["left"] * (cells - filled)


def _blame_of(groups: list[RetryGroup], retry: int) -> str:
    for group in groups:
        retry -= group.retries
        if retry < 0:
            return group.blame
    return "open"
