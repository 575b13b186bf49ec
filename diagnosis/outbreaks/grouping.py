"""Finds the periods in which far more failures share a cause than is usual.

The usual number is learnt from the week before: it is the busiest ten minutes of that week's third busiest day. This
needs no model of a fleet's failures, which follow the working day and come in waves, and two bad days do not raise it.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from diagnosis.outbreaks.causes import Cause
from diagnosis.outbreaks.failures import Failure
from diagnosis.tolerances import OUTBREAK_BASELINE, OUTBREAK_LONGEST, OUTBREAK_QUIET, OUTBREAK_WINDOW

FEWEST = 3  # separate failures within the window, beyond twice the usual number
# The baseline's parts, which are days once a week has been watched, and which busiest one counts.
_PARTS, _USUAL_PART = 7, 3
FIRST_DAY = OUTBREAK_BASELINE / _PARTS
_PEOPLE_PER_USUAL, _MOST_ASSUMED = 50, 5  # on the first day, assume one usual failure for each 50 people, up to 5
_PEOPLE_PER_TEAM = 2  # where teams share a namespace
_NEARLY_ALL = 0.8


class _Member(NamedTuple):
    """A failure, under one of the causes that it may share."""

    failure: Failure
    cause: Cause


class _Surge(NamedTuple):
    """A period in which one cause is far more common than usual. Surges may overlap, but outbreaks do not."""

    members: list[_Member]
    needed: int


def outbreaks(
    failures: Iterable[Failure], *, watched_since: float, people: int = 0, start: float = -inf
) -> list[list[Failure]]:
    """The outbreaks of one cluster, each in order of time. No failure is in two.

    Failures before `start` serve only as a baseline. `people` is how many have jobs in the cluster, which gives an
    estimate of the usual number on the first day.
    """
    surges = [surge for members in _by_cause(failures) for surge in _surges(members, watched_since, people, start)]
    found = []
    taken: set[tuple[str, str]] = set()
    # The widest goes first, so that a zone's outage is not reported node by node.
    for surge in sorted(surges, key=lambda each: -len(each.members)):
        left = _without(surge, taken)
        if _reaches(left, surge.needed) and not _is_a_narrower_one(surge, surges):
            found.append([each.failure for each in left])
            taken.update(each.failure.id for each in left)
    return sorted(found, key=lambda each: each[0].at)


def is_enough(failures: Iterable[Failure]) -> bool:
    """Whether the failures would be an outbreak if the usual number were zero."""
    return any(_reaches(members, FEWEST) for members in _by_cause(failures))


def _reaches(members: list[_Member], needed: int) -> bool:
    return max(_counts(members), default=0) >= needed


def _without(surge: _Surge, ids: set[tuple[str, str]]) -> list[_Member]:
    return [each for each in surge.members if each.failure.id not in ids]


def _is_a_narrower_one(surge: _Surge, surges: list[_Surge]) -> bool:
    """Whether a narrower surge explains it.

    One bad node and a stray fault elsewhere are not an outbreak of the pool.
    """
    size = len(surge.members)
    for other in surges:
        if _NEARLY_ALL * size <= len(other.members) < size and _overlap(surge, other):
            rest = _without(surge, {each.failure.id for each in other.members})
            if size - len(rest) >= _NEARLY_ALL * size and not _reaches(rest, surge.needed):
                return True
    return False


def _overlap(one: _Surge, other: _Surge) -> bool:
    return all(a.members[0].failure.at <= b.members[-1].failure.at for a, b in ((one, other), (other, one)))


def _by_cause(failures: Iterable[Failure]) -> list[list[_Member]]:
    found = defaultdict(list)
    for failure in sorted(failures, key=lambda each: (each.at, each.job, each.incident)):
        for cause in failure.causes:
            found[cause.key, cause.kind, cause.name, cause.category].append(_Member(failure, cause))
    return [found[cause] for cause in sorted(found)]


def _surges(members: list[_Member], watched_since: float, people: int, start: float) -> Iterator[_Surge]:
    times = [each.failure.at for each in members]
    free = bisect_left(times, start)  # the first that no surge has taken
    if len(times) - free < FEWEST:
        return
    counts = _counts(members)
    for index in range(free, len(times)):
        if index < free or counts[index] < FEWEST:
            continue
        first = max(free, bisect_left(times, times[index] - OUTBREAK_WINDOW))
        usual = _usual(times, counts, watched_since, times[first])
        is_learning = times[first] < watched_since + FIRST_DAY and members[first].cause.is_everyday
        assumed = min(people // _PEOPLE_PER_USUAL, _MOST_ASSUMED) if is_learning else 0
        needed = 2 * max(usual, assumed) + FEWEST
        if counts[index] >= needed and _counts(members[first : index + 1])[-1] >= needed:
            free = _last(times, counts, usual, first, index) + 1
            yield _Surge(members[first:free], needed)


def _counts(members: list[_Member]) -> list[int]:
    """For each failure, the number of separate failures in the window that ends with it."""
    tallies: tuple[Counter[str], Counter[str]] = (Counter(), Counter())
    counts, oldest = [], 0
    for failure, cause in members:
        for tally, source in zip(tallies, cause.sources, strict=True):
            tally[source] += 1
        while members[oldest].failure.at < failure.at - OUTBREAK_WINDOW:
            for tally, source in zip(tallies, members[oldest].cause.sources, strict=True):
                tally[source] -= 1
                if not tally[source]:
                    del tally[source]
            oldest += 1
        separate = min(map(len, tallies))
        counts.append(max(separate, len(tallies[1]) // _PEOPLE_PER_TEAM) if cause.of_teams else separate)
    return counts


def _usual(times: list[float], counts: list[int], watched_since: float, before: float) -> int:
    part = max(min(before - watched_since, OUTBREAK_BASELINE) / _PARTS, OUTBREAK_WINDOW)
    edges = [bisect_left(times, before - number * part) for number in range(_PARTS + 1)]
    peaks = (max(counts[edges[number + 1] : edges[number]], default=0) for number in range(_PARTS))
    return sorted(peaks)[-_USUAL_PART]


def _last(times: list[float], counts: list[int], usual: int, first: int, last: int) -> int:
    """The index of the surge's last failure. It goes on while the count stays above the usual."""
    for index in range(last + 1, len(times)):
        if times[index] > min(times[last] + OUTBREAK_QUIET, times[first] + OUTBREAK_LONGEST):
            break
        if counts[index] > usual:
            last = index
    return last
