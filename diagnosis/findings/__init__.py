"""Findings are problems that a person should act on, each with a fix computed from the job's own spec.

A check is a function that takes a `DiagnosedJob` and returns a `Finding` or None. To add one, list it in `_CHECKS`.
"""

from diagnosis.findings import (
    backoff,
    checkpoints,
    flyte,
    nodes,
    protection,
    ray,
    repeats,
    stalls,
    training,
    waiting,
)
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.verdict import Finding

_CHECKS = (
    flyte.failed_but_reported_succeeded,
    stalls.replica_dead_job_running,
    ray.dead_but_running,
    nodes.on_faulty_node,
    stalls.stalled,
    stalls.not_stepping,
    training.loss_diverged,
    training.not_resumed,
    training.slowed_down,
    waiting.stuck_pending,
    waiting.too_large_for_its_queue,
    waiting.never_started,
    backoff.unbounded_retries,
    repeats.repeated_failure,
    backoff.backoff_nearly_spent,
    protection.unprotected_from_scale_down,
    backoff.disruptions_consume_backoff,
    flyte.errors_overwritten,
    checkpoints.checkpoints_too_rare,
)
_ORDER = ("critical", "warning", "info")


def find(job: DiagnosedJob) -> list[Finding]:
    findings: dict[str, Finding] = {}
    for check in _CHECKS:
        if finding := check(job):
            findings.setdefault(finding.code, finding)  # if two checks give the same code, the first wins
    return sorted(findings.values(), key=lambda finding: _ORDER.index(finding.severity))
