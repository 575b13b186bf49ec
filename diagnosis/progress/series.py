"""A job's steps and loss over time, in one segment for each start of training.

It is stored as one attachment, so it outlives the logs that it was read from. `JobContext.series` gives it during
diagnosis, and `history.progress.series_of` to a page. It is bounded: old samples are thinned, so neighbours may lie
hours apart, but the ends of each segment, of each long pause and of each change of pace are kept.
"""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

from diagnosis.progress.cursor import Count, Cursor, Pace, Time

SOURCE, KEY = "progress", "series"  # of the attachment


class Sample(Struct, frozen=True, array_like=True, omit_defaults=True):
    at: Time | None  # when the step was done; None in a log without times
    step: Count
    loss: float | None = None  # always finite
    # The usual time of a step since the previous sample. The rest of that interval was a pause.
    seconds_per_step: Pace | None = None
    is_nan: bool = False  # the trainer reported a loss that is NaN or infinite

    @property
    def has_loss(self) -> bool:
        return self.loss is not None or self.is_nan


class Checkpoint(Struct, frozen=True, array_like=True, omit_defaults=True):
    step: Count
    began_at: Time | None = None
    finished_at: Time | None = None  # only where the log says when
    is_whole: bool = False  # complete: the log says so, or training went on after a blocking save


class Segment(Struct, kw_only=True, omit_defaults=True):
    """One start of training: a container's run, or one of torchrun's attempts within it."""

    pod: str = ""  # whose log it was read from
    pod_uid: str = ""
    container: str = ""
    restart: int = 0
    samples: Annotated[list[Sample], Meta(min_length=1)]  # oldest first, and the step rises
    checkpoints: list[Checkpoint] = []  # oldest first, and thinned like the samples
    resumed_from: Count | None = None  # the step that it began after: 0 from scratch, None if the log does not show it
    total_steps: Count | None = None
    # The log counts within epochs, and does not show how many steps came before. Only differences are accurate.
    is_approximate: bool = False
    counts_other_units: bool = False  # samples or parts of an epoch, so its pace is not that of a step
    stride: int = 0  # steps between two reports
    steps_a_flush: int = 0  # the most steps that a buffer has held back. Together they give one measurement of the pace
    resized_at_step: int | None = None  # when the batch size or sequence length last changed, and so the work in a step
    has_ended: bool = False  # the trainer said that it was done, or began another run with no crash in between
    # What the log shows of how it began.
    shows_its_start: bool = False
    follows_a_restart: bool = False
    says_resumed: bool = False
    names_its_checkpoint: bool = False  # `resumed_from` is not inferred
    cursor: Cursor | None = None  # kept only while its log may still grow
    # In a long loop the middle segments are dropped. These count the segments dropped just before this one, and the
    # steps redone at all the restarts since the last segment that was kept.
    dropped_before: int = 0
    redone_before: int = 0

    @property
    def first(self) -> Sample:
        return self.samples[0]

    @property
    def last(self) -> Sample:
        return self.samples[-1]

    @property
    def is_finished(self) -> bool:
        """Whether it has reported all the steps that it will."""
        return self.has_ended or bool(self.total_steps and self.last.step + max(self.stride, 1) > self.total_steps)


def steps_lost(before: Segment, after: Segment) -> int | None:
    """How many of the steps that `before` reached had to be done again. None if it is not known where `after` began."""
    if after.dropped_before:
        return after.redone_before
    return None if after.resumed_from is None else max(before.last.step - after.resumed_from, 0)


class Series(Struct, kw_only=True, omit_defaults=True):
    segments: list[Segment] = []  # oldest first. Empty if the job prints no progress

    @property
    def total_steps(self) -> int | None:
        return next((each.total_steps for each in reversed(self.segments) if each.total_steps), None)

    @property
    def steps_redone(self) -> int | None:
        """Over all restarts at which it is known. None if there were restarts, and it is known at none."""
        lost = [steps_lost(before, after) for before, after in pairwise(self.segments)]
        known = [steps for steps in lost if steps is not None]
        return sum(known) if known or not lost else None
