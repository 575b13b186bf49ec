"""Pods that were lost with their node. Such a pod reports nothing, and Kubernetes notices long after its peers do."""

from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.detectors import actors
from diagnosis.facts import PodFact
from diagnosis.objects.merging import MADE_UP_EXIT
from diagnosis.pods import COLLECTED, DELIBERATE, deleted_at, disruption, has_status, main_runs, scheduled_at
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal, credited, step
from diagnosis.tolerances import CASCADE, CLEAR_LEAD, NODE_GRACE, NODE_SETTLED, NODE_TOLERATION, UNCHECKED_SKEW
from diagnosis.verdict import Step


class Outage(NamedTuple):
    """Evidence that a pod's node was unreachable or gone."""

    noticed: float
    back: float | None  # when the node was ready again
    evidence: Step


def _credit(outages: list[Outage], rule: str) -> list[Outage]:
    return [Outage(noticed, back, *credited([evidence], rule)) for noticed, back, evidence in outages]


OUTAGES = RuleSet[[JobContext, PodFact], list[Outage]]("What shows that a node was lost?", _credit)
HARMLESS = RuleSet[[Outage, JobContext, PodFact], bool]("Did a pod survive its node's outage?")
EVICTED_FIRST = RuleSet[[Outage, JobContext, PodFact], bool]("Was a pod evicted before its node was lost?")
REASONS = RuleSet[[Signal, JobContext, PodFact, float], Signal]("Why did a node go away?", Signal.credited)


def node_lost(context: JobContext, pod: PodFact) -> Signal | None:
    """If a node became unreachable or was removed while a pod ran on it, the pod was lost with it. The loss is dated
    about 45 seconds before Kubernetes noticed.
    """
    outages = [outage for found in OUTAGES.each(context, pod) for outage in found]
    if not outages:
        return None
    fatal = [outage for outage in outages if not HARMLESS.any(outage, context, pod)]
    first = min(fatal, key=_noticed) if fatal else max(outages, key=_noticed)
    if EVICTED_FIRST.any(first, context, pod):
        return None
    signal = Signal(
        role="cause",
        category="node_lost",
        message=f"{_name(pod)} stopped responding",
        at=max(first.noticed - NODE_GRACE, _began(context, pod)),
        estimated=True,
        seen=first.noticed,
        steps=[outage.evidence for outage in sorted(fatal or [first], key=_noticed)],
    )
    if not fatal:
        doubt = "The node came back, and the pod was still at work on it."
        signal = replace(signal, non_fatal=True, resumed=first.back, doubt=doubt)
    elif _exit_seen(pod) is None:
        no_exit = step("missing", f"{pod.name} never reported an exit.", None, pod)
        signal = replace(signal, steps=[*signal.steps, no_exit])
    return REASONS.first(signal, context, pod, first.noticed) or signal


def shutdown(context: JobContext, pod: PodFact, ended: Signal) -> Signal:
    """Refines the signal of a pod that its kubelet ended because the node was shutting down."""
    signal = replace(ended, message=f"{_name(pod)} was shut down")
    return REASONS.first(signal, context, pod, signal.at) or signal


def _noticed(outage: Outage) -> float:
    return outage.noticed


def _name(pod: PodFact) -> str:
    return f"Node {pod.node}" if pod.node else "Its node"


def _began(context: JobContext, pod: PodFact) -> float:
    runs = main_runs(pod)
    return context.started_at(pod, runs[-1]) if runs else scheduled_at(pod) or 0.0


def _exit_seen(pod: PodFact) -> float | None:
    runs = main_runs(pod)
    return runs[-1].finished_seen if runs and runs[-1].reason != MADE_UP_EXIT else None


def _while_it_ran(outages: list[Outage], context: JobContext, pod: PodFact) -> list[Outage]:
    if not outages or not has_status(pod):
        return outages
    until = min(
        _exit_seen(pod) or inf,  # an exit that reached us shows that the node was alive until then
        (pod.gone_seen or inf) + CASCADE,  # a pod may be deleted before its node is marked
        inf if main_runs(pod) else pod.ended_seen or inf,
        context.unseen_since(pod),  # after we lost sight of the pod, the job may have ended before the node went
    )
    return [outage for outage in outages if _began(context, pod) <= outage.noticed < until]


@OUTAGES.rule("node-unreachable")
def unreachable(context: JobContext, pod: PodFact) -> list[Outage]:
    """A node was lost if its Ready condition turned Unknown while the pod was running."""
    node = context.node(pod)
    ready = [condition for condition in node.conditions if condition.type == "Ready"] if node else []
    outages = []
    for index, condition in enumerate(ready):
        if condition.status == "Unknown":
            back = next((later.time for later in ready[index:] if later.status == "True"), None)
            text = f"Kubernetes marked {pod.node} unreachable, which it does about {NODE_GRACE:.0f} s after a node"
            outages.append(Outage(condition.time, back, step("node", f"{text} goes silent.", condition.time, pod)))
    return _while_it_ran(outages, context, pod)


@OUTAGES.rule("node-deleted")
def deleted(context: JobContext, pod: PodFact) -> list[Outage] | None:
    """A node was lost if it was deleted while the pod was running."""
    node = context.node(pod)
    if node is None or not node.gone_seen:
        return None
    evidence = step("node", f"{pod.node} was removed from the cluster.", node.gone_seen, pod)
    return _while_it_ran([Outage(node.gone_seen, None, evidence)], context, pod)


@OUTAGES.rule("node-not-ready-event")
def not_ready_event(context: JobContext, pod: PodFact) -> list[Outage] | None:
    """If the node's status is not available, a NodeNotReady event on the pod shows that the node was lost."""
    node = context.node(pod)
    if node and node.current("Ready"):
        return None
    outages = []
    for event in context.events(pod):
        if event.reason == "NodeNotReady":
            due = event.last_at + NODE_TOLERATION
            was_spared = pod.alive and not pod.deleting and context.now > due
            evidence = step("event", f"On {pod.name}: {event.message}", event.at, pod)
            outages.append(Outage(event.at, due if was_spared else None, evidence))
    return _while_it_ran(outages, context, pod)


@OUTAGES.rule("pod-collected")
def collected(context: JobContext, pod: PodFact) -> list[Outage] | None:
    """A node was lost if the pod garbage collector deleted the pod, which it does when the node no longer exists."""
    condition = disruption(pod)
    if condition is None or condition.reason != COLLECTED:
        return None
    text = f"{pod.name} was collected: {condition.message or 'its node no longer exists'}"
    return [Outage(condition.time, None, step("condition", text, condition.time, pod))]


@EVICTED_FIRST.rule("marked-before-node-went")
def marked_before_node_went(outage: Outage, context: JobContext, pod: PodFact) -> bool:
    """If the pod was marked as evicted or preempted before its node was lost, the eviction is the cause."""
    condition = disruption(pod)
    return condition is not None and condition.reason in DELIBERATE and condition.time < outage.noticed


@EVICTED_FIRST.rule("announced-before-collection")
def announced_before_collection(outage: Outage, context: JobContext, pod: PodFact) -> bool:
    """If an autoscaler's event on the pod came no later than the garbage collector's mark, the eviction is the cause
    and not the lost node.
    """
    condition = disruption(pod)
    if condition is None or condition.reason != COLLECTED:
        return False
    # The collector's condition keeps the time of the eviction's, and the event comes just after that.
    return any(actors.of_pod_event(event) and event.at <= outage.noticed + CLEAR_LEAD for event in context.events(pod))


@HARMLESS.rule("succeeded-despite-absence")
def succeeded(outage: Outage, context: JobContext, pod: PodFact) -> bool:
    """If the pod went on to succeed, and was not deleted or evicted, it survived the outage."""
    runs = main_runs(pod)
    ended_well = bool(runs) and runs[-1].exit_code == 0
    return ended_well and deleted_at(pod) is None and not disruption(pod)


@HARMLESS.rule("node-came-back")
def came_back(outage: Outage, context: JobContext, pod: PodFact) -> bool:
    """If the pod was still running 30 seconds after its node came back, it survived the outage."""
    if outage.back is None:
        return False
    runs = main_runs(pod)
    finished = context.finished_at(pod, runs[-1]) if runs else None
    return (finished or inf) > outage.back + NODE_SETTLED and (deleted_at(pod) or inf) > outage.back


@REASONS.rule("reclaim-was-announced")
def reclaim_was_announced(loss: Signal, context: JobContext, pod: PodFact, noticed: float) -> Signal | None:
    """If the cloud provider announced a spot reclaim, that is why the node was lost. An autoscaler's notice does not
    count, since autoscalers also remove dead nodes.
    """
    found = actors.identify(context, pod, min(noticed, loss.at + UNCHECKED_SKEW))
    if found is None or found[0].category != "spot_reclaim":
        return None
    actor, steps = found
    message = f"Node {pod.node} was reclaimed by {actor.name}"
    return replace(loss, category="spot_reclaim", actor=actor.name, message=message, steps=loss.steps + steps, doubt="")


@REASONS.rule("spot-node-went")
def spot_node_went(loss: Signal, context: JobContext, pod: PodFact, noticed: float) -> Signal | None:
    """If a node that is labelled as spot shut down or was deleted, it was reclaimed."""
    node = context.node(pod)
    if node is None or not actors.is_spot(node.state_at(noticed).labels):
        return None
    if loss.estimated and not node.gone_seen:
        return None
    evidence = step("node", f"{pod.node} was labelled as a spot node.", None, pod)
    return replace(
        loss, category="spot_reclaim", message=f"Spot node {pod.node} went away", steps=[*loss.steps, evidence]
    )


@REASONS.rule("unknown-node-shut-down")
def unknown_node_shut_down(loss: Signal, context: JobContext, pod: PodFact, noticed: float) -> Signal | None:
    """If a node shut down gracefully and its labels are unknown, it was probably a spot node that was reclaimed.
    Confidence is at most medium.
    """
    if loss.estimated or context.node(pod) is not None:
        return None
    return replace(
        loss,
        category="spot_reclaim",
        message=f"{loss.message}, as happens when a spot node is reclaimed",
        doubt="The node's labels, which would tell if it was spot, are unknown.",
    )
