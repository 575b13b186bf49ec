"""When a Ray head is lost, the rest of its cluster fails because of it."""

from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.pods import created_at, main_container
from diagnosis.signals import Signal
from diagnosis.stages import REVISIONS
from diagnosis.tolerances import CLEAR_LEAD, LONGEST_STOP, REGROUPING

# The categories that a lost head shows up as: Ray's own exceptions, daemons that exit, and probes that fail.
_SIDE_EFFECTS = ("user_error", "unknown", "hang", "killed", "terminated", "network")


@REVISIONS.rule("ray-head-lost")
def head_lost(signals: list[Signal], context: JobContext) -> list[Signal] | None:
    """After a Ray head is lost, the failures of its workers, its submitter and the attempt count as results of that
    loss.
    """
    revised = []
    loss: Signal | None = None
    until = 0.0
    for signal in signals:
        if loss and signal.at <= until and _is_result(signal, loss):
            signal = replace(signal, role="victim", category="peer_lost", follows=loss)
        elif is_loss_of_head(signal):
            loss, until = signal, _end_of_its_results(context, signal)
        revised.append(signal)
    return revised if loss else None


def _is_head(pod: PodFact | None) -> bool:
    return pod is not None and pod.labels.get("ray.io/node-type") == "head"


def is_loss_of_head(signal: Signal) -> bool:
    """Whether the head's main container failed. A submitter that runs in the same pod does not count."""
    pod = signal.pod
    is_fatal = signal.role in ("cause", "deleted", "unexplained") and not signal.non_fatal
    return is_fatal and pod is not None and _is_head(pod) and signal.attempt.container == main_container(pod)


def _is_result(signal: Signal, loss: Signal) -> bool:
    if signal.basis == "cluster" or _is_head(signal.pod) or not (signal.is_symptom or signal.category in _SIDE_EFFECTS):
        return False
    # A job that was submitted again may still fail by itself.
    own_mistake = signal.logged_error is not None and signal.logged_error.own_error and _is_in_own_code(signal)
    got_going_again = signal.pod is not None and loss.at < signal.since < signal.at - LONGEST_STOP
    return not own_mistake and not got_going_again


def _is_in_own_code(signal: Signal) -> bool:
    return signal.place.location is not None and "-packages/" not in signal.place.location.file


def _end_of_its_results(context: JobContext, loss: Signal) -> float:
    """When the next attempt's cluster is created, or a new head has had time to restore this cluster or end it."""
    cluster = loss.pod.owner if loss.pod else None
    heads = (pod for pod in context.pods if _is_head(pod) and created_at(pod) > loss.at - CLEAR_LEAD)
    next_attempt = min((created_at(pod) for pod in heads if pod.owner != cluster), default=inf)
    return min(next_attempt, (loss.resumed or inf) + REGROUPING)
