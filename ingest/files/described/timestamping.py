"""Gives times to events, of which kubectl prints only how long ago they were.

The text does not say when it was printed. That moment is worked out from an event whose time a pod's status gives too.
Failing that, it is the earliest that the other evidence allows. With no time anywhere, it is made up, and never shown.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from diagnosis.facts import ControllerFact, Fact, PodFact
from diagnosis.times import earliest, latest
from ingest.files.described.events import Age, Row, Subject
from ingest.files.described.pastes import Output

MADE_UP = 1_000_000_000.0
STOPS = ("Killing", "Evicted", "Preempted", "Preempting", "TaintManagerEviction")  # they come before the pod's end
_USUAL_GRACE = 30


class Clock(NamedTuple):
    """When kubectl ran."""

    now: float
    error: float  # in seconds, either way

    def time(self, age: Age | None) -> float:
        return self.now - (age.middle if age else 0)

    def error_of(self, age: Age | None) -> float:
        return self.error + age.unit / 2 if age else inf


def clock(output: Output, facts: Mapping[Subject, Fact], last_evidence: float | None, *, alone: bool) -> Clock:
    """Estimates when kubectl ran. `alone` means that no other output has ages, which count from another moment."""
    if last_evidence is None:
        return Clock(MADE_UP, 0 if alone else inf)
    rows: dict[Subject, list[Row]] = {}
    for description in output.descriptions:
        rows.setdefault(description.subject, []).extend(description.rows)
    known = [(facts[subject], own) for subject, own in rows.items() if subject in facts]
    best = min((each for fact, own in known for each in _clocks(fact, own)), key=lambda c: c.error, default=None)
    described = [facts[each.subject].seen for each in output.descriptions if each.object and each.subject in facts]
    # No event is older than its object, and no description shows the future.
    bounds = [fact.created + row.last.seconds for fact, own in known for row in own if row.last and fact.created]
    if best:
        return Clock(max([best.now, *described]), best.error)
    return Clock(max([last_evidence, *bounds]), inf)


def finished(pod: PodFact) -> float | None:
    """When its last container ended, if none runs."""
    return None if any(run.exit_code is None for run in pod.runs) else latest(*(run.finished for run in pod.runs))


def _clocks(fact: Fact, rows: Sequence[Row]) -> Iterator[Clock]:
    if isinstance(fact, ControllerFact):
        creations = [row.first for row in rows if row.reason.startswith("SuccessfulCreate") and row.first]
        # Events are kept for an hour, so an old job's first creation that is left may be a later pod's.
        if creations and fact.created and len({age.seconds for age in creations}) == 1 and fact.seen <= fact.created:
            yield Clock(fact.created + creations[0].middle, creations[0].unit / 2 + _USUAL_GRACE)
    if not isinstance(fact, PodFact):
        return
    # The kubelet drops events once a container keeps restarting, so only a first start surely has its own.
    first_start = None if any(run.restart for run in fact.runs) else latest(*(run.started for run in fact.runs))
    pairs = [(("Scheduled",), fact.created, 1), (("Started",), first_start, 1), (STOPS, finished(fact), _USUAL_GRACE)]
    for reasons, stamp, slack in pairs:
        ages = [row.last for row in rows if row.reason in reasons and row.last]
        if stamp and ages:
            yield Clock(stamp + min(ages).middle, min(ages).unit / 2 + slack)


def event_time(clock: Clock, row: Row, age: Age | None, about: Fact | None) -> float:
    """The event's time, moved within its margin of error to agree with its object's own times."""
    at, error = clock.time(age), clock.error_of(age)
    end = finished(about) if isinstance(about, PodFact) and row.reason in STOPS else None
    if end and at - error <= end:
        at = earliest(at, end) or at
    if about and about.created and at < about.created <= at + error:
        at = about.created
    return at
