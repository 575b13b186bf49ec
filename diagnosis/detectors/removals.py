"""Pods that the cluster removed: evicted, preempted, refused, or lost with their node."""

from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.detectors import evictions, kubelet, lost_nodes
from diagnosis.facts import PodFact
from diagnosis.pods import created_at, main_container, main_runs
from diagnosis.rulebook import RuleSet
from diagnosis.signals import BEFORE_START, PodAttempt, Signal
from diagnosis.tolerances import OUT_OF_STEP, UNCHECKED_SKEW

REMOVALS = RuleSet[[JobContext, PodFact], Signal]("Did the cluster remove a pod?", Signal.credited)
REMOVALS.rule("refused-after-reboot")(kubelet.refused_after_reboot)
REMOVALS.rule("ended-by-kubelet")(kubelet.ended_by_kubelet)
REMOVALS.rule("node-lost")(lost_nodes.node_lost)
REMOVALS.rule("evicted")(evictions.evicted)

TOO_LATE = RuleSet[[Signal, JobContext, PodFact], bool]("Did a removal come too late to matter?")


def removal_of(context: JobContext, pod: PodFact) -> Signal | None:
    """The pod's removal, with the attempt that it ended. If there are several, the first fatal one is used."""
    in_time = (found for found in REMOVALS.each(context, pod) if not TOO_LATE.any(found, context, pod))
    removal = min(in_time, key=lambda signal: signal.non_fatal, default=None)
    if removal is None:
        return None
    main, runs = main_container(pod), main_runs(pod)
    attempt, since = PodAttempt(main, 0, BEFORE_START), created_at(pod)
    if runs:
        attempt = PodAttempt(main, runs[-1].restart + _came_after_the_exit(removal, context, pod))
        since = context.started_at(pod, runs[-1])
    resumed = removal.resumed or context.resumed_at(pod, main, runs[-1].restart if runs else 0)
    return replace(removal, pod=pod, basis="cluster", attempt=attempt, since=since, resumed=resumed)


def _came_after_the_exit(removal: Signal, context: JobContext, pod: PodFact) -> bool:
    """Never true for the kubelet: it reports only after stopping the containers, so the order shows nothing."""
    runs = main_runs(pod)
    if not runs or removal.actor == kubelet.KUBELET:
        return False
    # Compare timestamps, since the change may have been slow to reach us.
    stamped = min(removal.at, pod.deleting or inf)
    exited_long_before = (context.finished_at(pod, runs[-1]) or inf) < stamped - UNCHECKED_SKEW - OUT_OF_STEP
    return exited_long_before or (runs[-1].finished_seen or inf) < removal.seen


@TOO_LATE.rule("removed-after-exit")
def removed_after_exit(removal: Signal, context: JobContext, pod: PodFact) -> bool:
    """If the training container had already exited and would not restart, the pod's removal is ignored."""
    if not _came_after_the_exit(removal, context, pod):
        return False
    return pod.restart_policy == "Never" or main_runs(pod)[-1].exit_code == 0


@TOO_LATE.rule("trainer-long-dead")
def trainer_long_dead(removal: Signal, context: JobContext, pod: PodFact) -> bool:
    """If the kubelet ended a pod minutes after its training container had exited, the removal is ignored. Another
    container had kept the pod alive.
    """
    return removal.actor == kubelet.KUBELET and kubelet.came_long_after_the_trainer(context, pod)
