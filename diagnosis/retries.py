"""Charges each retry to the incident that spent it."""

from bisect import bisect_right, insort
from collections import Counter as Sum
from collections.abc import Callable
from math import inf

from diagnosis.categories import Blame
from diagnosis.context import JobContext
from diagnosis.facts import Spent
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.kinds.tally import Counter, Spend
from diagnosis.times import moment
from diagnosis.tolerances import STAMP
from diagnosis.verdict import Budget, Count, Incident, Retries


def retries(context: JobContext, analyses: list[IncidentAnalysis]) -> Retries:
    """Counts the job's retries, and sets each incident's `counted` and `uncounted`."""
    incident_of = _incident_lookup(context, analyses)
    uncounted = _charge_uncounted(context, analyses, incident_of) + sum(
        compacted.uncounted for compacted in context.facts.folds
    )
    _add_compacted(context, analyses)
    if not context.tally.counters:
        rule = f"Cannot count this job's retries: {context.uncountable}."
        return Retries(rule=rule, countable=False, exact=False, uncounted=uncounted)
    top = context.tally.counters[0]
    history, total = [], 0
    for spend in top.spends:
        total += spend.amount
        if spend.at:
            history.append(Count(moment(spend.at), total))
        if spend.amount > 0 and (incident := incident_of(spend)):
            incident.counted += spend.amount
    return Retries(
        limit=top.limit,
        counted=top.counted,
        fails_at=top.fails_at,
        uncounted=uncounted,
        unlimited=top.unlimited,
        exact=not _may_have_missed_some(context, top) and top.counted == top.seen,
        incidents_left=_incidents_left(context, top, analyses),
        rule=top.rule,
        budgets=[_budget(counter) for counter in context.tally.counters],
        history=history,
        by_blame=_by_blame(context, top, incident_of),
    )


def spent(context: JobContext, analyses: list[IncidentAnalysis]) -> dict[str, Spent]:
    """What each budget has spent, since any of them may yet end the job. Call it after `retries`."""
    incident_of = _incident_lookup(context, analyses)
    return {each.name: Spent(each.seen, _by_blame(context, each, incident_of)) for each in context.tally.counters}


def _may_have_missed_some(context: JobContext, top: Counter) -> bool:
    if any(gap.lost for gap in context.gaps) or any(context.unseen_since(pod) < inf for pod in context.pods):
        return True
    if context.ending is None or top.published == top.counted:
        return False
    came_late = context.facts.root.seen > context.ending.at - STAMP and context.ending.state != "deleted"
    return context.lacks_pods or (came_late and len(context.replicas) < context.size)


def cost(top: Counter, analyses: list[IncidentAnalysis]) -> int:
    """The retries that the next incident is expected to spend: as many as the last crash that is over."""
    crashes = (analysis.incident for analysis in reversed(analyses) if analysis.cause.signal.basis != "cluster")
    return next((i.counted for i in crashes if i.counted and (i.recovered_at or i.ended_job)), top.cost)


def _incidents_left(context: JobContext, top: Counter, analyses: list[IncidentAnalysis]) -> int | None:
    if context.ending and context.ending.state == "failed":
        return 0
    if top.fails_at is None:
        return None
    return max(int(top.left) - 1, 0) // (cost(top, analyses) if top.cost > 1 or analyses else 1)


def _budget(counter: Counter) -> Budget:
    differs = counter.published is not None and counter.published != counter.counted
    return Budget(
        name=counter.name,
        limit=counter.limit,
        counted=counter.counted,
        fails_at=counter.fails_at,
        rule=counter.rule,
        published=counter.published,
        difference=counter.difference if differs else None,
    )


def _add_compacted(context: JobContext, analyses: list[IncidentAnalysis]) -> None:
    for compacted in context.facts.folds:
        for counter in context.tally.counters:
            if amount := compacted.spent.get(counter.name, Spent()).counted:
                insort(counter.spends, Spend(compacted.start, amount))
        if compacted.ongoing and (
            index := bisect_right(analyses, compacted.start, key=lambda analysis: analysis.group.began)
        ):
            for top in context.tally.counters[:1]:
                analyses[index - 1].incident.counted += sum(compacted.spent.get(top.name, Spent()).by_blame.values())
            analyses[index - 1].incident.uncounted += compacted.uncounted


def _by_blame(
    context: JobContext, counter: Counter, incident_of: Callable[[Spend], Incident | None]
) -> dict[Blame, int]:
    by_blame: Sum[Blame] = Sum()
    for compacted in context.facts.folds:
        by_blame.update(compacted.spent.get(counter.name, Spent()).by_blame)
    for spend in counter.spends:
        if spend.amount > 0 and (incident := incident_of(spend)):
            by_blame[incident.first_failure.blame] += spend.amount
    return dict(sorted(by_blame.items()))


def _incident_lookup(context: JobContext, analyses: list[IncidentAnalysis]) -> Callable[[Spend], Incident | None]:
    by_run: dict[tuple[str, str, int | None], Incident] = {}
    for analysis in analyses:
        for failure in analysis.group.signals:
            if failure.pod:
                by_run[failure.pod.uid, failure.attempt.container, failure.attempt.restart] = analysis.incident
                by_run[failure.pod.uid, "", None] = analysis.incident

    def incident_of(spend: Spend) -> Incident | None:
        if spend.pod_uid:
            return by_run.get((spend.pod_uid, spend.container, spend.restart))
        index = bisect_right(analyses, spend.at + STAMP, key=lambda analysis: analysis.group.began)
        return analyses[index - 1].incident if index and not context.facts.is_folded(spend.at) else None

    return incident_of


def _charge_uncounted(
    context: JobContext, analyses: list[IncidentAnalysis], incident_of: Callable[[Spend], Incident | None]
) -> int:
    replaced = [pod for pod in context.pods if pod.uid in context.tally.free_pods and context.successor(pod)]
    total = 0
    for spend in [*(Spend(0, 1, pod.uid) for pod in replaced), *context.tally.free_restarts]:
        incident = incident_of(spend)
        if incident:
            incident.uncounted += spend.amount
        if incident or not spend.pod_uid or spend.container:  # a pod replaced after a plain suspension had not failed
            total += spend.amount
    for analysis in analyses:
        restarts = Sum(failure.pod.uid for failure in analysis.group.signals if failure.restarted and failure.pod)
        analysis.incident.uncounted += max(restarts.values(), default=0)
        total += max(restarts.values(), default=0)
    return total
