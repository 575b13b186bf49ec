"""Turns a count that may begin again with each epoch into one that goes on through the run."""

from msgspec import Struct

from diagnosis.progress.readings import Reading

LATE_BY = 3  # reports. A count that is lower by no more than this comes from a rank whose line was late
EARLY = 0.05  # a count within this share of the previous run's steps may be the start of a new run


class Counting(Struct, kw_only=True, omit_defaults=True):
    speaker: str = ""  # the first rank to report. Others may lag, so only a fall in this one's count matters
    count: int | None = None  # the latest, as printed
    count_epoch: int | None = None  # the epoch of that count
    count_total: int | None = None  # the total printed with that count
    stride: int = 0  # steps between two reports
    scope: str = ""  # "run" or "epoch", once a new epoch has shown whether the count starts again
    offset: int = 0  # the steps of the epochs before
    # These come from any line, not only from steps.
    epoch: int | None = None
    epochs: int | None = None
    first_epoch: int | None = None
    steps_per_epoch: int | None = None
    total: int | None = None  # as declared before the first step

    def note(self, reading: Reading) -> None:
        """Records what any line says about epochs and totals."""
        if reading.first_epoch is not None:
            self.first_epoch = reading.first_epoch
        elif reading.epoch == 0:
            self.first_epoch = 0
        if reading.epoch is not None:
            self.epoch = reading.epoch
        self.epochs = reading.epochs or self.epochs
        self.steps_per_epoch = reading.steps_per_epoch or self.steps_per_epoch
        if reading.role == "setup":
            self.total = reading.total or self.total

    def begin(self, reading: Reading) -> None:
        """Resets the count at a start of training. What was learnt about the trainer's format is kept."""
        self.speaker, self.count, self.count_epoch, self.offset = reading.speaker, reading.step, self.epoch, 0
        self.count_total = reading.total

    def has_fallen(self, reading: Reading) -> bool:
        """Whether the count is lower than before, without a new epoch to explain it."""
        return (self.epoch or 0, reading.step or 0) < (self.count_epoch or 0, self.count or 0)

    def has_gone_back(self, reading: Reading) -> bool:
        """Whether training has gone back, as opposed to a new epoch or late lines from a buffered rank."""
        if reading.scope == "run":
            return self.has_fallen(reading)
        names_its_epoch = reading.epoch is not None or reading.first_epoch is not None
        return names_its_epoch and self.epoch is not None and self.epoch < (self.count_epoch or 0) - 1

    def has_begun_again(self, reading: Reading, last_step: int) -> bool:
        """Whether the count is back near the start of a run.

        Long logs are sampled, so the first report may be missed.
        """
        if not self.has_fallen(reading):
            return False
        is_early = (reading.step or 0) <= max(self.stride, 1, last_step * EARLY)
        if reading.scope == "run":
            return is_early
        if self.epoch is None or self.epoch > (1 if self.first_epoch is None else self.first_epoch):
            return False
        if self.epoch == self.count_epoch:  # an evaluation may count in the same way, but to another total
            return is_early and self._from_its_epoch(reading) is not None and reading.total == self.count_total
        return is_early or self.has_gone_back(reading)

    def is_late(self, reading: Reading) -> bool:
        count, before = reading.step or 0, self.count or 0
        stride = max(self.stride, 1)
        return self.epoch == self.count_epoch and stride < count < before <= count + LATE_BY * stride

    def advance(self, reading: Reading) -> None:
        """Records the next count, and learns whether the count starts again with each epoch."""
        count, before = reading.step or 0, self.count or 0
        is_next_epoch = self.epoch != self.count_epoch
        is_once_an_epoch = count == before == reading.total and is_next_epoch
        if count < before or is_once_an_epoch:
            self.scope, self.offset = "epoch", self.offset + max(before, reading.total or 0)
        elif count > before and not is_next_epoch:
            self.stride = min(self.stride or count - before, count - before)
        elif count > before and reading.scope == "unknown":
            self.scope = self.scope or "run"
        self.count, self.count_epoch, self.count_total = count, self.epoch, reading.total

    def step(self, reading: Reading) -> int:
        exact = self._from_its_epoch(reading)
        return self.offset + (reading.step or 0) if exact is None else exact

    def is_approximate(self, reading: Reading) -> bool:
        """Whether `step` may differ from the trainer's own."""
        if reading.scope == "run" or self._from_its_epoch(reading) is not None:
            return False
        if self.scope:
            return self.scope == "epoch"
        if reading.scope == "unknown":
            return (self.epoch or 0) > 1
        return self.epoch is not None or reading.first_epoch is not None

    def total_steps(self, reading: Reading) -> int | None:
        if self._from_its_epoch(reading) is not None:
            return self.epochs * reading.total if self.epochs and reading.total else self.total
        may_be_of_an_epoch = reading.scope != "run" and self.scope != "run" and (self.epochs or 0) > 1
        return self.total if may_be_of_an_epoch else reading.total or self.total

    def _from_its_epoch(self, reading: Reading) -> int | None:
        """Converts a count within an epoch to a step of the run.

        None without the epoch, its length and the first epoch.
        """
        is_per_epoch = reading.scope == "epoch" or (reading.scope == "unknown" and self.scope == "epoch")
        # Only a known trainer is sure to name an epoch before its steps, and not after them.
        epoch = reading.epoch if reading.first_epoch is None else self.epoch
        if not is_per_epoch or epoch is None or self.first_epoch is None or not reading.total:
            return None
        return min(max(epoch - self.first_epoch, 0) * reading.total + (reading.step or 0), 2**53)
