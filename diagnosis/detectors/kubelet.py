"""Pods that their own kubelet ended or refused."""

import re

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.context import JobContext
from diagnosis.detectors import actors, lost_nodes, reboots
from diagnosis.facts import EventFact, PodFact
from diagnosis.pods import disruption, ended_at, main_runs
from diagnosis.signals import Signal, step
from diagnosis.times import earliest
from diagnosis.tolerances import LONGEST_STOP

KUBELET = "the kubelet"
_OWN_LIMITS: tuple[tuple[re.Pattern[str], Category], ...] = (
    (re.compile(r'EmptyDir volume "[^"]*(?:shm|shared-?mem)', re.IGNORECASE), "shared_memory"),  # by its usual names
    (re.compile(r"exceeded its local ephemeral storage|usage exceeds the total limit|EmptyDir volume"), "disk_full"),
)
_BROKEN_GPU = re.compile(r"GPU is lost|no healthy devices|unhealthy devices|nvml", re.IGNORECASE)
_PLUGIN_DOWN = re.compile(r"unregistered device|Allocate failed.*(rpc|device plugin|endpoint)", re.IGNORECASE)
_DRIVER_DOWN = re.compile(r"driver not loaded|driver/library version mismatch", re.IGNORECASE)
_REFUSALS = (
    "UnexpectedAdmissionError",
    "NodeAffinity",
    "TaintToleration",
    "TopologyAffinityError",
    "SMTAlignmentError",
    "SysctlForbidden",
    "OutOf",  # followed by the resource
)
_OTHER_REASONS: dict[str, Category] = {
    "Preempting": "preemption",
    "DeadlineExceeded": "deadline",
    "Terminated": "node_lost",
    "Shutdown": "node_lost",
    "NodeShutdown": "node_lost",
}


def ended_by_kubelet(context: JobContext, pod: PodFact) -> Signal | None:
    """If the kubelet evicted or rejected the pod, or ended it for a node shutdown, the kubelet's reason decides the
    category.
    """
    event = _event(context, pod)
    reason, message = _reason(pod, event)
    category = _category(reason, message)
    if category is None:
        return None
    seen = earliest(event.seen if event else None, pod.ended_seen) or pod.seen
    at = _began(context, pod, event) or ended_at(pod) or seen
    signal = Signal(
        role="cause",
        category=category,
        message=(message or reason).strip(),
        actor=KUBELET,
        doubt="A device plugin that has just restarted reports the same." if "no healthy devices" in message else "",
        at=at,
        seen=seen,
        steps=[step("condition", f"The kubelet ended {pod.name} ({reason}): {message}".strip(), at, pod)],
    )
    return lost_nodes.shutdown(context, pod, signal) if category == "node_lost" else signal


def refused_after_reboot(context: JobContext, pod: PodFact) -> Signal | None:
    """After a reboot the kubelet admits its pods again. If it then rejects a pod that had been running, the reboot is
    the cause.
    """
    runs = main_runs(pod)
    if not runs or not pod.reason.startswith(_REFUSALS):
        return None
    loss = reboots.died_with_node(context, pod, runs[-1])
    refusal = step("condition", f"The kubelet then refused {pod.name} ({pod.reason}): {pod.message}", None, pod)
    return replace(loss, steps=[*loss.steps, refusal]) if loss else None


def came_long_after_the_trainer(context: JobContext, pod: PodFact) -> bool:
    """Whether the kubelet acted minutes after the trainer had exited. All these times are by the node's clock."""
    runs = main_runs(pod)
    if not runs or not runs[-1].finished or pod.restart_policy != "Never":
        return False
    event = _event(context, pod)
    acted = event.at if event else max(run.finished or 0 for run in pod.runs)
    return runs[-1].finished < acted - LONGEST_STOP


def _event(context: JobContext, pod: PodFact) -> EventFact | None:
    """The kubelet's event about ending the pod. It comes at once, while the status waits for containers to stop."""
    own = (event for event in context.events(pod) if actors.of_pod_event(event) is None)
    return next((event for event in own if _category(event.reason, event.message)), None)


def _reason(pod: PodFact, event: EventFact | None) -> tuple[str, str]:
    """The kubelet's reason for ending the pod, and its message."""
    if event and not pod.reason:
        return event.reason, event.message
    condition = disruption(pod)
    if condition and condition.reason == "TerminationByKubelet" and not pod.reason:
        return "Terminated" if "shutdown" in condition.message else "Evicted", condition.message
    return pod.reason, pod.message


def _category(reason: str, message: str) -> Category | None:
    if reason.startswith(_REFUSALS) or message.startswith("Pod was rejected"):
        if _BROKEN_GPU.search(message) and not _DRIVER_DOWN.search(message):
            return "gpu_hardware"
        return "node_software" if _PLUGIN_DOWN.search(message) or _DRIVER_DOWN.search(message) else "admission"
    if reason == "Evicted":
        return next((category for words, category in _OWN_LIMITS if words.search(message)), "node_pressure")
    return _OTHER_REASONS.get(reason)


def _began(context: JobContext, pod: PodFact, event: EventFact | None) -> float | None:
    """When the kubelet acted: the earliest of its event, the SIGTERM in the trainer's log, and the trainer's exit."""
    stamps = [event.at] if event else []
    exited = None
    for run in main_runs(pod)[-1:]:
        exited = context.finished_at(pod, run)
        log = context.logs(pod).get((run.container, run.restart))
        logged_errors = [failed.logged_error for failed in log.summary.failed_attempts] if log else []
        stamps += [
            logged_error.at for logged_error in logged_errors if logged_error.role == "stopped" and logged_error.at
        ][:1]
    return earliest(exited, *(context.true_time(pod, stamp) for stamp in stamps))
