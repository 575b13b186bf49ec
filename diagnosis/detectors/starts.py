"""Pods that could not start."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.categories import CATEGORIES, Category
from diagnosis.context import JobContext
from diagnosis.detectors import gangs
from diagnosis.detectors.start_errors import PULL_FAULTS, START_FAULTS, UNFAMILIAR, StartFault, most_informative
from diagnosis.facts import EventFact, PodFact
from diagnosis.pods import created_at, has_status, main_container, main_runs, over_at, scheduled_at
from diagnosis.rulebook import RuleSet
from diagnosis.shortening import shortened
from diagnosis.signals import BEFORE_START, PodAttempt, Signal, step
from diagnosis.stages import DETECTORS
from diagnosis.times import earliest
from diagnosis.tolerances import CLEAR_LEAD, OUT_OF_STEP
from diagnosis.verdict import Source

_WAITS: dict[str, Category] = {
    "ErrImagePull": "image_pull",
    "ImagePullBackOff": "image_pull",
    "InvalidImageName": "image_pull",
    "ErrImageNeverPull": "image_pull",
    "ImageInspectError": "image_pull",
    "CreateContainerConfigError": "config_error",
    "CreateContainerError": "config_error",
    "RunContainerError": "config_error",
    "PostStartHookError": "config_error",
}
_AFTER_CREATION = ("RunContainerError", "PostStartHookError")
# Messages about something that the manifest names, and that is missing or forbidden to the job.
_MAY_BE_MISNAMED = re.compile(
    r"not found|does(n't| not) exist|no such file|cannot find|type check failed|permission ?denied|access denied"
    r"|unauthenticated|invalid ?argument",
    re.IGNORECASE,
)
_ABOUT_CLAIMS = re.compile(r"opaque|decoding|ResourceClaim\S* .*not found|not allowed to use", re.IGNORECASE)
_DRIVER_ABSENT = re.compile(r"not registered|not found in the list of registered")
_ABSENT_QUEUE = re.compile(r"queue \S+ (does not exist|not found)", re.IGNORECASE)
_ABOUT_IMAGES = re.compile(r"pull image|image name|default image tag")
_ABSENT_OBJECT = re.compile(r'(secret|configmap)s? "[^"]*" not found|references non-existent', re.IGNORECASE)
_ABOUT_NETWORKS = re.compile(r"network|cni", re.IGNORECASE)
_ABOUT_VOLUMES = re.compile(r"persistentvolumeclaim|volume node affinity", re.IGNORECASE)
_PERMANENT = re.compile(r"not found|Multi-Attach")
_OFTEN_TRANSIENT = re.compile(r"failed to sync|timed out")
_KAI_REFUSALS = ("FailedBinding", "BindingError", "PodGrouperWarning")
_NO_QUEUE = StartFault("config_error", advice="Name a queue that exists, or create this one.")


class Blocker(NamedTuple):
    """What keeps a pod from starting."""

    category: Category
    message: str
    since: float
    source: Source
    is_error: bool  # False for a wait that usually ends by itself
    rule: str = ""  # the id of the rule that found it
    fault: StartFault | None = None  # what the message says about the cause

    @property
    def advice(self) -> str:
        return (self.fault and self.fault.advice) or CATEGORIES[self.category].advice

    def with_fault(self, fault: StartFault | None) -> "Blocker":
        return self._replace(category=fault.category, fault=fault) if fault else self


class BlockedInterval(NamedTuple):
    """How long a blocker kept a pod from starting."""

    context: JobContext
    pod: PodFact
    blocker: Blocker
    cleared: float | None
    until: float


def _credit(found: Blocker, rule: str) -> Blocker:
    return found._replace(rule=found.rule or rule)


BLOCKERS = RuleSet[[JobContext, PodFact], Blocker]("What keeps a pod from starting?", _credit)
START_EVENTS = RuleSet[[EventFact], Blocker]("Does an event show why a pod cannot start?", _credit)
DOUBTS = RuleSet[[Blocker], Blocker]("Could a blocked start have another cause?")
IS_FAILURE = RuleSet[[BlockedInterval], bool]("Is a blocked start a failure?")


def find_blocker(context: JobContext, pod: PodFact) -> Blocker | None:
    """The blocker at the furthest stage that the pod reached: scheduling, mounting, or creating containers."""
    found = BLOCKERS.first(context, pod)
    return found and DOUBTS.revise(found)


def cleared_at(context: JobContext, pod: PodFact, found: Blocker) -> float | None:
    if found.category == "unschedulable" or found.fault is _NO_QUEUE:
        return scheduled_at(pod)
    return earliest(*(context.started_at(pod, run) for run in pod.runs if run.seen > found.since))


def as_signal(context: JobContext, pod: PodFact, found: Blocker) -> Signal:
    main = main_container(pod)
    restart = sum(context.started_at(pod, run) < found.since - CLEAR_LEAD for run in main_runs(pod))
    signal = Signal(
        role="cause",
        category=found.category,
        message=found.message,
        pod=pod,
        attempt=PodAttempt(main, restart, BEFORE_START),
        at=found.since,
        since=created_at(pod),
        resumed=context.resumed_at(pod, main, restart - 1),
        steps=[step(found.source, f"{pod.name} could not start: {found.message}", found.since, pod)],
    )
    return (found.fault.applied_to(signal) if found.fault else signal).credited(found.rule)


@DETECTORS.rule("blocked-starts")
def blocked_starts(context: JobContext) -> Iterator[Signal]:
    """A pod that cannot start becomes a signal, if the reason is an error or the wait lasts too long."""
    for pod in context.pods:
        found = find_blocker(context, pod)
        if found and IS_FAILURE.any(_wait(context, pod, found)):
            seen = found.since if found.is_error else found.since + context.patience.pending
            yield replace(as_signal(context, pod, found), seen=seen)


def _wait(context: JobContext, pod: PodFact, found: Blocker) -> BlockedInterval:
    cleared = cleared_at(context, pod, found)
    if cleared is None and context.unseen_since(pod) < inf:  # it may have started as soon as we lost sight of it
        cleared = context.unseen_since(pod)
    ended = context.ending.at if context.ending else None
    return BlockedInterval(context, pod, found, cleared, earliest(cleared, over_at(pod), ended, context.now) or 0.0)


@BLOCKERS.rule("container-cannot-be-created")
def container_cannot_be_created(context: JobContext, pod: PodFact) -> Blocker | None:
    """A pod is blocked if a container's status says that its image cannot be pulled or that it cannot be created."""
    has_exit = {run.container for run in pod.runs if run.exit_code is not None}  # the exit already shows a failed start
    waits = (wait for wait in pod.waits if wait.reason not in _AFTER_CREATION or wait.container not in has_exit)
    wait = next((wait for wait in waits if wait.reason in _WAITS), None)
    if wait is None:
        return None
    category, message = _WAITS[wait.reason], wait.message or _last_failure(context, pod) or wait.reason
    if category == "image_pull":
        message = _why_not_pulled(context, pod, message)
        fault = PULL_FAULTS.first(message)
    else:
        fault = START_FAULTS.first(message) or UNFAMILIAR
    return Blocker(category, shortened(message), wait.seen, "condition", is_error=True).with_fault(fault)


def _last_failure(context: JobContext, pod: PodFact) -> str:
    """`kubectl describe` omits a waiting container's message, so take it from the events."""
    failures = (event.message for event in reversed(context.events(pod)) if event.reason == "Failed")
    return next(failures, "").removeprefix("Error: ")


def _why_not_pulled(context: JobContext, pod: PodFact, message: str) -> str:
    """A back-off message replaces the pull's error in the status, so also look at earlier statuses and events."""
    others = [wait.message for wait in pod.waits if wait.reason == "ErrImagePull" and wait.message]
    others += [event.message for event in context.events(pod) if _is_failed_pull(event)]
    return most_informative([message, *others])


def _is_failed_pull(event: EventFact) -> bool:
    return event.reason in ("Failed", "InspectFailed") and bool(_ABOUT_IMAGES.search(event.message))


@BLOCKERS.rule("kubelet-cannot-start")
def kubelet_cannot_start(context: JobContext, pod: PodFact) -> Blocker | None:
    """A pod is blocked if one of its events shows a failed pull, mount, sandbox or device. The
    first such event counts.
    """
    return next(filter(None, map(START_EVENTS.first, context.events(pod))), None)


@BLOCKERS.rule("runtime-cannot-start")
def runtime_cannot_start(context: JobContext, pod: PodFact) -> Blocker | None:
    """If no container has run, a Failed event with a known runtime error shows why the pod is blocked."""
    for event in [] if pod.runs else context.events(pod):
        if event.reason == "Failed" and (fault := START_FAULTS.first(event.message)):
            return _from_event(event, fault.category, is_error=True).with_fault(fault)
    return None


@BLOCKERS.rule("not-scheduled")
def not_scheduled(context: JobContext, pod: PodFact) -> Blocker | None:
    """A pod is blocked if its PodScheduled condition says that no node fits. Waiting at a scheduling gate does not
    count.
    """
    refusals = [each for each in pod.conditions if each.type == "PodScheduled" and each.status == "False"]
    if not refusals or refusals[-1].reason == "SchedulingGated":
        return None
    return _unschedulable(context, refusals[-1].message or refusals[-1].reason, refusals[-1].time, "condition")


@BLOCKERS.rule("scheduling-failed")
def scheduling_failed(context: JobContext, pod: PodFact) -> Blocker | None:
    """A pod is blocked if a scheduler's event says that no node fits, unless events from a kubelet show that it was
    scheduled later.
    """
    events = context.events(pod)
    refusal = next((event for event in events if event.reason in ("FailedScheduling", "Unschedulable")), None)
    placed_after_all = not has_status(pod) and any(event.source == "kubelet" for event in events)
    return _unschedulable(context, refusal.message, refusal.at, "event") if refusal and not placed_after_all else None


@BLOCKERS.rule("gang-cannot-be-placed")
def gang_cannot_be_placed(context: JobContext, pod: PodFact) -> Blocker | None:
    """A pod with no node is blocked if its PodGroup has an Unschedulable event, or if KAI's binder or pod grouper
    reported an error.
    """
    if pod.node or not has_status(pod):
        return None
    events = [event for event in context.events(pod) if event.reason in _KAI_REFUSALS]
    events += gangs.refusals(context)[-1:]
    event = next((event for event in reversed(events) if event.last_at >= (pod.created or 0)), None)
    return _unschedulable(context, event.message, max(event.at, created_at(pod)), "event") if event else None


@START_EVENTS.rule("event-image")
def event_image(event: EventFact) -> Blocker | None:
    """A pod is blocked if the kubelet reports that it cannot pull an image."""
    if not _is_failed_pull(event):
        return None
    return _from_event(event, "image_pull", is_error=True).with_fault(PULL_FAULTS.first(event.message))


@START_EVENTS.rule("event-absent-object")
def event_absent_object(event: EventFact) -> Blocker | None:
    """If an event says that a Secret or a ConfigMap does not exist, the manifest is at fault."""
    if event.reason not in ("Failed", "FailedMount") or not _ABSENT_OBJECT.search(event.message):
        return None
    return _from_event(event, "config_error", is_error=True)


@START_EVENTS.rule("event-volume")
def event_volume(event: EventFact) -> Blocker | None:
    """Any other failed mount is blamed on the volume. A timeout counts only as a wait, since the
    next try often works.
    """
    if event.reason not in ("FailedMount", "FailedAttachVolume", "FailedMapVolume"):
        return None
    return _from_event(event, "volume", is_error=not _OFTEN_TRANSIENT.search(event.message))


@START_EVENTS.rule("event-sandbox")
def event_sandbox(event: EventFact) -> Blocker | None:
    """If the pod's sandbox cannot be created, that counts as a wait. The message decides whether the network, the
    runtime or an image is at fault.
    """
    if event.reason not in ("FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady"):
        return None
    if _ABOUT_NETWORKS.search(event.message):
        return _from_event(event, "network", is_error=False)
    faults = PULL_FAULTS if _ABOUT_IMAGES.search(event.message) else START_FAULTS
    return _from_event(event, "unknown", is_error=False).with_fault(faults.first(event.message))


@START_EVENTS.rule("event-dynamic-resources")
def event_dynamic_resources(event: EventFact) -> Blocker | None:
    """If a DRA driver cannot prepare the pod's devices, that counts as a wait. The node is blamed, unless the message
    points to the claim.
    """
    if event.reason != "FailedPrepareDynamicResources":
        return None
    advice = "Check that the DRA driver's kubelet plugin runs on the node, and read its log."
    if _DRIVER_ABSENT.search(event.message):
        fault = StartFault("node_software", advice=advice)
    elif _ABOUT_CLAIMS.search(event.message):
        fault = StartFault("config_error", "The driver may also be of another version than the claim was written for.")
    else:
        fault = StartFault("node_software", "The driver may also be waiting for a peer, or refusing the claim.", advice)
    return _from_event(event, fault.category, is_error=False).with_fault(fault)


@DOUBTS.rule("manifest-may-misname-it")
def manifest_may_misname_it(found: Blocker) -> Blocker | None:
    """If a volume or a network is missing or forbidden, the manifest may be at fault instead of the cluster. Confidence
    is at most medium.
    """
    if found.category not in ("volume", "network") or found.fault or not _MAY_BE_MISNAMED.search(found.message):
        return None
    doubt = "The manifest may also name something that does not exist, or that the job may not use."
    return found.with_fault(StartFault(found.category, doubt))


@IS_FAILURE.rule("obstacle-is-an-error")
def is_an_error(wait: BlockedInterval) -> bool:
    """An error that blocks a start is a failure at once. If only events showed it, as with a failed mount, it is
    withdrawn when the pod starts.
    """
    withdrawn = wait.cleared is not None and wait.blocker.source != "condition"
    return wait.blocker.is_error and not withdrawn


@IS_FAILURE.rule("obstacle-lasted")
def lasted(wait: BlockedInterval) -> bool:
    """A wait becomes a failure after FIRSTFAULT_PENDING_SECONDS, or at once if the pod is known only from events."""
    return wait.until - wait.blocker.since >= wait.context.patience.pending or not has_status(wait.pod)


@IS_FAILURE.rule("obstacle-since-scheduling")
def since_scheduling(wait: BlockedInterval) -> bool:
    """If an event shows the wait and no container has run, the wait is measured from when the pod was scheduled. A
    table of events gives only the latest try.
    """
    placed = scheduled_at(wait.pod)
    if placed is None or wait.pod.runs or wait.blocker.source != "event" or wait.blocker.category == "unschedulable":
        return False
    return wait.until - placed >= wait.context.patience.pending


@IS_FAILURE.rule("obstacle-used-up-deadline")
def used_up_deadline(wait: BlockedInterval) -> bool:
    """If a replica's first pod was still waiting when the job's deadline passed, the wait is a
    failure, however short.
    """
    context, ending = wait.context, wait.context.ending
    if ending is None or not ending.by_deadline or wait.until < ending.at - OUT_OF_STEP:
        return False
    return context.replicas[context.replica_of[wait.pod.uid]][0] is wait.pod


def _from_event(event: EventFact, category: Category, *, is_error: bool) -> Blocker:
    return Blocker(category, shortened(event.message), event.at, "event", is_error)


def _unschedulable(context: JobContext, message: str, since: float, source: Source) -> Blocker:
    message = gangs.with_reason(context, message, since)
    message = shortened(re.split(r" (?:no new claims to deallocate, )?preemption:", message)[0])
    if _ABOUT_VOLUMES.search(message) and "Insufficient" not in message:
        return Blocker("volume", message, since, source, is_error=bool(_PERMANENT.search(message)))
    found = Blocker("unschedulable", message, since, source, is_error=False)
    return found.with_fault(_NO_QUEUE if _ABSENT_QUEUE.search(message) else None)
