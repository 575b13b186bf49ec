"""The size of the series of a job that trains for a month, read as the watcher reads it."""

import random
import time
from collections.abc import Iterator

import msgspec

from benchmarks.rig import Figure
from diagnosis.progress import merging
from diagnosis.progress.merging import LogOrigin
from diagnosis.progress.series import Series

BEGAN, HOURS, PACE = 1767225600, 30 * 24, 10
STEPS_AN_HOUR = 3600 // PACE


def measure() -> Iterator[Figure]:
    for hours_a_run in (HOURS, 24, 1):
        size = _largest_size(hours_a_run)
        yield Figure(f"a month in {HOURS // hours_a_run} runs, at its largest", f"{size / 1000:.0f} KB", size < 100_000)


def _largest_size(hours_a_run: int) -> int:
    """The peak size of the series in bytes, with a checkpoint every half hour."""
    dice, series, largest = random.Random(0), Series(), 0
    for hour in range(HOURS):
        run, lines = hour // hours_a_run, []
        for step in range(hour * STEPS_AN_HOUR + 1, (hour + 1) * STEPS_AN_HOUR + 1):
            stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(BEGAN + step * PACE))
            lines.append(f"{stamp}.{dice.randrange(500):03}Z step {step} loss {dice.uniform(2, 2.5):.6f}\n")
            if step % (STEPS_AN_HOUR // 2) == 0:
                lines += [f"{stamp}.600Z Saving checkpoint\n", f"{stamp}.900Z Saved checkpoint at step {step}\n"]
        merging.add(series, LogOrigin(f"pretrain-worker-0-{run:05}", f"{run:036}", "pytorch", 0), "".join(lines))
        largest = max(largest, len(msgspec.json.encode(series)))
    assert series.segments[-1].last.step == HOURS * STEPS_AN_HOUR
    assert sum(each.dropped_before + 1 for each in series.segments) == HOURS // hours_a_run
    return largest
