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
from diagnosis.logs.summary import Clue, FailedAttempt
from diagnosis.pods import main_container
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Attempt, Signal, all_credited, step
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
        rounds = self.log.summary.rounds if self.log else ()
        earlier = rounds if rounds and rounds[-1].restarted else rounds[:-1]
        signals, since = [], self._started
        for number, round in enumerate(earlier):
            signal = _from_log(self, round, Attempt(self.run.container, self.run.restart, number), since)
            signals.append(replace(signal, restarted=True, resumed=signal.at, non_fatal=not signal.declared))
            since = signal.at
        return signals

    @property
    def attempt(self) -> Attempt:
        """The run's last attempt."""
        return Attempt(self.run.container, self.run.restart, len(self.restarts))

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


def clue_of(document: DocumentFact) -> Clue:
    """The document must be readable. Every readable document has a clue."""
    return replace(document.summary.rounds[-1].clue, at=document.at)


def from_clue(clue: Clue, at: float, evidence: Step) -> Signal:
    """Turns a clue into a signal that has no pod yet."""
    doubt = (clue.doubt or "Its wording allows another reading.") if clue.doubtful else ""
    return Signal(
        role=clue.role,
        category=clue.category,
        message=clue.message,
        details=dict(clue.details),
        place=clue.place,
        at=at,
        basis="log",
        steps=[replace(evidence, at=moment(at or None))],
        clue=clue,
        line=evidence.line,
        doubt=doubt,
    )


def _error_signal(
    container: ContainerEvidence, clue: Clue, evidence: Step, attempt: Attempt, since: float, *, declared: bool
) -> Signal:
    stamp = clue.at or container.run.finished
    at = container.context.true_time(container.pod, stamp) if stamp else since
    return replace(from_clue(clue, at, evidence), pod=container.pod, attempt=attempt, since=since, declared=declared)


def _from_log(container: ContainerEvidence, round: FailedAttempt, attempt: Attempt, since: float) -> Signal:
    pod, clue = container.pod, round.clue
    evidence = step("log", f"{pod.name} logged: {clue.message}", None, pod, attempt, clue.line)
    evidence.rule = clue.rule or None
    return _error_signal(container, clue, evidence, attempt, since, declared=round.declared)


ERROR_SOURCES = RuleSet[[ContainerEvidence], list[Signal]]("What error did a container report?", all_credited)


@ERROR_SOURCES.rule("container-log")
def container_log(container: ContainerEvidence) -> list[Signal] | None:
    """The error found in the log of the container's last attempt is taken as how that attempt ended."""
    rounds = container.log.summary.rounds if container.log else ()
    if not rounds or rounds[-1].restarted:
        return None
    return [_from_log(container, rounds[-1], container.attempt, container.since)]


@ERROR_SOURCES.rule("error-document")
def error_document(container: ContainerEvidence) -> list[Signal]:
    """An error document that the container wrote shows that it failed, whatever its exit code."""
    pod, signals = container.pod, []
    for document in container.documents:
        if not document.problem:
            clue = clue_of(document)
            evidence = step("document", f"{pod.name} wrote {document.name}: {clue.message}", pod=pod)
            evidence.document = document.name
            signals.append(_error_signal(container, clue, evidence, container.attempt, container.since, declared=True))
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
    for round in summarize(run.message).rounds[-1:]:
        evidence = step("exit", f"{pod.name}'s termination message says: {round.clue.message}", None, pod, attempt)
        signals.append(_error_signal(container, round.clue, evidence, attempt, container.since, declared=False))
    return signals


@ERROR_SOURCES.rule("last-words")
def last_words(container: ContainerEvidence) -> list[Signal] | None:
    """If no other source shows an error, the log's last lines are used. This applies when the program exited with an
    error code of its own, or when only the log is available.
    """
    clue = container.log.summary.last_words if container.log else None
    gave_up = container.run.exit_code in _OWN_EXIT_CODES and container.run.reason != "OOMKilled"
    if clue is None or (container.has_status and not gave_up):
        return None
    if error_document(container) or termination_message(container):
        return None
    return [_from_log(container, FailedAttempt(clue), container.attempt, container.since)]
