"""Failures of the job as a whole: a deadline, a queue taking back its quota, or pods that cannot be created."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.clocks import when
from diagnosis.context import JobContext
from diagnosis.detectors import gangs
from diagnosis.detectors.containers import from_logged_error, logged_error_of
from diagnosis.facts import Condition, ControllerFact, EventFact
from diagnosis.kinds.base import Ending
from diagnosis.logs.reader import summarize
from diagnosis.pods import created_at, deleted_at, disruption, main_runs, over_at, scheduled_at
from diagnosis.rulebook import RuleSet
from diagnosis.shortening import shortened
from diagnosis.signals import Signal, step
from diagnosis.stages import DETECTORS
from diagnosis.times import earliest
from diagnosis.tolerances import CASCADE, LONGEST_RETRY, OUT_OF_STEP, STAMP
from diagnosis.verdict import Source

_KUEUE: dict[str, Category] = {"PodsReadyTimeout": "unschedulable", "NodeFailures": "node_lost"}
_JOB_NOT_CREATED = "JobCreationFailed"  # by a JobSet
_NOT_CREATED = ("FailedCreate", _JOB_NOT_CREATED)
_REFUSED = re.compile(
    r"forbidden|denied|exceeded quota|failed quota|webhook|is invalid|Internal error occurred", re.IGNORECASE
)
_BAD_MANIFEST = re.compile(r"is invalid|serviceaccount \S+ not found|no PriorityClass|RuntimeClass \S+ not found")
_GO_MESSAGE = re.compile(r'Status:"Failure", Message:"((?:[^"\\]|\\.)++)')
_FOLLOWER = re.compile(r"follower pod|leader pod")
_INVALID = re.compile("Validation|NotSupported|Invalid")
_MILLISECOND = 0.001  # the least by which two times in a verdict can differ
_REPORTED = "The controller reported: "

REPORTS = RuleSet[[Ending], Signal]("What does a controller's report of a failure show?", Signal.credited)
EXPECTED = RuleSet[[EventFact, JobContext], bool]("Is it normal that a pod could not be created?")


def from_ending(ending: Ending) -> Signal:
    signal = REPORTS.first(ending)
    assert signal is not None  # the last rule answers for any ending
    return signal


def _signal(category: Category, message: str, at: float, source: Source, prefix: str) -> Signal:
    evidence = step(source, prefix + message, at)
    return Signal(role="cause", category=category, message=message, at=at, seen=at, basis="cluster", steps=[evidence])


def _report(ending: Ending, category: Category) -> Signal:
    message = shortened(ending.message or ending.reason)
    return _signal(category, message or "The job failed", ending.at, "condition", _REPORTED)


@REPORTS.rule("report-of-deadline")
def report_of_deadline(ending: Ending) -> Signal | None:
    """If the controller reports that the job's deadline passed, the deadline is the cause."""
    return _report(ending, "deadline") if ending.by_deadline else None


@REPORTS.rule("report-of-invalid-manifest")
def report_of_invalid_manifest(ending: Ending) -> Signal | None:
    """If the controller reports that the manifest is invalid, that is a configuration error."""
    return _report(ending, "config_error") if _INVALID.search(ending.reason) else None


@REPORTS.rule("report-quotes-log")
def report_quotes_log(ending: Ending) -> Signal | None:
    """If the controller's message has several lines, it is taken as the end of a log and searched for an error."""
    failed_attempts = summarize(ending.message).failed_attempts if "\n" in ending.message else ()
    if not failed_attempts:
        return None
    logged_error = failed_attempts[-1].logged_error
    return replace(
        from_logged_error(logged_error, ending.at, step("condition", _REPORTED + logged_error.message)), seen=ending.at
    )


@REPORTS.rule("report-without-reason")
def report_without_reason(ending: Ending) -> Signal:
    """Any other report shows that the job failed, but not why."""
    return replace(_report(ending, "unknown"), role="unexplained", basis="status")


@DETECTORS.rule("deadline-passed")
def deadline_passed(context: JobContext) -> Iterator[Signal]:
    """A deadline that passes is a failure of the whole job. It is dated just before the pod
    deletions that it causes.
    """
    for ending in context.kind.deadlines_passed():
        signal = from_ending(ending._replace(at=_before_the_teardown(context, ending.at)))
        yield replace(signal, resumed=_next_start(context, ending.at))


@DETECTORS.rule("attempt-reported-failed")
def attempt_reported_failed(context: JobContext) -> Iterator[Signal]:
    """If the controller reports a failed attempt, that is a possible cause for the whole job, with no pod named."""
    for ending in context.kind.reported_failures():
        if not ending.by_deadline:
            doubt = "Only the controller's message tells of this."
            yield replace(from_ending(ending), resumed=_next_start(context, ending.at), doubt=doubt)


@DETECTORS.rule("document-without-pod")
def document_without_pod(context: JobContext) -> Iterator[Signal]:
    """An error document that names no pod is a possible cause for the whole job."""
    for document in context.documents(None):
        if not document.problem:
            logged_error, at = logged_error_of(document), document.at or 0.0
            evidence = replace(
                step("document", f"{document.name} says: {logged_error.message}"), document=document.name
            )
            doubt = f"{document.name} does not say which pod wrote it."
            yield replace(from_logged_error(logged_error, at, evidence), seen=at, declared=True, doubt=doubt)


@DETECTORS.rule("evicted-from-queue")
def evicted_from_queue(context: JobContext) -> Iterator[Signal]:
    """If Kueue evicted the job, that is a failure of the whole job. It is read from the Workload or the job's events,
    since the pods show only a deletion.
    """
    for at, reason, message in _queue_evictions(context):
        held_pods = any(created_at(pod) <= at <= (over_at(pod) or at) + OUT_OF_STEP for pod in context.pods)
        # Plain Deactivated means that the job's owner stopped it on purpose.
        if reason == "Deactivated" or (context.pods and not held_pods):
            continue
        summary = re.sub(r" \(UID: [^)]*\)", "", message).partition(";")[0] or reason
        began = _before_the_teardown(context, at)
        signal = _signal(_KUEUE.get(reason, "preemption"), summary, began, "condition", "Kueue evicted the job: ")
        advice = "Use a higher workload priority class, or stay within the queue's own quota."
        yield replace(signal, actor="Kueue", advice=advice * (reason == "Preempted"), resumed=_next_start(context, at))


@DETECTORS.rule("pods-refused")
def pods_refused(context: JobContext) -> Iterator[Signal]:
    """If a quota, a webhook or the API server refuses to create the job's pods, that is a failure of the whole job."""
    ending = context.ending
    if ending and (ending.state == "succeeded" or (ending.by_backoff and not context.pods)):
        return  # its pods were created after all, and are gone
    for event in refusals(context)[:1]:
        message = _why_refused(event)
        category: Category = "config_error" if _BAD_MANIFEST.search(message) else "admission"
        refused = "Job" if event.reason == _JOB_NOT_CREATED else "pod"
        signal = _signal(category, message, event.at, "event", f"A {refused} could not be created: ")
        is_stale = ending is not None and ending.at > event.last_at + LONGEST_RETRY
        yield replace(signal, doubt="The refusals had stopped long before the job ended.") if is_stale else signal


@DETECTORS.rule("gang-not-placed")
def gang_not_placed(context: JobContext) -> Iterator[Signal]:
    """If Volcano cannot schedule the job's gang, that is a failure after FIRSTFAULT_PENDING_SECONDS, or at once if only
    part of the gang runs.
    """
    if waiting := waiting_gang(context):
        group, condition = waiting
        runs_in_part = group.status.get("phase") == "Unknown"
        if runs_in_part or context.now - condition.time >= context.patience.pending:
            yield _signal("unschedulable", condition.message, condition.time, "condition", "Volcano reported: ")


def refusals(context: JobContext) -> list[EventFact]:
    """The events about pods that could not be created, unless the job has got its pods since."""
    events = [event for event in context.job_events if _is_refusal(event) and not EXPECTED.any(event, context)]
    wanted = sum(role.replicas for role in context.kind.roles)
    if not events or not context.pods or len(context.replicas) < wanted:
        return events
    filled = sum(over_at(pod) is None or pod.phase == "Succeeded" for pod in context.current)
    newest = max(map(created_at, context.pods))
    return [event for event in events if filled < wanted and event.last_at >= newest - STAMP]


@EXPECTED.rule("follower-awaits-leader")
def follower_awaits_leader(event: EventFact, context: JobContext) -> bool:
    """With exclusive placement, JobSet rejects a Job's other pods until its first pod has a node. Rejections until a
    minute after that are ignored.
    """
    if not _FOLLOWER.search(event.message):
        return False
    placed = [scheduled_at(pod) for pod in context.current]
    return None in placed or event.last_at <= max([event.at, *filter(None, placed)]) + CASCADE


def _why_refused(event: EventFact) -> str:
    """Volcano prints the API server's answer as a Go value, with the message in the middle."""
    if quoted := _GO_MESSAGE.search(event.message):
        return shortened(quoted[1].replace('\\"', '"'))
    return shortened(re.sub(r"^(\(combined from similar events\): )?Error creating: ", "", event.message))


def _is_refusal(event: EventFact) -> bool:
    namespace_is_going = "being terminated" in event.message
    return event.reason.startswith(_NOT_CREATED) and bool(_REFUSED.search(event.message)) and not namespace_is_going


def waiting_gang(context: JobContext) -> tuple[ControllerFact, Condition] | None:
    """A PodGroup that Volcano has not scheduled. None if any pod has conditions, which are better evidence."""
    if any(pod.conditions for pod in context.pods):
        return None
    for group in context.facts.controllers:
        condition = group.current("Unschedulable") if group.kind == "PodGroup" else None
        if condition and condition.status == "True" and group.status.get("phase") != "Running":
            return group, replace(condition, message=gangs.with_reason(context, condition.message, condition.time))
    return None


def _queue_evictions(context: JobContext) -> list[tuple[float, str, str]]:
    """The time, reason and message of each eviction by Kueue. Without a Workload, they come from the job's events."""
    workloads = [fact for fact in (context.kind.root, *context.facts.controllers) if fact.kind == "Workload"]
    if not workloads:
        stops = (event for event in context.job_events if event.reason == "Stopped")
        return [(event.at, "Preempted", event.message) for event in stops if event.message.startswith("Preempted")]
    conditions = (each for workload in workloads for each in workload.conditions)
    evictions = (each for each in conditions if (each.type, each.status) == ("Evicted", "True"))
    return [(when(each.at, each.seen), each.reason, each.message) for each in evictions]


def _before_the_teardown(context: JobContext, reported_at: float) -> float:
    """A time just before the deletions that a report caused, since those may reach us before the report does."""
    deletions = (deleted_at(pod) for pod in context.pods if not disruption(pod))
    return min([reported_at, *(at for at in deletions if at and at > reported_at - OUT_OF_STEP)]) - _MILLISECOND


def _next_start(context: JobContext, at: float) -> float | None:
    later = (pod for pod in context.pods if created_at(pod) > at)
    return earliest(*(context.started_at(pod, run) for pod in later for run in main_runs(pod)[:1]))
