"""Keeps a looping job small, by replacing the middle of its history with totals.

A loop is either many incidents, or many restarts between the start of one incident and the next. The first and the
latest failures are kept whole. Each range that was dropped is a `CompactedRange` in `JobFacts.folds`.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import dropwhile, pairwise
from math import inf

from msgspec.structs import replace

from diagnosis.facts import CompactedRange, ContainerRun, ControllerFact, JobFacts, PodFact, Spent
from diagnosis.kinds.base import Kind
from diagnosis.pods import over_at
from diagnosis.times import earliest
from diagnosis.tolerances import STAMP
from diagnosis.verdict import Diagnosis, Verdict

MOST_INCIDENTS = 100
FEWEST_INCIDENTS = 6
MOST_POD_FAILURES = 20_000  # so a large job keeps fewer incidents
MOST_REPEATS = 20  # restarts of one replica's container, between the starts of two incidents


def is_due(facts: JobFacts, diagnosis: Diagnosis) -> bool:
    return any(_of_incidents(facts, diagnosis.verdict)) or any(_of_repeats(facts, diagnosis))


def compact(facts: JobFacts, diagnose: Callable[[JobFacts], Diagnosis]) -> list[CompactedRange] | None:
    """Returns the job's compacted ranges with one added or widened, or None if nothing can be compacted.

    A range's totals are the difference between the verdicts with and without its facts, so they stay exact under any
    controller's retry rule.
    """
    whole = diagnose(facts)
    of_incidents = list(_of_incidents(facts, whole.verdict))
    for span in of_incidents or _of_repeats(facts, whole):
        others = [other for other in facts.folds if not span.covers(other.start)]
        rest = diagnose(replace(facts, folds=[*others, span]))
        if of_incidents or _essentials(rest.verdict) == _essentials(whole.verdict):
            return sorted([*others, _with_totals(span, whole, rest)], key=lambda each: each.start)
    return None


def _of_incidents(facts: JobFacts, verdict: Verdict) -> Iterator[CompactedRange]:
    limit = min(max(MOST_POD_FAILURES // max(verdict.replicas, 1), FEWEST_INCIDENTS), MOST_INCIDENTS)
    if middle := _middle(_incident_starts(verdict), limit):
        yield _joined(middle, [old for old in facts.folds if old.incidents or middle.covers(old.start)])


def _of_repeats(facts: JobFacts, diagnosis: Diagnosis) -> Iterator[CompactedRange]:
    ends = [(pod.uid, run) for pod in facts.pods for run in _failed_or_restarted(pod)]
    if len(ends) <= MOST_REPEATS:
        return
    lanes, begins = diagnosis.timeline.lanes, [-inf, *_incident_starts(diagnosis.verdict), inf]
    replicas = {span.pod_uid: lane.replica for lane in lanes for span in lane.spans}
    end_times = defaultdict(list)
    for uid, run in ends:
        if (at := run.finished) and not facts.is_folded(at):
            end_times[bisect_right(begins, at + STAMP), replicas.get(uid, uid), run.container].append(at)
    for (index, *_), times in end_times.items():
        if middle := _middle(sorted(times), MOST_REPEATS):
            since, until = begins[index - 1], begins[index] - STAMP
            span = _joined(middle, [old for old in facts.folds if since <= old.start < until])
            later = (mark for lane in lanes for mark in lane.marks if mark.incident)
            yield replace(span, ongoing=any(span.end <= mark.at.timestamp() < until for mark in later))


def _incident_starts(verdict: Verdict) -> list[float]:
    return sorted(incident.began_at.timestamp() for incident in verdict.incidents if incident.began_at)


def _failed_or_restarted(pod: PodFact) -> list[ContainerRun]:
    """The runs that failed, and those that were restarted although they succeeded."""
    last = {run.container: run for run in pod.runs}
    return [run for run in pod.runs if run.exit_code or run is not last[run.container]]


def _middle(times: list[float], limit: int) -> CompactedRange | None:
    """The range to drop once `times` exceeds the limit by 25%. Of the limit, 20% stays at the start, 80% at the end."""
    if len(times) <= limit * 1.25 + 2:
        return None
    first = limit // 5 + 1
    # Exits are stamped in whole seconds, so one may seem to precede the error that caused it.
    return CompactedRange(start=times[first] - STAMP, end=times[first - limit] - STAMP)


def _joined(span: CompactedRange, existing: list[CompactedRange]) -> CompactedRange:
    return CompactedRange(
        start=min(each.start for each in (span, *existing)), end=max(each.end for each in (span, *existing))
    )


def _essentials(verdict: Verdict) -> object:
    """What compacting restarts must not change: the job's state, and the cause of each incident."""
    causes = [(each.id, each.first_failure.pod_uid, each.first_failure.category) for each in verdict.incidents]
    return verdict.state, causes


def _with_totals(span: CompactedRange, whole: Diagnosis, rest: Diagnosis) -> CompactedRange:
    def less(one: Spent, other: Spent) -> Spent:
        return Spent(one.counted - other.counted, dict(Counter(one.by_blame) - Counter(other.by_blame)))

    return replace(
        span,
        incidents=whole.verdict.incident_count - rest.verdict.incident_count,
        uncounted=whole.verdict.retries.uncounted - rest.verdict.retries.uncounted,
        spent={name: less(whole.spent[name], left) for name, left in rest.spent.items() if name in whole.spent},
    )


def without_compacted(facts: JobFacts) -> JobFacts:
    """Removes the facts inside compacted ranges. They were deleted already, but a relist may bring some back."""
    for each in facts.folds:
        facts = _outside(facts, each)
    return facts


def _outside(facts: JobFacts, compacted: CompactedRange) -> JobFacts:
    pods = [_trim_pod(pod, compacted) for pod in facts.pods if not _is_inside(pod, compacted)]
    owners = {pod.owner.uid for pod in pods if pod.owner}
    below = [
        _trim(fact, compacted)
        for fact in facts.controllers
        if fact.uid in owners or not compacted.covers(fact.deleting_seen or fact.gone_seen)
    ]
    root = pods[0] if isinstance(facts.root, PodFact) and pods else facts.root
    root = _trim(root, compacted) if isinstance(root, ControllerFact) else root
    uids = {fact.uid for fact in (root, *below, *pods)} | {""}
    trimmed = {
        (pod.uid, run.container, run.restart)
        for pod in facts.pods
        for run in pod.runs
        if compacted.covers(run.finished)
    }
    return replace(
        facts,
        root=root,
        controllers=below,
        pods=pods,
        events=[event for event in facts.events if event.about.uid in uids and not compacted.covers(event.last_at)],
        logs=[
            log
            for log in facts.logs
            if log.pod_uid in uids and (log.pod_uid, log.container, log.restart) not in trimmed
        ],
    )


def _is_inside(pod: PodFact, compacted: CompactedRange) -> bool:
    """Whether the pod can be dropped. One that succeeded, or that first failed before the range, is kept."""
    first_end = earliest(over_at(pod), *(run.finished for run in pod.runs if run.exit_code))
    return pod.phase != "Succeeded" and compacted.covers(over_at(pod)) and compacted.covers(first_end)


def _trim_pod(pod: PodFact, compacted: CompactedRange) -> PodFact:
    """Drops the runs and waits inside the range. Each container's last run is kept, for its restart count."""
    inside = {
        (run.container, run.restart)
        for run, following in pairwise(pod.runs)
        if run.container == following.container
        and compacted.covers(run.finished or following.seen)  # an export lacks exits
    }
    runs = [run for run in pod.runs if (run.container, run.restart) not in inside]
    return replace(pod, runs=runs, waits=[wait for wait in pod.waits if not compacted.covers(wait.seen)])


def _trim(fact: ControllerFact, compacted: CompactedRange) -> ControllerFact:
    """Drops the changes and conditions inside the range.

    The last change is kept for its running totals, and the first suspension because it explains the pods it deleted.
    """
    inside = [change for change in fact.changes if compacted.covers(change.seen)]
    paused = list(dropwhile(lambda change: not change.values.get("suspend"), inside))
    resumed = list(dropwhile(lambda change: change.values.get("suspend"), paused))
    dropped = {change.version for change in inside[:-1]} - {change.version for change in paused[:1] + resumed[:1]}
    ends = Kind.failed_conditions + Kind.succeeded_conditions
    return replace(
        fact,
        changes=[change for change in fact.changes if change.version not in dropped],
        conditions=[each for each in fact.conditions if each.type in ends or not compacted.covers(each.time)],
    )
