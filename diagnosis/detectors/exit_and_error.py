"""Weighs the error that a container run reported against its exit status."""

from msgspec.structs import replace

from diagnosis.detectors.containers import ContainerEvidence
from diagnosis.detectors.exit_status import KILLED, exit_of
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal
from diagnosis.tolerances import CLEAR_LEAD, LONGEST_STOP

MERGES = RuleSet[[Signal, Signal], Signal]("Which explains a container's failure: its error or its exit status?")


def failure_of(container: ContainerEvidence, error: Signal | None) -> Signal:
    exit = exit_of(container)
    return exit if error is None else MERGES.first(error, exit) or exit


def was_outlived(error: Signal, until: float) -> bool:
    """Whether the process kept running so long after its error that it may have handled it."""
    return not error.declared and error.at < until - LONGEST_STOP


def _is_conclusive(exit: Signal) -> bool:
    return exit.role in ("cause", "stopped") and not exit.ambiguous


@MERGES.rule("error-long-before-exit")
def error_long_before_exit(error: Signal, exit: Signal) -> Signal | None:
    """If the exit status has a clear meaning, and the process ran on for over two minutes after its logged error, the
    exit status is the reason.
    """
    return exit if error.role == "cause" and _is_conclusive(exit) and was_outlived(error, exit.at) else None


@MERGES.rule("killed-after-own-timeout")
def killed_after_own_timeout(error: Signal, exit: Signal) -> Signal | None:
    """If a container was killed well after its own collective timed out, it is still a victim, and the kill is not the
    cause.
    """
    # OOMKilled with an exit code other than 137 means that one process was killed earlier, and not at the exit.
    killed_then = exit.category == "hang" or exit.exit_code == KILLED
    timed_out_before = error.category == "collective_timeout" and error.at < exit.at - CLEAR_LEAD
    return _explained_by(error, exit) if killed_then and timed_out_before else None


@MERGES.rule("kubernetes-knows-the-killer")
def kubernetes_knows_the_killer(error: Signal, exit: Signal) -> Signal | None:
    """If Kubernetes reports an out-of-memory kill or a failed probe, that is the reason, whatever the log shows."""
    if exit.category not in ("host_oom", "hang"):
        return None
    merged = replace(exit, steps=exit.steps + error.steps, line=error.line)
    if error.role != "cause":
        return merged
    merged = replace(merged, at=min(exit.at, error.at))
    if error.category in ("killed", "host_oom"):
        return replace(merged, place=error.place, details=error.details)
    if error.ambiguous or exit.exit_code == KILLED:
        return merged
    return replace(merged, doubt="The container also logged an error of another kind, and was not killed as a whole.")


@MERGES.rule("crash-beats-launcher-complaint")
def crash_beats_launcher_complaint(error: Signal, exit: Signal) -> Signal | None:
    """If the exit status shows a crash, and the log has only a launcher's rendezvous error, the crash is the reason."""
    crashed = _is_conclusive(exit) and exit.category not in ("killed", "terminated")
    return exit if error.role == "bystander" and crashed else None


@MERGES.rule("error-explains-exit")
def error_explains_exit(error: Signal, exit: Signal) -> Signal:
    """In every other case the reported error is the reason. An exit status that agrees with it removes any doubt about
    the error.
    """
    return _explained_by(error, exit)


def _explained_by(error: Signal, exit: Signal) -> Signal:
    confirmed = exit.category == error.category and _is_conclusive(exit)
    doubt = "" if confirmed else error.doubt
    if error.role == "cause" and was_outlived(error, exit.at):
        doubt = "The process went on for minutes after this, so it may have handled it."
    return replace(error, steps=error.steps + exit.steps, doubt=doubt, seen=exit.seen, exit_code=exit.exit_code)
