"""How far a log has been read, and the state needed to read its next piece.

A running job's log is read in pieces, perhaps by several processes in turn, so all of this is stored.
"""

from math import isfinite
from typing import Annotated

from msgspec import Meta, Struct, field

from diagnosis.progress.counting import Counting
from diagnosis.progress.readings import Reading
from diagnosis.tolerances import CLEAR_LEAD, ONE_FLUSH, STAMP

# An export may have been edited, so values that would break the arithmetic are rejected when decoded.
Time = Annotated[float, Meta(ge=0, le=2.2e11)]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Pace = Annotated[float, Meta(ge=1e-18, le=2.2e11)]

SETTLED = 3  # after this many reports, a counter is trusted and an error counts as survived
WAITS_KEPT = 7
MOST_WAITING_LOSSES = 30


class RestartSigns(Struct, kw_only=True, omit_defaults=True):
    """Signs, in the lines since the last steps, that training is starting again."""

    open_for: int = 0  # for this many more reports, a lower step is a restart and not the next epoch
    is_announced: bool = False  # by the launcher or the trainer
    announced_at: Time | None = None
    says_resumed: bool = False
    resumed_from: Count | None = None

    def note(self, reading: Reading) -> None:
        self.open_for = SETTLED
        if reading.role == "restart" and not self.is_announced:
            self.is_announced, self.announced_at = True, reading.logged_at
        if reading.role == "resumed":
            named = reading.number if reading.step is None else reading.step
            self.says_resumed, self.resumed_from = True, self.resumed_from if named is None else named

    def is_after_the_announcement(self, reading: Reading) -> bool:
        """Whether the step came after the restart.

        A dying process may flush a few steps after its launcher's report.
        """
        is_later = self.announced_at is not None and (reading.logged_at or 0) > self.announced_at + CLEAR_LEAD
        return self.is_announced and (self.says_resumed or is_later)

    def after_a_report(self) -> "RestartSigns":
        """The signs after one more step. They expire as training goes on."""
        if self.announced_at is not None:
            return self
        self.open_for = max(self.open_for - 1, 0)
        return self if self.open_for else RestartSigns()


class Arrivals(Struct, kw_only=True, omit_defaults=True):
    """When reports reached the log. A stall is judged by these, since buffers delay the reports of a healthy job."""

    last_at: Time | None = None
    waits: list[float] = []  # the latest intervals between reports
    longest_wait: float = 0
    busy_at: Time | None = None  # when the log last mentioned an evaluation, a checkpoint or the like
    are_frames: bool = False  # the steps come only from a progress bar

    def note(self, at: float | None) -> None:
        if at and self.last_at and at - self.last_at >= ONE_FLUSH:
            self.waits = [*self.waits[1 - WAITS_KEPT :], round(at - self.last_at, 1)]
            self.longest_wait, self.last_at = max(self.longest_wait, self.waits[-1]), at
        self.last_at = self.last_at or at


class LossValue(Struct, frozen=True, array_like=True):
    at: Time | None
    value: float | None  # None for NaN or infinity


class Losses(Struct, kw_only=True, omit_defaults=True):
    are_beside_steps: bool = False
    are_on_own_lines: bool = False
    waiting: list[LossValue] = []  # losses that have no step yet: a bar reaches the log later than its losses
    nans: int = 0  # how many of the latest in a row were NaN or infinite

    def counted(self, at: float | None, value: float) -> LossValue:
        self.nans = 0 if isfinite(value) else self.nans + 1
        return LossValue(at, float(f"{value:.7g}") if isfinite(value) else None)

    def hold(self, loss: LossValue) -> None:
        self.waiting = [*(self.waiting if len(self.waiting) < MOST_WAITING_LOSSES else self.waiting[::2]), loss]

    def take(self, at: float | None) -> LossValue | None:
        """Removes the waiting losses that were logged by `at`, and returns the latest."""
        due = [each for each in self.waiting if (each.at or 0) <= (at or 0) + STAMP]
        self.waiting = self.waiting[len(due) :]
        return due[-1] if due else None


class BarClock(Struct, kw_only=True, omit_defaults=True):
    began: Time | None = None
    elapsed: int = 0

    def time_of(self, at: float | None, elapsed: int, *, may_go_on: bool) -> float:
        """When a frame was drawn. Frames can only arrive late, so the earliest start that any implies is the best."""
        is_same_bar = may_go_on and elapsed >= self.elapsed
        if at is None:  # in a log without times, the bar's clock still gives the pace
            began = (self.began or 1.0) + (0 if is_same_bar else self.elapsed)
        else:
            began = min(at - elapsed, self.began) if is_same_bar and self.began else at - elapsed
        self.began, self.elapsed = began, elapsed
        return began + elapsed


class Cursor(Struct, kw_only=True, omit_defaults=True):
    read_until: Time | None = None  # the timestamp of the last line
    counter: str = ""  # the step counter being followed, as in Reading
    trust: int = 0
    site: int = 0  # a checksum of the site's formats when it was read
    reports: int = 0  # in this segment
    batch_size: int | None = None
    sequence_length: int | None = None
    paces: list[Pace] = []  # the latest, as measured
    saving: Count | None = None  # the step of a checkpoint that counts as complete once a later step is logged
    staged: tuple[Count, Time | None] | None = None  # the step and time of one that may still be being written
    confirms_saves: bool = False  # the trainer logs when a checkpoint is complete, so only that counts
    counting: Counting = field(default_factory=Counting)
    signs: RestartSigns = field(default_factory=RestartSigns)
    arrivals: Arrivals = field(default_factory=Arrivals)
    losses: Losses = field(default_factory=Losses)
    bar: BarClock = field(default_factory=BarClock)
