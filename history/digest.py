"""The part of a verdict that a row in a list needs."""

from datetime import datetime
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from diagnosis.categories import Blame, Category
from diagnosis.goodput.figures import Cost, Goodput
from diagnosis.verdict import FINISHED, Finding, FirstFailure, Progress, Retries, Run, Verdict

MAX_INCIDENTS = 40


class Attention(IntEnum):
    """A job's place in lists, highest first. A failure counts as recent for a day."""

    FINISHED = 0
    LIVE = 1
    RECENTLY_FAILED = 2
    WARNING = 3
    CRITICAL = 4


class Tick(Struct):
    at: datetime | None
    category: Category
    blame: Blame


class Digest(Struct, kw_only=True):
    """Failures and findings come without their evidence, and retries without their history."""

    first_failure: FirstFailure | None
    latest_failure: FirstFailure | None
    retries: Retries
    findings: list[Finding]
    run: Run | None
    incident_count: int
    incidents: list[Tick]  # the latest
    progress: Progress | None = None
    goodput: Goodput | None = None
    latest_cost: Cost | None = None


def digest(verdict: Verdict) -> Digest:
    first, last = verdict.first_failure, verdict.latest_failure
    return Digest(
        first_failure=replace(first, evidence=[], node_labels={}) if first else None,
        latest_failure=replace(last, evidence=[], node_labels={}) if last else None,
        retries=replace(verdict.retries, history=[]),
        findings=[replace(finding, evidence=[]) for finding in verdict.findings],
        run=verdict.run,
        incident_count=verdict.incident_count,
        incidents=[
            Tick(incident.began_at, incident.first_failure.category, incident.first_failure.blame)
            for incident in verdict.incidents[-MAX_INCIDENTS:]
        ],
        progress=verdict.progress,
        goodput=verdict.goodput,
        latest_cost=verdict.incidents[-1].cost if verdict.incidents else None,
    )


def attention(verdict: Verdict, *, recent: bool) -> Attention:
    if verdict.state in FINISHED:
        return Attention.RECENTLY_FAILED if verdict.state == "failed" and recent else Attention.FINISHED
    severities = {finding.severity for finding in verdict.findings}
    if "critical" in severities:
        return Attention.CRITICAL
    failing = bool(verdict.incidents) and verdict.incidents[-1].recovered_at is None
    return Attention.WARNING if failing or "warning" in severities else Attention.LIVE
