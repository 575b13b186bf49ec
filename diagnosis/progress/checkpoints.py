"""Keeps a segment's list of checkpoints, from the lines that begin and finish them."""

from msgspec.structs import replace

from diagnosis.progress.cursor import Cursor
from diagnosis.progress.readings import Reading
from diagnosis.progress.series import Checkpoint, Segment
from diagnosis.tolerances import BACKGROUND_SAVE


def note(segment: Segment, cursor: Cursor, reading: Reading) -> None:
    """Records a checkpoint line from the segment's own log."""
    if reading.epoch not in (None, cursor.counting.count_epoch):
        return  # no step of that epoch has been reported yet, so the checkpoint's step is unknown
    step = _step_of(reading, segment)
    if reading.role == "staged":
        if cursor.staged:  # a new save waits for the previous one, which must therefore be complete
            finish(segment.checkpoints, cursor.staged[0], None)
        begin(segment.checkpoints, step, reading.logged_at)
        cursor.staged = step, reading.logged_at
    elif reading.role == "saved":
        cursor.confirms_saves = True
        finish(segment.checkpoints, step, reading.logged_at)
    else:
        begin(segment.checkpoints, step, reading.logged_at)
        cursor.saving = step if reading.role == "saving" and not cursor.confirms_saves else None


def finish_blocking_save(segment: Segment, cursor: Cursor) -> None:
    if cursor.saving is not None:
        finish(segment.checkpoints, cursor.saving, None)
        cursor.saving = None


def finish_background_save(segment: Segment, cursor: Cursor) -> None:
    if cursor.staged:
        step, at = cursor.staged
        if at and (segment.last.at or 0) >= at + BACKGROUND_SAVE:
            finish(segment.checkpoints, step, None)
            cursor.staged = None


def _step_of(reading: Reading, segment: Segment) -> int:
    """The step of a checkpoint line. If the line names none, it is the step that was last reported."""
    last = segment.last.step
    if reading.step is not None:
        return reading.step
    if reading.number is not None and abs(reading.number - last) <= segment.stride:
        return reading.number
    unfinished = [each.step for each in segment.checkpoints[-1:] if not each.is_whole]
    return unfinished[0] if unfinished and reading.role == "saved" else last


def begin(checkpoints: list[Checkpoint], step: int, at: float | None) -> None:
    if _place(checkpoints, step) is None:
        checkpoints.append(Checkpoint(step, at))


def finish(checkpoints: list[Checkpoint], step: int, at: float | None) -> None:
    """Marks a checkpoint as complete. `at` is None if only a later step shows that."""
    place = _place(checkpoints, step)
    if place is None:
        checkpoints.append(Checkpoint(step, None, at, is_whole=True))
    else:
        known = checkpoints[place]
        checkpoints[place] = replace(known, finished_at=known.finished_at or at, is_whole=True)


def latest_complete(segments: list[Segment], up_to: float = float("inf")) -> int | None:
    """The step of the latest complete checkpoint, saved or resumed from, that is not past `up_to`."""
    for segment, following in zip(reversed(segments), [None, *reversed(segments)], strict=False):
        if following and segment.is_finished and not (following.resumed_from or following.says_resumed):
            break  # the earlier segments belong to another run
        steps = [each.step for each in segment.checkpoints if each.is_whole]
        steps += [segment.resumed_from] if segment.resumed_from and segment.names_its_checkpoint else []
        if usable := [step for step in steps if step <= up_to]:
            return max(usable)
    return None


def _place(checkpoints: list[Checkpoint], step: int) -> int | None:
    recent = range(len(checkpoints) - 1, max(len(checkpoints) - 300, -1), -1)
    return next((place for place in recent if checkpoints[place].step == step), None)
