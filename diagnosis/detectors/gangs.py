"""Events that Volcano and KAI put on a PodGroup, and often on none of its pods."""

import re
from collections.abc import Iterator
from math import inf

from msgspec.structs import replace

from diagnosis.arguments import Candidate, note
from diagnosis.context import JobContext
from diagnosis.facts import EventFact, PodFact
from diagnosis.incidents.placement import HOSTS
from diagnosis.pods import deleted_at, scheduled_at
from diagnosis.signals import Signal, step
from diagnosis.stages import DETECTORS
from diagnosis.tolerances import CLOCK_TOLERANCE

KAI = "the KAI scheduler"
KAI_ADVICE = "Use a priority class that KAI does not preempt (100 or more), and stay within the queue's quota."
GROUPS = ("PodGroup", "KAIPodGroup")
# KAI uses this wording for a preemption, a reclaim and a consolidation, but not when it evicts the rest of a gang.
_PREEMPTED = re.compile(r"Pod [^/\s]+/(\S+) was preempted")
_GIVES_NO_REASON = re.compile(
    r"pod group is not ready|minAvailable is satisfied|^Unable to schedule pod(group)?\W*$", re.IGNORECASE
)
_MENTIONS_GANG = re.compile(r"tasks in gang|minAvailable|pod ?group", re.IGNORECASE)
_GROUP_NAMES = ("scheduling.k8s.io/group-name", "pod-group-name")  # the annotations of Volcano and of KAI


def preempted_pod(event: EventFact) -> str | None:
    """The name of the pod that KAI preempted."""
    named = _PREEMPTED.match(event.message) if event.reason == "Evict" else None
    return named[1] if named else None


def preemption_of(context: JobContext, pod: PodFact) -> EventFact | None:
    """KAI's event for the pod. Pod names are reused, so the event must be close in time to this pod's deletion."""
    deleted = deleted_at(pod)
    for event in context.job_events:
        in_time = deleted is None or event.at - CLOCK_TOLERANCE <= deleted <= event.last_at + CLOCK_TOLERANCE
        if preempted_pod(event) == pod.name and in_time:
            return event
    return None


def with_reason(context: JobContext, message: str, since: float) -> str:
    """If the message says only that the gang is waiting, prefixes the scheduler's reason, such as a queue's quota."""
    if not _GIVES_NO_REASON.search(message):
        return message
    reasons = [event for event in refusals(context) if event.last_at >= since - CLOCK_TOLERANCE]
    reason = next((event for event in reversed(reasons) if not _GIVES_NO_REASON.search(event.message)), None)
    return f"{reason.message.strip().rstrip('.')}: {message}" if reason else message


def refusals(context: JobContext) -> list[EventFact]:
    """The Unschedulable events of the job's PodGroups, oldest first."""
    events = (event for event in context.job_events if event.about.kind in GROUPS and event.reason == "Unschedulable")
    return sorted(events, key=lambda event: event.last_at)


@HOSTS.rule("whole-gang-waits")
def whole_gang_waits(candidate: Candidate, context: JobContext) -> Candidate | None:
    """A gang is scheduled all at once or not at all. While none of its pods has a node, no single pod is named."""
    signal, pod = candidate.signal, candidate.pod
    if pod is None or signal.category != "unschedulable" or len(context.replicas) < 2:
        return None
    in_a_gang = any(name in pod.annotations for name in _GROUP_NAMES) or _MENTIONS_GANG.search(signal.message)
    peers = filter(None, (context.pod_of(replica, signal.at) for replica in context.replicas))
    if not in_a_gang or any((scheduled_at(peer) or inf) <= signal.at + CLOCK_TOLERANCE for peer in peers):
        return None
    argument = note(step("condition", "The pods are placed as a gang, and none of them had a node."))
    return replace(candidate, pod=None, arguments=(*candidate.arguments, argument))


@DETECTORS.rule("preempted-pod-is-gone")
def preempted_pod_is_gone(context: JobContext) -> Iterator[Signal]:
    """If a KAI event reports a preemption, it counts even when the pod that it names is not in the evidence."""
    previous_at = -CLOCK_TOLERANCE
    for event in context.job_events:
        name = preempted_pod(event)
        if name is None or context.facts.is_folded(event.at):
            continue
        # A pod that was created after the event has only reused the name.
        is_known = any(pod.name == name and (pod.created or 0) < event.at for pod in context.pods)
        is_same_gang = event.at - previous_at <= CLOCK_TOLERANCE
        previous_at = event.at
        if not is_known and not is_same_gang:
            starts = (context.started_at(pod, run) for pod in context.pods for run in pod.runs)
            yield Signal(
                role="cause",
                category="preemption",
                message=event.message,
                actor=KAI,
                advice=KAI_ADVICE,
                at=event.at,
                seen=event.seen,
                resumed=min((at for at in starts if at > event.at), default=None),
                basis="cluster",
                steps=[step("event", f"KAI reported: {event.message}", event.at)],
            )
