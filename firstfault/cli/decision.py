"""Pure functions for `wait`: what a script should do about an ended job, and how long its verdict may still change."""

import re
from enum import IntEnum
from typing import NamedTuple

from diagnosis.categories import CATEGORIES
from diagnosis.tolerances import EVIDENCE_DUE, LONGEST_STOP, NODE_GRACE, POSTING_DELAY
from diagnosis.verdict import FirstFailure, Verdict

_DEVICE_ERROR = re.compile(r"\b(cuda|hip)[ _]?(error|fail|driver)|cublas|cudnn|[nr]ccl|nvml|\bnrt_|\bibv_", re.I)


class Action(IntEnum):
    """The values are the exit codes of `firstfault wait`."""

    SUCCEEDED = 0
    RETRY = 10
    STOP = 11
    LOOK = 12
    TIMEOUT = 13


class Decision(NamedTuple):
    action: Action
    reason: str


def decide(verdict: Verdict) -> Decision:
    failure = verdict.latest_failure
    if verdict.state == "succeeded":
        return Decision(Action.SUCCEEDED, "It ran to its end.")
    if verdict.state == "deleted":
        return Decision(Action.LOOK, "It was deleted before it ended.")
    if verdict.state != "failed":
        return Decision(Action.LOOK, "Nothing shows how it ended.")
    if failure is None or _had_recovered(verdict):
        return Decision(Action.LOOK, "It failed, and nothing shows why.")
    cause = _cause(failure)
    if failure.rival and failure.rival.category != failure.category:
        return Decision(Action.LOOK, f"{cause} Or the cause was another: {failure.rival.message}")
    if failure.confidence == "low" or failure.retry == "unknown":
        return Decision(Action.LOOK, f"{cause} It is not known whether a retry will help.")
    return Decision(Action.STOP if failure.retry == "no" else Action.RETRY, cause)


def settling_seconds(verdict: Verdict) -> float:
    """How long to wait after the job's last evidence for something that could change the decision."""
    action, failure = decide(verdict).action, verdict.latest_failure
    if verdict.state != "failed" or action == Action.RETRY or (failure and failure.correction):
        return EVIDENCE_DUE
    if failure and _may_be_a_broken_device(failure):
        return POSTING_DELAY
    if action == Action.STOP and failure and failure.confidence == "high":
        return EVIDENCE_DUE
    return NODE_GRACE + EVIDENCE_DUE  # a lost node looks like a hang until Kubernetes marks it


def _had_recovered(verdict: Verdict) -> bool:
    """Whether the job ran on long after its last incident, which then does not explain why it failed."""
    recovered = verdict.incidents[-1].recovered_at if verdict.incidents else None
    return bool(recovered and verdict.ended_at and (verdict.ended_at - recovered).total_seconds() > LONGEST_STOP)


def _may_be_a_broken_device(failure: FirstFailure) -> bool:
    """Whether a node report may still follow. A collective times out so late that any report has already come."""
    return failure.category not in ("gpu_oom", "collective_timeout") and bool(_DEVICE_ERROR.search(failure.message))


def _cause(failure: FirstFailure) -> str:
    where = f" in {failure.pod}" if failure.pod else ""
    title = CATEGORIES[failure.category].title
    error = "" if failure.message == title else f": {failure.message.rstrip('.')}"
    whose = f" Corrected by {failure.correction.by}." if failure.correction else ""
    return f"{title}{where}{error}.{whose}"
