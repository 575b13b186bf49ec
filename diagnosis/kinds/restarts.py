"""The rule that Jobs and Kubeflow share: container restarts, summed over the pods that exist now."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diagnosis.clocks import when
from diagnosis.facts import PodFact
from diagnosis.kinds.base import Ending
from diagnosis.kinds.tally import Spend
from diagnosis.pods import deleted_at, ended_at, main_container, main_runs
from diagnosis.times import earliest
from diagnosis.tolerances import CONTROLLER_REACTION, OUT_OF_STEP


class Restarts(NamedTuple):
    """The changes of the count. `slack` is as in `Counter`."""

    spends: list[Spend]
    slack: int


class _Delta(NamedTuple):
    spend: Spend
    success: bool = False


def summed(
    pods: Iterable[PodFact],
    *,
    pending_too: bool,
    fails_at: int | None,
    ending: Ending | None,
    teardown_lead: float = CONTROLLER_REACTION,
) -> Restarts:
    """Follows the sum of the pods' restart counts over time, until the job ends.

    A pod's restarts leave the sum when it has stopped, and not when its deletion begins. Those of a pod that succeeded
    are still shown, as slack. Pods that stop within `teardown_lead` of the job's end do not lower the count.
    `pending_too` includes pods that are not yet Running.
    """
    if ending and ending.state == "deleted":  # a job's deletion may have no timestamp
        teardown_lead = max(teardown_lead, OUT_OF_STEP)
    deltas = sorted((delta for pod in pods for delta in _deltas(pod, pending_too)), key=lambda delta: delta.spend.at)
    spends: list[Spend] = []
    counted = shown = 0
    for spend, success in deltas:
        limit_reached = fails_at is not None and counted >= fails_at
        after_end = ending is not None and spend.at > ending.at
        if spend.amount > 0:
            if after_end and (limit_reached or not (ending and ending.by_backoff)):
                continue
        elif limit_reached or (ending and not success and spend.at > ending.at - teardown_lead):
            continue
        counted += spend.amount
        now_shown = max(shown, counted) if success or spend.amount > 0 else counted
        if now_shown != shown:
            spends.append(spend._replace(amount=now_shown - shown))
        shown = now_shown
    return Restarts(spends, shown - counted)


def each(pods: Iterable[PodFact], ending: Ending | None) -> list[Spend]:
    """Every container restart in the pods, for restarts that no limit counts."""
    return [spend for spend in summed(pods, pending_too=True, fails_at=None, ending=ending).spends if spend.amount > 0]


def _deltas(pod: PodFact, pending_too: bool) -> Iterator[_Delta]:
    running = pod.running_seen if pod.running_seen is not None or not main_runs(pod) else pod.seen
    if running is None and not pending_too:
        return
    deleted, left = deleted_at(pod), earliest(ended_at(pod), pod.gone_seen)
    counts: dict[str, int] = defaultdict(int)
    last = 0.0
    for run in pod.runs:
        at = when(run.started, run.seen)
        if run.restart <= counts[run.container] or (deleted is not None and at > deleted):
            continue
        if not pending_too and running is not None and run.container != main_container(pod):
            at = max(at, when(at, running))  # an init container's restarts count from when the pod runs
        yield _Delta(Spend(at, run.restart - counts[run.container], pod.uid, run.container, run.restart - 1))
        counts[run.container], last = run.restart, max(last, at)
    if left is not None and (total := sum(counts.values())):
        yield _Delta(Spend(max(left, last), -total, pod.uid), success=pod.phase == "Succeeded" and deleted is None)
