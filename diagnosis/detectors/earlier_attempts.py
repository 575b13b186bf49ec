"""Rules for evidence that begins after the first failure, such as a snapshot of a job that has already restarted."""

from diagnosis.arguments import Argument, doubt
from diagnosis.context import JobContext
from diagnosis.incidents.evidence import Choice
from diagnosis.pods import created_at, has_status
from diagnosis.signals import BEFORE_START, Signal, step
from diagnosis.stages import ASSESSMENTS, REVISIONS
from diagnosis.times import seconds
from diagnosis.tolerances import CASCADE
from diagnosis.words import count


@REVISIONS.rule("restarted-before-evidence")
def restarted_before_evidence(signals: list[Signal], context: JobContext) -> list[Signal] | None:
    """If the job had restarted before the evidence begins, a later eviction or blocked start was not its first failure.
    An earlier incident of unknown cause is added.
    """
    restarts = context.kind.unseen_restarts
    first = next((signal for signal in signals if not signal.non_fatal and signal.role != "torn_down"), None)
    if not restarts or first is None or first.role != "cause" or context.facts.folds:
        return None
    may_repeat_the_first = first.basis != "cluster" and first.attempt.launcher_attempt != BEFORE_START
    children = [fact.created for fact in context.facts.controllers if fact.kind == "Job" and fact.created]
    began = min([*children, *map(created_at, context.pods)], default=0.0)
    if may_repeat_the_first or first.at < began:
        return None
    message = f"The job had restarted {count(restarts, 'time')} before the evidence begins"
    unseen = Signal(
        role="unexplained",
        category="unknown",
        message=message,
        at=0.0,
        seen=context.facts.root.seen,
        resumed=began or first.at,
        steps=[step("condition", f"{message}.")],
    )
    return [unseen, *signals]


@ASSESSMENTS.rule("earlier-attempt-unseen")
def earlier_attempt_unseen(choice: Choice) -> Argument | None:
    """If an earlier attempt left no evidence, it may have failed in another way. Confidence in the earliest known error
    is at most medium.
    """
    first, context = choice.winner.signal, choice.incident.context
    if context.facts.folds or not _follows_unseen_attempt(first, context):
        return None
    return doubt(step("missing", "An earlier attempt is not among the evidence, and may have failed in another way."))


def _follows_unseen_attempt(signal: Signal, context: JobContext) -> bool:
    pod = signal.pod
    if pod is None or not has_status(pod) or context.replicas[context.replica_of[pod.uid]][0] is not pod:
        return False
    known = [run.restart for run in pod.runs if run.container == signal.attempt.container]
    known += [restart for container, restart in context.logs(pod) if container == signal.attempt.container]
    if signal.attempt.restart > min(known, default=0):
        return False
    started = seconds(context.kind.root.status.get("startTime"))
    is_replacement = context.lacks_pods and started is not None and created_at(pod) > started + CASCADE
    is_own_error = signal.basis != "cluster" and signal.attempt.launcher_attempt != BEFORE_START
    return signal.attempt.restart > 0 or is_replacement or (is_own_error and context.kind.unseen_restarts > 0)
