"""Detects a restart that began at an earlier step than the job's last checkpoint."""

from typing import NamedTuple

from diagnosis.progress import checkpoints
from diagnosis.progress.series import Segment, Series


class MissedCheckpoint(NamedTuple):
    before: Segment
    after: Segment
    checkpoint_step: int


def find(series: Series) -> MissedCheckpoint | None:
    """Looks only at the latest restart. If that resumed properly, the job is able to."""
    if len(series.segments) < 2:
        return None
    before, after = series.segments[-2:]
    saved = checkpoints.latest_complete([before])
    if saved is None and before.resumed_from == 0 and not before.dropped_before:
        # The previous attempt also started from scratch, and did not get as far as the checkpoint.
        saved = checkpoints.latest_complete(series.segments[:-1])
    if saved is None or after.resumed_from is None or after.dropped_before:
        return None
    went_back_on_purpose = after.resumed_from > 0 and any(sample.is_nan for sample in before.samples)
    # Trainers differ by one in what they call a checkpoint's step.
    is_before_it = after.resumed_from < saved - 1 and (after.names_its_checkpoint or after.first.step < saved)
    return MissedCheckpoint(before, after, saved) if is_before_it and not went_back_on_purpose else None
