"""Charges each retry to the incident that spent it."""

from bisect import bisect_right, insort
from collections import Counter as Sum
from collections.abc import Callable
from math import inf

from diagnosis.categories import Blame
from diagnosis.clocks import STAMP
from diagnosis.facts import Spent
from diagnosis.incidents.describing import Case
from diagnosis.kinds.tally import Counter, Spend
from diagnosis.story import Story
from diagnosis.times import moment
from diagnosis.verdict import Budget, Count, Incident, Retries


def retries(story: Story, cases: list[Case]) -> Retries:
    """Also sets each incident's `counted` and `uncounted`."""
    incident_of = _charger(story, cases)
    uncounted = _charge_free(story, cases, incident_of) + sum(fold.uncounted for fold in story.facts.folds)
    _restore_folds(story, cases)
    if not story.tally.counters:
        rule = f"Cannot count this job's retries: {story.uncountable}."
        return Retries(rule=rule, countable=False, exact=False, uncounted=uncounted)
    top = story.tally.counters[0]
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
        exact=not _may_have_missed_some(story, top) and top.counted == top.seen,
        incidents_left=_incidents_left(story, top, cases),
        rule=top.rule,
        budgets=[_budget(counter) for counter in story.tally.counters],
        history=history,
        by_blame=_by_blame(story, top, incident_of),
    )


def spent(story: Story, cases: list[Case]) -> dict[str, Spent]:
    """Of every budget, since another may come to be the one that ends the job. Call it after `retries`."""
    incident_of = _charger(story, cases)
    return {each.name: Spent(each.seen, _by_blame(story, each, incident_of)) for each in story.tally.counters}


def _may_have_missed_some(story: Story, top: Counter) -> bool:
    if any(gap.lost for gap in story.gaps) or any(story.lost_sight(pod) < inf for pod in story.pods):
        return True
    if story.ending is None or top.published == top.counted:
        return False
    came_late = story.facts.root.seen > story.ending.at - STAMP and story.ending.state != "deleted"
    return story.lacks_pods or (came_late and len(story.replicas) < story.size)


def cost(top: Counter, cases: list[Case]) -> int:
    """What the next incident is expected to spend: as much as the last crash that ran its course."""
    crashes = (case.incident for case in reversed(cases) if case.origin.failure.basis != "cluster")
    return next((i.counted for i in crashes if i.counted and (i.recovered_at or i.ended_job)), top.cost)


def _incidents_left(story: Story, top: Counter, cases: list[Case]) -> int | None:
    if story.ending and story.ending.state == "failed":
        return 0
    if top.fails_at is None:
        return None
    return max(int(top.left) - 1, 0) // (cost(top, cases) if top.cost > 1 or cases else 1)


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


def _restore_folds(story: Story, cases: list[Case]) -> None:
    for fold in story.facts.folds:
        for counter in story.tally.counters:
            if amount := fold.spent.get(counter.name, Spent()).counted:
                insort(counter.spends, Spend(fold.start, amount))
        if fold.ongoing and (index := bisect_right(cases, fold.start, key=lambda case: case.group.began)):
            for top in story.tally.counters[:1]:
                cases[index - 1].incident.counted += sum(fold.spent.get(top.name, Spent()).by_blame.values())
            cases[index - 1].incident.uncounted += fold.uncounted


def _by_blame(story: Story, counter: Counter, incident_of: Callable[[Spend], Incident | None]) -> dict[Blame, int]:
    by_blame: Sum[Blame] = Sum()
    for fold in story.facts.folds:
        by_blame.update(fold.spent.get(counter.name, Spent()).by_blame)
    for spend in counter.spends:
        if spend.amount > 0 and (incident := incident_of(spend)):
            by_blame[incident.first_failure.blame] += spend.amount
    return dict(sorted(by_blame.items()))


def _charger(story: Story, cases: list[Case]) -> Callable[[Spend], Incident | None]:
    by_run: dict[tuple[str, str, int | None], Incident] = {}
    for case in cases:
        for failure in case.group.failures:
            if failure.pod:
                by_run[failure.pod.uid, failure.life.container, failure.life.restart] = case.incident
                by_run[failure.pod.uid, "", None] = case.incident

    def incident_of(spend: Spend) -> Incident | None:
        if spend.pod_uid:
            return by_run.get((spend.pod_uid, spend.container, spend.restart))
        index = bisect_right(cases, spend.at + STAMP, key=lambda case: case.group.began)
        return cases[index - 1].incident if index and not story.facts.is_folded(spend.at) else None

    return incident_of


def _charge_free(story: Story, cases: list[Case], incident_of: Callable[[Spend], Incident | None]) -> int:
    replaced = [pod for pod in story.pods if pod.uid in story.tally.free_pods and story.successor(pod)]
    total = 0
    for spend in [*(Spend(0, 1, pod.uid) for pod in replaced), *story.tally.free_restarts]:
        incident = incident_of(spend)
        if incident:
            incident.uncounted += spend.amount
        if incident or not spend.pod_uid or spend.container:  # a pod replaced after a plain suspension had not failed
            total += spend.amount
    for case in cases:
        rounds = Sum(failure.pod.uid for failure in case.group.failures if failure.restarted and failure.pod)
        case.incident.uncounted += max(rounds.values(), default=0)
        total += max(rounds.values(), default=0)
    return total
