"""Attaches to each attempt of a run the step from which the next one resumed, which decides how much it lost."""

from functools import partial
from itertools import pairwise
from typing import Any

from django.db import transaction
from django.db.models import F
from msgspec import Struct

from diagnosis.decoding import decode
from diagnosis.goodput import restarts
from diagnosis.goodput.attempts import attempt_of
from diagnosis.goodput.costs import HOUR, caught_up_at
from diagnosis.goodput.figures import Phase
from diagnosis.goodput.restarts import NextAttempt
from diagnosis.progress.series import Segment
from diagnosis.verdict import FINISHED, Verdict
from history import evidence
from history.models import Attachment, Job, SavedVerdict, encode
from history.progress import series_of

MOST_ATTEMPTS = 20  # only the latest are updated


class _Phases(Struct):
    """The phases of a timeline. Decoding skips its lanes, which may be megabytes."""

    phases: list[Phase] = []


def on_verdict(job: Job, verdict: Verdict, previous: Verdict | None, **_: Any) -> None:
    has_moved = previous is None or (previous.progress, previous.state) != (verdict.progress, verdict.state)
    if job.run_id and verdict.progress and has_moved:
        # After the commit: locking an older job while we hold this one could deadlock with the watch.
        transaction.on_commit(partial(link, job.run_id), robust=True)


def link(run_id: str) -> None:
    jobs = Job.objects.diagnosed().filter(run_id=run_id).only("state", "digest_data")
    newest_first = jobs.order_by("-created_at", F("attempt").desc(nulls_last=True), "-id")[:MOST_ATTEMPTS]
    trained = [job for job in newest_first if job.digest.progress]
    later: list[Segment] = []
    for following, job in pairwise(trained):
        later = [*series_of(following).segments, *later]
        if job.state in FINISHED and (next_attempt := _next_attempt(job, following, later)):
            stored = Attachment.objects.filter(
                job=job, source=restarts.SOURCE, key=restarts.KEY, data=encode(next_attempt)
            )
            if not stored.exists():
                evidence.attach(job.id, restarts.SOURCE, restarts.KEY, next_attempt)


def _next_attempt(job: Job, following: Job, later: list[Segment]) -> NextAttempt | None:
    progress = job.digest.progress
    if not later or later[0].resumed_from is None or progress is None or progress.step is None:
        return None
    return NextAttempt(
        resumed_from=later[0].resumed_from,
        lowest_resume=min(each.resumed_from for each in later if each.resumed_from is not None),
        caught_up_at=caught_up_at(filter(None, map(attempt_of, later)), progress.step),
        recovery_gpu_hours=_recovery_gpu_hours(following),
    )


def _recovery_gpu_hours(job: Job) -> float:
    """The GPU hours until the job's first step, or until its first incident, which is charged from then on."""
    timeline = SavedVerdict.objects.filter(job=job).values_list("timeline_data", flat=True).first()
    phases = decode(timeline or "{}", _Phases).phases
    if not phases or phases[0].kind not in ("startup", "recovery"):
        return 0.0
    first, failure = phases[0], job.digest.first_failure
    end = min(first.end, failure.at) if failure and failure.at else first.end
    return round(first.gpus * max((end - first.start).total_seconds(), 0) / HOUR, 6)
