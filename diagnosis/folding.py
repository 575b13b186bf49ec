"""Keeps a job that loops small: the incidents between its first and its latest become a few numbers."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from diagnosis import pods as about
from diagnosis.facts import ControllerFact, Folded, JobFacts, PodFact
from diagnosis.times import earliest
from diagnosis.verdict import Verdict

MOST_INCIDENTS = 100
FEWEST_INCIDENTS = 6
MOST_POD_FAILURES = 20_000  # so a large job keeps fewer incidents


def is_due(incidents: int, replicas: int) -> bool:
    return incidents > _room(replicas) * 1.25 + 2


def _room(replicas: int) -> int:
    return min(max(MOST_POD_FAILURES // max(replicas, 1), FEWEST_INCIDENTS), MOST_INCIDENTS)


def fold(facts: JobFacts, verdict_of: Callable[[JobFacts], Verdict]) -> Folded | None:
    """Its numbers are whatever the verdict loses by it, so totals stay exact under any controller's rule."""
    whole = verdict_of(facts)
    room = _room(whole.replicas)
    first, kept = room // 5 + 1, room - room // 5 - 1
    if (
        len(whole.incidents) <= room
        or not (a := whole.incidents[first].began_at)
        or not (b := whole.incidents[-kept].began_at)
    ):
        return None
    # Exits are stamped in whole seconds, so one may seem to precede the error that caused it.
    window = Folded(start=facts.folded.start if facts.folded else a.timestamp() - 1, end=b.timestamp() - 1)
    rest = verdict_of(replace(facts, folded=window))
    budgets = {budget.name: budget.counted for budget in whole.retries.budgets}
    seen = {rest.retries.budgets[0].name: rest.retries.history[-1].counted} if rest.retries.history else {}
    return replace(
        window,
        incidents=whole.incident_count - rest.incident_count,
        uncounted=whole.retries.uncounted - rest.retries.uncounted,
        by_blame=dict(Counter(whole.retries.by_blame) - Counter(rest.retries.by_blame)),
        counted={b.name: budgets.get(b.name, 0) - seen.get(b.name, b.counted) for b in rest.retries.budgets[:1]},
    )


def unfolded(facts: JobFacts) -> JobFacts:
    """The facts outside the fold. Those inside are deleted, but a relist may bring some back."""
    if (folded := facts.folded) is None:
        return facts
    pods = [_trim_pod(pod, folded) for pod in facts.pods if not _is_inside(pod, folded)]
    below = [
        _trim(fact, folded) for fact in facts.controllers if not folded.covers(fact.deleting_seen or fact.gone_seen)
    ]
    root = pods[0] if isinstance(facts.root, PodFact) and pods else facts.root
    root = _trim(root, folded) if isinstance(root, ControllerFact) else root
    uids = {fact.uid for fact in (root, *below, *pods)} | {""}
    trimmed = {
        (pod.uid, run.container, run.restart) for pod in facts.pods for run in pod.runs if folded.covers(run.finished)
    }
    return replace(
        facts,
        root=root,
        controllers=below,
        pods=pods,
        events=[event for event in facts.events if event.about.uid in uids and not folded.covers(event.last_at)],
        logs=[
            log
            for log in facts.logs
            if log.pod_uid in uids and (log.pod_uid, log.container, log.restart) not in trimmed
        ],
    )


def _is_inside(pod: PodFact, folded: Folded) -> bool:
    """A pod that succeeded, or holds one of the first failures, stays."""
    first_end = earliest(about.over_at(pod), *(run.finished for run in pod.runs if run.exit_code))
    return pod.phase != "Succeeded" and folded.covers(about.over_at(pod)) and folded.covers(first_end)


def _trim_pod(pod: PodFact, folded: Folded) -> PodFact:
    runs = [run for run in pod.runs if not (run.exit_code and folded.covers(run.finished)) or run is pod.runs[-1]]
    return replace(pod, runs=runs, waits=[wait for wait in pod.waits if not folded.covers(wait.seen)])


def _trim(fact: ControllerFact, folded: Folded) -> ControllerFact:
    """The last change inside is kept, as the counters that it holds are running totals."""
    inside = [change for change in fact.changes if folded.covers(change.seen)]
    dropped = {change.version for change in inside[:-1]}
    return replace(
        fact,
        changes=[change for change in fact.changes if change.version not in dropped],
        conditions=[condition for condition in fact.conditions if not folded.covers(condition.time)],
    )
