"""The errors that a container run reports itself: in its log, its error documents and its termination message."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import ContainerRun, DocumentFact, LogFact, PodFact
from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import FailedAttempt, LoggedError
from diagnosis.pods import main_container
from diagnosis.rulebook import RuleSet
from diagnosis.signals import PodAttempt, Signal, all_credited, step
from diagnosis.times import moment
from diagnosis.verdict import Step

FAILED_STARTS = ("StartError", "ContainerCannotRun")  # exit reasons whose message comes from the runtime
_STRONGEST_FIRST = ("cause", "victim", "stopped", "bystander")
_OWN_EXIT_CODES = (*range(1, 126), 255)  # other codes come from a shell, or stand for signals
_RunKey = tuple[str, int]  # the container and the restart


@dataclass(frozen=True)
class ContainerEvidence:
    """One container run, and all the evidence about it."""

    context: JobContext
    pod: PodFact
    run: ContainerRun  # a placeholder, if only a log or a document shows the run
    has_status: bool
    log: LogFact | None
    documents: list[DocumentFact]
    removal: Signal | None  # the cluster's removal of the pod, if any

    @cached_property
    def restarts(self) -> list[Signal]:
        """The failures after which torchrun started its processes again."""
        failed_attempts = self.log.summary.failed_attempts if self.log else ()
        earlier = failed_attempts if failed_attempts and failed_attempts[-1].restarted else failed_attempts[:-1]
        signals, since = [], self._started
        for number, failed in enumerate(earlier):
            signal = _from_log(self, failed, PodAttempt(self.run.container, self.run.restart, number), since)
            signals.append(replace(signal, restarted=True, resumed=signal.at, non_fatal=not signal.declared))
            since = signal.at
        return signals

    @property
    def attempt(self) -> PodAttempt:
        """The run's last attempt."""
        return PodAttempt(self.run.container, self.run.restart, len(self.restarts))

    @property
    def since(self) -> float:
        """When the last attempt began."""
        return self.restarts[-1].at if self.restarts else self._started

    @property
    def finished(self) -> float | None:
        return self.context.finished_at(self.pod, self.run)

    @cached_property
    def reported_error(self) -> Signal | None:
        """The strongest error that any source reports for the last attempt, with evidence from sources that agree."""
        errors = [error for found in ERROR_SOURCES.each(self) for error in found]
        if len(errors) < 2:
            return next(iter(errors), None)
        best = min(errors, key=_weakness)
        agreeing = [other.steps[0] for other in errors if other is not best and other.category == best.category]
        return replace(best, steps=best.steps + agreeing, declared=any(each.declared for each in errors))

    @property
    def _started(self) -> float:
        return self.context.started_at(self.pod, self.run) if self.has_status else 0.0


def _weakness(error: Signal) -> tuple[bool, int]:
    return error.role == "cause" and error.ambiguous, _STRONGEST_FIRST.index(error.role)


def container_runs(context: JobContext, pod: PodFact, removal: Signal | None) -> Iterator[ContainerEvidence]:
    runs = {(run.container, run.restart): run for run in pod.runs}
    logs, documents = context.logs(pod), context.documents(pod)
    keys = sorted(runs.keys() | logs.keys())
    if documents and not keys:
        keys = [(main_container(pod), 0)]
    written: dict[_RunKey, list[DocumentFact]] = defaultdict(list)
    for document in documents:
        written[_writer(document, pod, keys, runs)].append(document)
    for key in keys:
        run = runs.get(key) or ContainerRun(*key, seen=pod.seen)
        yield ContainerEvidence(context, pod, run, key in runs, logs.get(key), written.get(key, []), removal)


def _writer(document: DocumentFact, pod: PodFact, keys: list[_RunKey], runs: dict[_RunKey, ContainerRun]) -> _RunKey:
    """The run that wrote the document: the last run of the training container that had begun by then."""
    main = main_container(pod)
    trainers = [key for key in keys if main in (key[0], "")]
    begun = [key for key in trainers if key not in runs or (runs[key].started or 0) <= (document.at or inf)]
    return (begun or trainers or keys)[-1]


def logged_error_of(document: DocumentFact) -> LoggedError:
    """The document must be readable. Every readable document has an error."""
    return replace(document.summary.failed_attempts[-1].logged_error, at=document.at)


def from_logged_error(logged_error: LoggedError, at: float, evidence: Step) -> Signal:
    """Turns a logged error into a signal that has no pod yet."""
    doubt = (logged_error.doubt or "Its wording allows another reading.") if logged_error.ambiguous else ""
    return Signal(
        role=logged_error.role,
        category=logged_error.category,
        message=logged_error.message,
        details=dict(logged_error.details),
        place=logged_error.place,
        at=at,
        basis="log",
        steps=[replace(evidence, at=moment(at or None))],
        logged_error=logged_error,
        line=evidence.line,
        doubt=doubt,
    )


def _error_signal(
    container: ContainerEvidence,
    logged_error: LoggedError,
    evidence: Step,
    attempt: PodAttempt,
    since: float,
    *,
    declared: bool,
) -> Signal:
    stamp = logged_error.at or container.run.finished
    at = container.context.true_time(container.pod, stamp) if stamp else since
    return replace(
        from_logged_error(logged_error, at, evidence),
        pod=container.pod,
        attempt=attempt,
        since=since,
        declared=declared,
    )


def _from_log(container: ContainerEvidence, failed: FailedAttempt, attempt: PodAttempt, since: float) -> Signal:
    pod, logged_error = container.pod, failed.logged_error
    evidence = step("log", f"{pod.name} logged: {logged_error.message}", None, pod, attempt, logged_error.line)
    evidence.rule = logged_error.rule or None
    return _error_signal(container, logged_error, evidence, attempt, since, declared=failed.declared)


ERROR_SOURCES = RuleSet[[ContainerEvidence], list[Signal]]("What error did a container report?", all_credited)


@ERROR_SOURCES.rule("container-log")
def container_log(container: ContainerEvidence) -> list[Signal] | None:
    """The error found in the log of the container's last attempt is taken as how that attempt ended."""
    failed_attempts = container.log.summary.failed_attempts if container.log else ()
    if not failed_attempts or failed_attempts[-1].restarted:
        return None
    return [_from_log(container, failed_attempts[-1], container.attempt, container.since)]


@ERROR_SOURCES.rule("error-document")
def error_document(container: ContainerEvidence) -> list[Signal]:
    """An error document that the container wrote shows that it failed, whatever its exit code."""
    pod, signals = container.pod, []
    for document in container.documents:
        if not document.problem:
            logged_error = logged_error_of(document)
            evidence = step("document", f"{pod.name} wrote {document.name}: {logged_error.message}", pod=pod)
            evidence.document = document.name
            signals.append(
                _error_signal(container, logged_error, evidence, container.attempt, container.since, declared=True)
            )
    return signals


@ERROR_SOURCES.rule("termination-message")
def termination_message(container: ContainerEvidence) -> list[Signal] | None:
    """If neither the log nor an error document shows an error, the container's termination message
    is read like a log.
    """
    run = container.run
    if not run.message or run.reason in FAILED_STARTS or container_log(container) or error_document(container):
        return None
    pod, attempt, signals = container.pod, container.attempt, []
    for failed in summarize(run.message).failed_attempts[-1:]:
        evidence = step(
            "exit", f"{pod.name}'s termination message says: {failed.logged_error.message}", None, pod, attempt
        )
        signals.append(
            _error_signal(container, failed.logged_error, evidence, attempt, container.since, declared=False)
        )
    return signals


@ERROR_SOURCES.rule("last-words")
def trailing_error(container: ContainerEvidence) -> list[Signal] | None:
    """If no other source shows an error, the log's last lines are used. This applies when the program exited with an
    error code of its own, or when only the log is available.
    """
    logged_error = container.log.summary.trailing_error if container.log else None
    gave_up = container.run.exit_code in _OWN_EXIT_CODES and container.run.reason != "OOMKilled"
    if logged_error is None or (container.has_status and not gave_up):
        return None
    if error_document(container) or termination_message(container):
        return None
    return [_from_log(container, FailedAttempt(logged_error), container.attempt, container.since)]
