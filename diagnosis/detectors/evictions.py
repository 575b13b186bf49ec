"""Pods that were evicted or preempted through the API server."""

from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.clocks import when
from diagnosis.context import JobContext
from diagnosis.detectors import actors, gangs
from diagnosis.facts import Condition, EventFact, NodeFact, PodFact
from diagnosis.pods import COLLECTED, deleted_at, disruption, has_status
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal, step
from diagnosis.tolerances import OUT_OF_STEP, SPOT_NOTICE
from diagnosis.verdict import Step

_NOT_READY = {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
_TAINT_MANAGER = "the taint manager"


class Eviction(NamedTuple):
    context: JobContext
    pod: PodFact
    node: NodeFact | None
    condition: Condition | None
    preemption: EventFact | None
    at: float
    seen: float

    @property
    def reason(self) -> str:
        return self.condition.reason if self.condition else ""

    @property
    def is_from_spot_node(self) -> bool:
        return self.node is not None and actors.is_spot(self.node.state_at(self.at).labels)

    def signal(self, category: Category, message: str, actor: str | None, *steps: Step) -> Signal:
        return Signal(
            role="cause",
            category=category,
            message=message.strip(),
            actor=actor,
            at=self.at,
            seen=self.seen,
            steps=list(steps),
        )


EVICTORS = RuleSet[[Eviction], Signal]("Who evicted a pod?", Signal.credited)


def evicted(context: JobContext, pod: PodFact) -> Signal | None:
    """A pod was evicted if Kubernetes marked it as disrupted, or if an event announced its deletion."""
    eviction = _eviction(context, pod)
    signal = EVICTORS.first(eviction) if eviction else None
    if signal is None or eviction is None or eviction.condition is None:
        return signal
    condition = eviction.condition
    text = f"{pod.name} was marked {condition.type} ({condition.reason}): {condition.message}".rstrip(": ")
    return replace(signal, steps=[step("condition", text, eviction.at, pod), *signal.steps])


def _eviction(context: JobContext, pod: PodFact) -> Eviction | None:
    condition = disruption(pod) or pod.first("TerminationTarget")
    deleted = deleted_at(pod)
    # An announced eviction may be refused. So an event counts only if the pod was deleted, or we have no status for it.
    if condition is None and deleted is None and has_status(pod):
        return None
    events = context.events(pod)
    preemption = next((event for event in events if event.reason in ("Preempted", "Evict")), None)
    preemption = preemption or gangs.preemption_of(context, pod)
    announcement = preemption or next(filter(actors.of_pod_event, events), None)
    if condition and condition.reason == COLLECTED and announcement:
        at, seen = min(condition.time, announcement.at), announcement.seen
    elif condition:
        at, seen = when(condition.at, condition.seen), condition.seen
    elif announcement:
        at, seen = deleted or announcement.at, pod.deleting_seen or announcement.seen
    else:
        return None
    return Eviction(context, pod, context.node(pod), condition, preemption, at, seen)


def _schedulers_report(eviction: Eviction) -> list[Step]:
    event = eviction.preemption
    if event is None:
        return []
    return [step("event", f"{event.source or 'The scheduler'} reported: {event.message}", event.at, eviction.pod)]


@EVICTORS.rule("evicted-by-kueue")
def by_kueue(eviction: Eviction) -> Signal | None:
    """A pod with the TerminationTarget condition was preempted by Kueue."""
    condition = eviction.condition
    if condition is None or condition.type != "TerminationTarget":
        return None
    return eviction.signal("preemption", f"Evicted by Kueue: {condition.message}", "Kueue")


@EVICTORS.rule("preempted-by-kai")
def by_kai(eviction: Eviction) -> Signal | None:
    """A pod that an Evict event on its PodGroup names as preempted was preempted by the KAI scheduler."""
    event = eviction.preemption
    if event is None or not gangs.preempted_pod(event):
        return None
    signal = eviction.signal("preemption", event.message, gangs.KAI, *_schedulers_report(eviction))
    return replace(signal, advice=gangs.KAI_ADVICE)


@EVICTORS.rule("evicted-by-volcano")
def by_volcano(eviction: Eviction) -> Signal | None:
    """A pod with any other Evict event was preempted by the Volcano scheduler."""
    event = eviction.preemption
    if event is None or event.reason != "Evict":
        return None
    return eviction.signal("preemption", event.message, "the Volcano scheduler", *_schedulers_report(eviction))


@EVICTORS.rule("preempted-by-scheduler")
def by_scheduler(eviction: Eviction) -> Signal | None:
    """A pod with a preemption condition or event was preempted by the scheduler. The verdict names the pod that took
    its place, if the event does.
    """
    event = eviction.preemption
    if event is None and "Preempt" not in eviction.reason:
        return None
    winner = f"pod {event.related}" if event and event.related else "a pod of higher priority"
    message = f"Preempted by the scheduler to make room for {winner}"
    return eviction.signal("preemption", message, "the scheduler", *_schedulers_report(eviction))


@EVICTORS.rule("evicted-by-known-actor")
def by_known_actor(eviction: Eviction) -> Signal | None:
    """If events or taints point to an autoscaler or a cloud provider, the eviction is attributed to it."""
    found = actors.identify(eviction.context, eviction.pod, eviction.at)
    if found is None:
        return None
    actor, steps = found
    signal = eviction.signal(actor.category, f"Evicted because {actor.name} {actor.did}", actor.name, *steps)
    only_karpenters_taint = actor.name == actors.KARPENTER and all(each.source == "node" for each in steps)
    if only_karpenters_taint and eviction.is_from_spot_node:
        signal = replace(signal, doubt="With no event, a spot interruption would look the same.")
    return replace(signal, advice=actor.advice)


@EVICTORS.rule("evicted-from-unready-node")
def from_unready_node(eviction: Eviction) -> Signal | None:
    """If the taint manager deleted the pod from a node that was not ready, the pod was lost with that node."""
    node = eviction.node
    if eviction.reason != "DeletionByTaintManager" or node is None:
        return None
    if _NOT_READY.isdisjoint(node.state_at(eviction.at).taints):
        return None
    return eviction.signal("node_lost", f"Deleted because {eviction.pod.node} stayed not ready", _TAINT_MANAGER)


@EVICTORS.rule("evicted-by-taint")
def by_taint(eviction: Eviction) -> Signal | None:
    """Any other deletion by the taint manager counts as a drain, caused by a NoExecute taint on the node."""
    if eviction.reason != "DeletionByTaintManager":
        return None
    message = "Deleted because its node got a NoExecute taint that it does not tolerate"
    signal = eviction.signal("drain", message, _TAINT_MANAGER)
    return replace(signal, advice="Find out who tainted the node, or tolerate that taint.")


@EVICTORS.rule("evicted-by-device-taint")
def by_device_taint(eviction: Eviction) -> Signal | None:
    """If the pod was deleted because one of its devices got a NoExecute taint, that counts as a drain."""
    if eviction.reason != "DeletionByDeviceTaintManager":
        return None
    signal = eviction.signal("drain", "Deleted because one of its devices got a NoExecute taint", _TAINT_MANAGER)
    return replace(signal, advice="Find out why the device was tainted, in its ResourceSlice or a DeviceTaintRule.")


@EVICTORS.rule("evicted-before-spot-node-went")
def before_spot_node_went(eviction: Eviction) -> Signal | None:
    """If the pod was evicted from a spot node that left the cluster soon after, and nothing shows by whom, the node was
    probably reclaimed.
    """
    pod, node = eviction.pod, eviction.node
    if node is None or not eviction.is_from_spot_node or (node.gone_seen or inf) > eviction.at + SPOT_NOTICE:
        return None
    evidence = step("node", f"{pod.node} was removed from the cluster.", node.gone_seen, pod)
    signal = eviction.signal("spot_reclaim", f"Evicted from spot node {pod.node}, which then went away", None, evidence)
    # By default the AWS termination handler leaves neither an event nor a taint.
    return replace(signal, doubt="No event or taint says that the node was reclaimed.")


@EVICTORS.rule("evicted-by-drain")
def by_drain(eviction: Eviction) -> Signal | None:
    """If the pod was evicted from a cordoned node, and nothing points to an autoscaler, that counts as a drain."""
    pod, node = eviction.pod, eviction.node
    if node is None or not any(node.state_at(at).cordoned for at in (eviction.at, eviction.at + OUT_OF_STEP)):
        return None
    evidence = step("node", f"{pod.node} was cordoned, and no autoscaler claimed it.", None, pod)
    return eviction.signal("drain", f"Evicted by a drain of {pod.node}", "a drain", evidence)


@EVICTORS.rule("evicted-by-unknown")
def by_unknown(eviction: Eviction) -> Signal:
    """Any other eviction counts as a drain, and confidence is at most medium. The Eviction API does not record who
    called it.
    """
    signal = eviction.signal("drain", "Evicted through the Eviction API, which does not record its caller", None)
    return replace(signal, doubt="No event, taint or cordon says who asked for the eviction.")
