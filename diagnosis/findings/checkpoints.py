"""A job that fails often enough that more frequent checkpoints would save time."""

from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.goodput import checkpointing
from diagnosis.goodput.attempts import attempts_of
from diagnosis.goodput.words import percent
from diagnosis.times import duration
from diagnosis.verdict import Finding, Step


def checkpoints_too_rare(job: DiagnosedJob) -> Finding | None:
    faults = [incident.began_at.timestamp() for incident in job.verdict.incidents if incident.began_at]
    if len(faults) < checkpointing.FEWEST_FAILURES:
        return None
    found = checkpointing.schedule(attempts_of(job.context), faults)
    if found is None or not found.is_too_rare:
        return None
    best, progress = found.best_interval, job.verdict.progress
    pace = progress.seconds_per_step if progress else None
    steps = f" (about {float(f'{max(best / pace, 1):.2g}'):,.0f} steps)" if pace else ""
    rate = f"{found.failures} failures, one in {duration(found.time_between_failures)} of training"
    return Finding(
        code="checkpoints_too_rare",
        severity="info",
        message=f"It checkpoints every {duration(found.interval)}, and has had {rate}.",
        advice=f"Checkpoint every {duration(best)}{steps}. That would save about {percent(found.gain)} of its time.",
        fix="",
        evidence=[
            Step(source="log", text=f"A save takes {duration(found.save_time)}."),
            Step(source="log", text="The best interval is √(2 × save time × time between failures), less one save."),
        ],
    )
