"""Errors that were part of an outbreak.

Anyone who may see a job can read its verdict and its export. So neither the attachment nor the explanation reveals
anything about the other jobs, not even how many there are or when they failed.
"""

from msgspec import Struct

from diagnosis.arguments import Argument, doubt
from diagnosis.incidents.evidence import Choice
from diagnosis.incidents.fingerprint import fingerprint
from diagnosis.signals import step
from diagnosis.stages import ASSESSMENTS
from diagnosis.tolerances import CASCADE

SOURCE = "outbreak"  # the source of the attachments, whose keys are the ids of incidents
RULE = "error-in-outbreak"


class SharedError(Struct, frozen=True):
    """A first failure of this job that was part of an outbreak. It stops applying if the first failure changes."""

    fingerprint: str
    at: float


@ASSESSMENTS.rule(RULE)
def error_in_outbreak(choice: Choice) -> Argument | None:
    """If unrelated teams' jobs hit the same error at the same time, far more often than usual, something shared may be
    at fault. Confidence is at most medium.
    """
    signal = choice.winner.signal
    shared = choice.incident.context.attached(SOURCE, SharedError)
    is_shared = any(abs(each.at - signal.at) < CASCADE and each.fingerprint == fingerprint(signal) for each in shared)
    if not is_shared:
        return None
    text = "This error may come from something shared, such as an image, a volume or a service, and not from this job."
    return doubt(step("missing", text))
