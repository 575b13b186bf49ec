"""Works out who removed a pod. The Eviction API does not record its caller, so we go by events and taints."""

import re
from itertools import pairwise
from typing import NamedTuple

from diagnosis.categories import Category
from diagnosis.context import JobContext
from diagnosis.facts import EventFact, NodeState, PodFact
from diagnosis.rulebook import RuleSet
from diagnosis.signals import credited, step
from diagnosis.tolerances import CASCADE, DRAIN_NOTICE, OUT_OF_STEP
from diagnosis.verdict import Step

CLUSTER_AUTOSCALER, KARPENTER = "cluster-autoscaler", "Karpenter"
_HANDLER = "the AWS node termination handler"
_PROVIDER = "the cloud provider"
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
}


class Actor(NamedTuple):
    category: Category
    name: str
    did: str  # completes "<name> ..."
    advice: str = ""


_SPOT = Actor("spot_reclaim", _PROVIDER, "reclaimed the spot node")
_MAINTENANCE = Actor(
    "drain",
    _PROVIDER,
    "took the node away for maintenance or replacement",
    "No annotation prevents this: checkpoint often.",
)
_SCALE_DOWN = Actor(
    "autoscaler", CLUSTER_AUTOSCALER, "removed the node in a scale-down",
    'Annotate the pods with cluster-autoscaler.kubernetes.io/safe-to-evict: "false".',
)  # fmt: skip
_DISRUPTION = Actor(
    "autoscaler", KARPENTER, "removed the node", 'Annotate the pods with karpenter.sh/do-not-disrupt: "true".'
)
FORCED = Actor(
    "autoscaler", KARPENTER, "removed the node by force, as on expiry",
    "Raise the NodePool's expireAfter and terminationGracePeriod; do-not-disrupt only delays a forced removal.",
)  # fmt: skip
_HANDLER_DRAIN = Actor("drain", _HANDLER, "drained the node on a notice from AWS", _MAINTENANCE.advice)

# In order of precedence: Karpenter drains a reclaimed spot node too.
_ACTORS = (_SPOT, _MAINTENANCE, _SCALE_DOWN, FORCED, _DISRUPTION, _HANDLER_DRAIN)
_NODE_EVENTS = {
    "SpotInterrupted": _SPOT, "SpotInterruption": _SPOT, "PreemptScheduled": _SPOT, "RebalanceRecommendation": _SPOT,
    "InstanceStopping": _MAINTENANCE, "InstanceTerminating": _MAINTENANCE, "InstanceUnhealthy": _MAINTENANCE,
    "CapacityReservationInstanceInterrupted": _MAINTENANCE, "ScheduledEvent": _MAINTENANCE,
    "ASGLifecycle": _MAINTENANCE, "StateChange": _MAINTENANCE, "SQSTermination": _HANDLER_DRAIN,
    "CordonAndDrain": _HANDLER_DRAIN, "ScaleDown": _SCALE_DOWN, "DisruptionTerminating": _DISRUPTION,
}  # fmt: skip
_TAINTS = {
    "aws-node-termination-handler/spot-itn": _SPOT,
    "aws-node-termination-handler/rebalance-recommendation": _SPOT,
    "cloud.google.com/impending-node-termination": _MAINTENANCE,
    "aws-node-termination-handler/scheduled-maintenance": _MAINTENANCE,
    "aws-node-termination-handler/asg-lifecycle-termination": _MAINTENANCE,
    "ToBeDeletedByClusterAutoscaler": _SCALE_DOWN,
    "karpenter.sh/disrupted": _DISRUPTION,
    "karpenter.sh/disruption": _DISRUPTION,
}


def is_spot(labels: dict[str, str]) -> bool:
    return any(labels.get(key, "").lower() == value for key, value in _SPOT_LABELS.items())


def of_pod_event(event: EventFact) -> Actor | None:
    if event.reason == "ScaleDown":
        return _SCALE_DOWN
    if event.reason == "PodEviction":
        return _HANDLER_DRAIN
    by_karpenter = "karpenter" in event.source or re.match(r"Evicted pod\b", event.message)
    if event.reason in ("Evicted", "Disrupted") and by_karpenter:
        return FORCED if event.reason == "Disrupted" or "Forceful" in event.message else _DISRUPTION
    return None


class ActorEvidence(NamedTuple):
    actor: Actor
    evidence: Step


class Removal(NamedTuple):
    context: JobContext
    pod: PodFact
    at: float


def _credit(found: list[ActorEvidence], rule: str) -> list[ActorEvidence]:
    return [ActorEvidence(actor, *credited([evidence], rule)) for actor, evidence in found]


ACTOR_EVIDENCE = RuleSet[[list[ActorEvidence], Removal], list[ActorEvidence]]("Who removed a node?", _credit)


def identify(context: JobContext, pod: PodFact, at: float) -> tuple[Actor, list[Step]] | None:
    """Who removed the pod's node at about that time, with the evidence. None if nothing shows it."""
    found = ACTOR_EVIDENCE.revise([], Removal(context, pod, at))
    if not found:
        return None
    return min((each.actor for each in found), key=_ACTORS.index), [each.evidence for each in found]


@ACTOR_EVIDENCE.rule("node-event")
def node_event(found: list[ActorEvidence], removal: Removal) -> list[ActorEvidence]:
    """An event on the node, such as a spot interruption or a scale-down, shows who removed it. The event is ignored if
    the node became schedulable again afterwards.
    """
    events = [event for event in _node_announcements(removal) if event.reason in _NODE_EVENTS]
    return found + [
        ActorEvidence(_NODE_EVENTS[e.reason], _event_step(e, removal.pod.node, removal.pod)) for e in events
    ]


@ACTOR_EVIDENCE.rule("node-taint")
def node_taint(found: list[ActorEvidence], removal: Removal) -> list[ActorEvidence] | None:
    """The taint of an autoscaler or a termination handler on the node shows who removed it."""
    context, pod, at = removal
    node = context.node(pod)
    if node is None:
        return None
    # Node and pod changes arrive out of order, and a taint may be lifted within seconds, so check both times.
    taints = sorted({*node.state_at(at).taints, *node.state_at(at + OUT_OF_STEP).taints} & _TAINTS.keys())
    return found + [
        ActorEvidence(_TAINTS[t], step("node", f"{pod.node} carried the taint {t}.", None, pod)) for t in taints
    ]


@ACTOR_EVIDENCE.rule("pod-event")
def pod_event(found: list[ActorEvidence], removal: Removal) -> list[ActorEvidence]:
    """An event on the pod from an autoscaler or a termination handler shows who evicted it."""
    context, pod, at = removal
    events = [event for event in context.events(pod) if _announces(event, at)]
    return found + [ActorEvidence(actor, _event_step(e, pod.name, pod)) for e in events if (actor := of_pod_event(e))]


@ACTOR_EVIDENCE.rule("karpenter-grace-period")
def karpenter_grace_period(found: list[ActorEvidence], removal: Removal) -> list[ActorEvidence] | None:
    """Karpenter's grace period event shows a forced removal, but only if no other event gives a reason. Karpenter sends
    it for ordinary removals too.
    """
    deadline = next((e for e in _node_announcements(removal) if e.reason == "TerminationGracePeriodExpiring"), None)
    has_another_reason = any(each.actor is _DISRUPTION and each.evidence.source == "event" for each in found)
    if deadline is None or has_another_reason:
        return None
    return [*found, ActorEvidence(FORCED, _event_step(deadline, removal.pod.node, removal.pod))]


@ACTOR_EVIDENCE.rule("notice-on-spot-node")
def notice_on_spot_node(found: list[ActorEvidence], removal: Removal) -> list[ActorEvidence] | None:
    """A cloud provider's notice on a spot node counts as a spot reclaim, unless an event calls it maintenance."""
    node = removal.context.node(removal.pod)
    if node is None or not found or not is_spot(node.state_at(removal.at).labels):
        return None
    by_provider = min((each.actor for each in found), key=_ACTORS.index) in (_MAINTENANCE, _HANDLER_DRAIN)
    called_maintenance = any(each.actor is _MAINTENANCE and each.evidence.source == "event" for each in found)
    return [ActorEvidence(_SPOT, each.evidence) for each in found] if by_provider and not called_maintenance else None


def _node_announcements(removal: Removal) -> list[EventFact]:
    context, pod, at = removal
    node = context.node(pod)
    changes = pairwise(node.states if node else [])
    openings = (after.seen for before, after in changes if _is_unschedulable(before) and not _is_unschedulable(after))
    reopened = max((opened for opened in openings if opened < at - OUT_OF_STEP), default=0)
    return [event for event in context.node_events(pod) if _announces(event, at) and event.last_at >= reopened]


def _announces(event: EventFact, at: float) -> bool:
    """Allows for an event whose timestamp is a little later than the eviction that it announces."""
    return event.at - CASCADE <= at <= event.last_at + DRAIN_NOTICE


def _is_unschedulable(state: NodeState) -> bool:
    return state.cordoned or any(taint in _TAINTS for taint in state.taints)


def _event_step(event: EventFact, subject: str, pod: PodFact) -> Step:
    return step("event", f"{event.source or 'An event'} reported on {subject}: {event.message}", event.at, pod)
