"""What one line of a log says about training."""

from enum import IntEnum
from typing import Literal

from msgspec import Struct

Role = Literal[
    "step",
    "loss",  # a loss with no step beside it
    "epoch",  # an epoch begins or ends
    "setup",  # before the first step: the total, or the length of an epoch
    "busy",  # an evaluation, or other work between steps
    "saving",  # a checkpoint has begun, and training waits for it
    "saving_unconfirmed",  # one has begun, and only a later line shows that it is complete
    "staged",  # one is either complete or being written in the background, and no later line will say which
    "saved",
    "save_failed",
    "resumed",
    "restart",  # any steps after this belong to a new start of training
    "crash",  # a process may have died, so a lower step after this is a restart
    "finished",
    "ignored",  # it would otherwise be mistaken for one of the others
]
# Lines that a job prints all the time. In a long log, only a sample of them is read.
ROUTINE: frozenset[Role] = frozenset({"step", "loss", "busy", "ignored"})


class Trust(IntEnum):
    """A log may count in several ways at once. The most trusted counter is the training step."""

    NONE = 0  # a bar with no label, until something shows that it is the trainer's
    WITHOUT_LOSS = 1
    BAR = 2
    WITH_LOSS = 3
    KNOWN_TRAINER = 4
    SITE = 5  # a format of the site file


class Reading(Struct, kw_only=True):
    role: Role
    counter: str = ""  # equal for the lines that count the same thing
    trust: Trust = Trust.KNOWN_TRAINER
    # What `step` and `total` count. `unknown` may be the run or an epoch, which only a new epoch shows.
    scope: Literal["run", "epoch", "unknown", "unnamed"] = "run"
    step: int | None = None
    total: int | None = None
    number: int | None = None  # from a checkpoint's name, where it may be a step or an epoch
    epoch: int | None = None
    epochs: int | None = None
    first_epoch: int | None = None  # whether the trainer counts epochs from 0 or from 1
    steps_per_epoch: int | None = None
    epochs_done: str = ""  # a fraction as it was printed, with any opening quote
    counts_other_units: bool = False  # it counts samples or parts of an epoch, so it gives no time per step
    batch_size: int | None = None
    sequence_length: int | None = None
    loss: float | None = None  # may be NaN
    seconds_per_step: float | None = None
    elapsed: int | None = None  # by a bar's own clock
    speaker: str = ""  # the rank that printed it, or the format where one counter has two
    at: float | None = None  # when it happened
    logged_at: float | None = None  # when the line reached the log, which for a bar is later
    is_old: bool = False  # an earlier piece of the log may have held this line too
