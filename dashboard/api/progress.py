"""A job's series of steps and loss."""

from datetime import datetime

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api.endpoint import Endpoint
from diagnosis.progress.series import Segment
from diagnosis.times import moment
from history.progress import series_of


class StepSample(Struct, kw_only=True):
    """One logged step. `loss` is null if none was logged, or if it was NaN or infinite (see `loss_not_finite`)."""

    at: datetime | None
    step: int
    loss: float | None
    loss_not_finite: bool
    seconds_per_step: float | None


class SavedCheckpoint(Struct, kw_only=True):
    step: int
    began_at: datetime | None
    finished_at: datetime | None
    whole: bool


class TrainingStart(Struct, kw_only=True):
    """One start of training. `resumed_from` is 0 for a start from scratch, and null if the log does not show it.

    If `approximate` is true, the log counts steps within each epoch, so these are not the trainer's own step numbers.
    """

    pod: str
    pod_uid: str
    container: str
    restart: int
    resumed_from: int | None
    total_steps: int | None
    approximate: bool
    samples: list[StepSample]
    checkpoints: list[SavedCheckpoint]


def _start(segment: Segment) -> TrainingStart:
    samples = [
        StepSample(
            at=moment(each.at), step=each.step, loss=each.loss, loss_not_finite=each.is_nan,
            seconds_per_step=each.seconds_per_step,
        )
        for each in segment.samples
    ]  # fmt: skip
    checkpoints = [
        SavedCheckpoint(
            step=each.step, began_at=moment(each.began_at), finished_at=moment(each.finished_at), whole=each.is_whole
        )
        for each in segment.checkpoints
    ]
    same = ("pod", "pod_uid", "container", "restart", "resumed_from", "total_steps")
    fields = {name: getattr(segment, name) for name in same}
    return TrainingStart(samples=samples, checkpoints=checkpoints, approximate=segment.is_approximate, **fields)


class JobSeries(Endpoint):
    returns, many = TrainingStart, True

    def get(self, request: Request, uid: str) -> Response:
        """List a job's steps, loss and checkpoints, for each start of training. Old samples are thinned."""
        return self.listed(map(_start, series_of(self.job()).segments))
