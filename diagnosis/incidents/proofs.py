"""The two proofs that high confidence needs: where the failure was, and its category.

Both need positive evidence. That no signature matches an error proves nothing.
"""

from diagnosis.arguments import Argument, doubt
from diagnosis.incidents.evidence import Choice
from diagnosis.signals import Signal, pointing_at
from diagnosis.stages import ASSESSMENTS


def _has_a_reason(signal: Signal) -> bool:
    return signal.role == "cause" and signal.category != "unknown"


@ASSESSMENTS.rule("place-is-shown")
def place_is_shown(choice: Choice) -> Argument | None:
    """The place counts as proved if the evidence points to one pod, or if Kubernetes reports a failure of the whole
    job. High confidence needs both the place and the category proved.
    """
    winner = choice.winner
    return Argument("proves_place") if winner.pod or winner.signal.basis != "log" else None


@ASSESSMENTS.rule("category-from-kubernetes")
def category_from_kubernetes(choice: Choice) -> Argument | None:
    """The category counts as proved if Kubernetes recorded the reason."""
    signal = choice.winner.signal
    return Argument("proves_category") if _has_a_reason(signal) and signal.basis != "log" else None


@ASSESSMENTS.rule("category-from-signature")
def category_from_signature(choice: Choice) -> Argument | None:
    """The category counts as proved if the error matches a log signature."""
    signal = choice.winner.signal
    return (
        Argument("proves_category")
        if _has_a_reason(signal) and signal.logged_error and signal.logged_error.signature
        else None
    )


@ASSESSMENTS.rule("category-from-exception")
def category_from_exception(choice: Choice) -> Argument | None:
    """An exception counts as proved to be the job's fault if its type means a programming mistake, or if the job's own
    code raised it.
    """
    logged_error = choice.winner.signal.logged_error
    return Argument("proves_category") if logged_error and logged_error.own_error else None


@ASSESSMENTS.rule("unfamiliar-error")
def unfamiliar_error(choice: Choice) -> Argument | None:
    """An exception that matches no signature and shows no mistake in the job is still blamed on the job, but confidence
    is at most medium.
    """
    signal, logged_error = choice.winner.signal, choice.winner.signal.logged_error
    if logged_error is None or logged_error.signature or logged_error.own_error or signal.ambiguous:
        return None
    text = "We do not recognise this error, and neither its type nor its traceback shows that the job is at fault."
    return doubt(pointing_at(signal, "missing", text))
