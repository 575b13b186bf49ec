"""Follows the readings of one log, and makes segments of them."""

from statistics import median

from msgspec.structs import replace

from diagnosis.progress import checkpoints, counters, lines, pace
from diagnosis.progress.counting import Counting
from diagnosis.progress.cursor import SETTLED, Arrivals, Cursor, LossValue, RestartSigns
from diagnosis.progress.formats import TRANSFORMERS
from diagnosis.progress.readings import Reading, Role, Trust
from diagnosis.progress.series import Sample, Segment
from diagnosis.tolerances import ONE_FLUSH, STAMP

COARSE_SPACING = 5 * STAMP  # of samples whose times are whole seconds, so that their pace can be measured
LEARNT = 1.5  # a loss that began this many times as high has clearly fallen
_SAVES: frozenset[Role] = frozenset({"saving", "saving_unconfirmed", "staged", "saved"})
_BUSY: frozenset[Role] = _SAVES | {"step", "epoch", "busy", "resumed"}


class Tracker:
    def __init__(self, blank: Segment, last: Segment | None, *, sees_the_start: bool) -> None:
        """`blank` identifies the log.

        `last` is the segment that its earlier pieces ended in, and is changed in place.
        """
        self._blank, self._sees_the_start = blank, sees_the_start
        self.segments = [last] if last else []
        self.cursor = last.cursor if last and last.cursor else Cursor()
        self._paced = len(last.samples) if last else 0  # how many of the last segment's samples have their pace
        self._after_pauses: set[int] = set()  # the steps before which the log announced other work
        self._is_coarse = False  # the last sample's time is in whole seconds
        self._is_new_counter = False

    def follow(self, readings: list[Reading]) -> None:
        self._notice_a_changed_site()
        counters.recognise_transformers(readings, self.cursor)
        counters.fall_back_on_epochs(readings, self.cursor)
        for phase in counters.phases(readings):
            self._follow_one_counter(phase)

    def _follow_one_counter(self, readings: list[Reading]) -> None:
        self._choose_counter(readings)
        for reading in readings:
            if reading.role == "step" and reading.counter == self.cursor.counter:
                self._step(reading)
            elif not reading.is_old or (reading.role == "saved" and reading.step is not None):
                self._other(reading)
        self._give_paces()

    def _notice_a_changed_site(self) -> None:
        """After the site's formats change, the counter may stop matching.

        That is not a stall, and another may take over.
        """
        cursor = self.cursor
        if cursor.site != lines.site_checksum():
            cursor.site, cursor.trust, cursor.arrivals = lines.site_checksum(), 0, Arrivals()

    def _choose_counter(self, readings: list[Reading]) -> None:
        cursor, found = self.cursor, counters.best(readings)
        if found is None:
            return
        counter, trust = found
        if counter == cursor.counter:
            cursor.trust = cursor.trust or int(trust)
            return
        is_starting = cursor.signs.is_announced or any(each.role == "restart" for each in readings)
        if self.segments and cursor.reports < SETTLED and trust >= cursor.trust and not is_starting:
            self.segments.pop()
        elif self.segments:
            goes_on = any(
                each.counter == cursor.counter and each.role == "step" and not each.is_old for each in readings
            )
            is_overruled = trust == Trust.SITE and trust > cursor.trust
            may_take_over = is_starting or self.segments[-1].is_finished or trust > cursor.trust
            if (goes_on and not is_overruled) or not may_take_over:
                return
            self._is_new_counter = True
        cursor.counter, cursor.trust = counter, int(trust)
        cursor.counting.scope, cursor.counting.stride = "", 0

    def _other(self, reading: Reading) -> None:
        cursor, role = self.cursor, reading.role
        if role in ("epoch", "setup"):
            cursor.counting.note(reading)
        elif role in ("restart", "crash", "resumed"):
            cursor.signs.note(reading)
            cursor.saving = cursor.staged = None
        elif role == "save_failed":
            cursor.saving = cursor.staged = None
        elif role == "finished" and self.segments:
            checkpoints.finish_blocking_save(self.segments[-1], cursor)
            self.segments[-1].has_ended = True
        elif role in _SAVES and self.segments:
            checkpoints.note(self.segments[-1], cursor, reading)
        elif reading.loss is not None and (reading.epochs_done or not cursor.losses.are_beside_steps):
            self._loss_alone(reading, reading.loss)
        if role in _BUSY:
            cursor.arrivals.busy_at = reading.logged_at

    def _step(self, reading: Reading) -> None:
        counting = self.cursor.counting
        # A bar is first drawn at 0, even when it resumes.
        is_blank_bar = reading.step == 0 and reading.elapsed is not None
        if is_blank_bar or (reading.is_old and not self._has_a_new_step(reading)):
            return
        has_only_its_own_time = reading.at is not None and reading.logged_at is None
        if reading.elapsed is not None and not has_only_its_own_time:
            may_go_on = reading.epoch in (None, counting.count_epoch) and not self.cursor.signs.is_announced
            reading.at = self.cursor.bar.time_of(reading.at, reading.elapsed, may_go_on=may_go_on)
        counting.note(reading)
        if not self.segments or self._is_new_counter or self._is_a_restart(reading):
            self._start(reading)
        elif reading.speaker != counting.speaker:
            if counting.scope == "epoch":
                return  # it may still be in the epoch before
        elif counting.is_late(reading):
            return
        elif self._is_a_new_run(reading):
            self.segments[-1].has_ended = True
            self._start(reading)
        elif counting.has_gone_back(reading):
            self._start(reading)  # it can only have gone back to a checkpoint
        else:
            counting.advance(reading)
        self._add(reading)

    def _has_a_new_step(self, reading: Reading) -> bool:
        """Whether a line that may have been read before has a new step.

        A bar's line grows, and lines share timestamps.
        """
        counting = self.cursor.counting
        if not self.segments or self.cursor.signs.open_for or (reading.at or 0) < (self.segments[-1].last.at or 0):
            return False
        epoch = counting.epoch if reading.epoch is None else reading.epoch
        is_further = (epoch or 0, reading.step or 0) > (counting.count_epoch or 0, counting.count or 0)
        return is_further or (
            reading.elapsed is not None and (reading.at or 0) > (self.segments[-1].last.at or 0) + STAMP
        )

    def _is_a_restart(self, reading: Reading) -> bool:
        signs, counting = self.cursor.signs, self.cursor.counting
        if not signs.open_for:
            return False
        if reading.speaker == counting.speaker:
            has_fallen = counting.has_fallen(reading)
        else:
            is_lower = counting.step(reading) < self.segments[-1].last.step
            has_fallen = is_lower and (signs.is_announced or signs.says_resumed)
        return has_fallen or signs.is_after_the_announcement(reading)

    def _is_a_new_run(self, reading: Reading) -> bool:
        """Whether a new run began with no crash, as in a sweep. A burst of lines is only another rank's buffer."""
        last_at = self.cursor.arrivals.last_at
        if reading.logged_at and last_at and reading.logged_at - last_at < ONE_FLUSH:
            return False
        has_begun_again = self.cursor.counting.has_begun_again(reading, self.segments[-1].last.step)
        return has_begun_again or self._has_lost_what_it_learnt(reading)

    def _has_lost_what_it_learnt(self, reading: Reading) -> bool:
        """Whether the loss is back near its first level. With no epochs, only that tells a new run from a new epoch."""
        counting = self.cursor.counting
        if counting.epoch is not None or reading.loss is None or not counting.has_fallen(reading):
            return False
        losses = [each.loss for each in self.segments[-1].samples if each.loss is not None]
        if len(losses) < 2 * SETTLED:
            return False
        first, latest = median(losses[:SETTLED]), max(losses[-SETTLED:])
        return first > LEARNT * latest > 0 and reading.loss > (first + latest) / 2

    def _start(self, reading: Reading) -> None:
        self._give_paces()
        signs, counting = self.cursor.signs, self.cursor.counting
        if self.segments:
            self.segments[-1].cursor, self.cursor.losses.nans = None, 0
        self.cursor.staged = None
        self.cursor = replace(self.cursor, reports=0, paces=[], saving=None, signs=RestartSigns(), arrivals=Arrivals())
        counting.begin(reading)
        segment = replace(self._blank, samples=[], checkpoints=[], cursor=self.cursor)
        segment.follows_a_restart = signs.is_announced or signs.says_resumed
        segment.says_resumed = signs.says_resumed and signs.resumed_from != 0
        segment.shows_its_start = segment.follows_a_restart or (self._sees_the_start and not self._is_new_counter)
        if signs.resumed_from is not None and signs.resumed_from <= counting.step(reading):
            segment.resumed_from, segment.names_its_checkpoint = signs.resumed_from, True
        self.segments.append(segment)
        self._paced, self._is_new_counter = 0, False

    def _add(self, reading: Reading) -> None:
        cursor, segment = self.cursor, self.segments[-1]
        step = cursor.counting.step(reading)
        if segment.samples and step <= segment.last.step:
            if step == segment.last.step and reading.loss is not None and not segment.last.has_loss:
                segment.samples[-1] = _with(segment.last, cursor.losses.counted(None, reading.loss))
            return
        _describe(segment, cursor.counting, reading)
        at = reading.at and round(max(reading.at, segment.last.at or 0) if segment.samples else reading.at, 3)
        # A resumed bar jumps to its step, and reports the jump as speed.
        has_jumped = not segment.samples and step > 1 and reading.elapsed is not None and reading.scope == "run"
        reported = None if has_jumped else reading.seconds_per_step
        sample = Sample(at, step, seconds_per_step=reported and pace.rounded(reported))
        if reading.loss is not None:
            cursor.losses.are_beside_steps, cursor.losses.waiting = True, []
            sample = _with(sample, cursor.losses.counted(at, reading.loss))
        self._append(_with(sample, cursor.losses.take(at)), reading)
        self._note_the_report(reading)

    def _append(self, sample: Sample, reading: Reading) -> None:
        samples, arrivals = self.segments[-1].samples, self.cursor.arrivals
        is_after_a_pause = (arrivals.busy_at or 0) > (arrivals.last_at or 0)
        is_coarse = sample.at is not None and (reading.elapsed is not None or float(sample.at).is_integer())
        if is_coarse and self._is_coarse and len(samples) > 1:
            before, last = samples[-2:]
            is_turning_point = before.is_nan != last.is_nan or (sample.has_loss and last.is_nan != sample.is_nan)
            if (last.at or 0) - (before.at or 0) < COARSE_SPACING and not (is_turning_point or is_after_a_pause):
                samples.pop()
                sample = sample if sample.has_loss else replace(sample, loss=last.loss, is_nan=last.is_nan)
        samples.append(sample)
        self._is_coarse = is_coarse
        if is_after_a_pause:
            self._after_pauses.add(sample.step)

    def _note_the_report(self, reading: Reading) -> None:
        cursor, segment = self.cursor, self.segments[-1]
        cursor.reports += 1
        cursor.signs = cursor.signs.after_a_report()
        cursor.arrivals.are_frames = reading.elapsed is not None and not cursor.losses.are_on_own_lines
        cursor.arrivals.note(reading.logged_at and max(reading.logged_at, reading.at or 0))
        cursor.arrivals.busy_at = None
        if cursor.saving is not None and segment.last.step > cursor.saving:
            checkpoints.finish_blocking_save(segment, cursor)
        checkpoints.finish_background_save(segment, cursor)
        sizes = (cursor.batch_size, reading.batch_size), (cursor.sequence_length, reading.sequence_length)
        if any(before and now and before != now for before, now in sizes):
            segment.resized_at_step = segment.last.step
        cursor.sequence_length = reading.sequence_length or cursor.sequence_length
        cursor.batch_size = reading.batch_size or cursor.batch_size

    def _loss_alone(self, reading: Reading, value: float) -> None:
        """Gives a loss on its own line to the step just before it. With a bar, that step may reach the log later."""
        cursor = self.cursor
        loss = cursor.losses.counted(reading.logged_at, value)
        cursor.losses.are_on_own_lines = True
        if reading.epochs_done:  # any program may repeat an old loss, but Transformers prints one only after a step
            cursor.arrivals.note(loss.at)
        last = self.segments[-1].last if self.segments and not cursor.signs.is_announced else None
        if last and (loss.at is None or loss.at - (last.at or 0) <= STAMP):
            if reading.epochs_done or not last.has_loss:
                self.segments[-1].samples[-1] = _with(last, loss)
        elif loss.at is not None:
            cursor.losses.hold(loss)

    def _give_paces(self) -> None:
        if self.segments:
            segment = self.segments[-1]
            old, new = segment.samples[: self._paced], segment.samples[self._paced :]
            segment.steps_a_flush = max(segment.steps_a_flush, pace.steps_a_flush(new))
            new, self.cursor.paces = pace.paced(old[-1] if old else None, new, self.cursor.paces, self._after_pauses)
            segment.samples = old + new
            self._paced, self._is_coarse, self._after_pauses = len(segment.samples), False, set()


def _describe(segment: Segment, counting: Counting, reading: Reading) -> None:
    segment.is_approximate, segment.stride = counting.is_approximate(reading), counting.stride
    segment.counts_other_units = reading.counts_other_units
    total = counting.total_steps(reading)
    segment.total_steps = total if total and total >= counting.step(reading) and not segment.is_approximate else None
    if reading.counter == TRANSFORMERS:  # the total identifies its bar
        counting.total = total


def _with(sample: Sample, loss: LossValue | None) -> Sample:
    return sample if loss is None else replace(sample, loss=loss.value, is_nan=loss.value is None)
