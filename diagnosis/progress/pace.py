"""The time of a step, without the pauses for evaluations and checkpoints."""

from statistics import median_low

from msgspec.structs import replace

from diagnosis.progress.series import Sample

WINDOW = 5  # intervals between reports, of which up to two may hold a pause
PAUSE = 1.5  # an interval whose steps took this many times as long as usual holds a pause
AGREES = 0.05  # if the trainer's own figure is within this share of ours, it is used, since it is more precise
_ONE_WRITE = 0.002  # seconds between the lines of a buffer that is flushed


def paced(
    before: Sample | None, new: list[Sample], earlier: list[float], after_pauses: set[int]
) -> tuple[list[Sample], list[float]]:
    """Returns `new` with their paces, and the latest measured paces, to pass as `earlier` in the next call.

    A pace that a sample already has is the trainer's own, and is kept where none can be measured. `after_pauses` holds
    the steps before which the log announced an evaluation or a checkpoint.
    """
    bursts = _bursts(new)
    starts = [before, *(burst[-1] for burst in bursts)]
    measured = [_measured(start, burst[-1]) for start, burst in zip(starts, bursts, strict=False)]
    unbroken = [after_pauses.isdisjoint(each.step for each in burst) for burst in bursts]
    known = earlier + [pace for pace, is_unbroken in zip(measured, unbroken, strict=True) if pace and is_unbroken]
    done: list[Sample] = []
    place = len(earlier)
    for start, burst, pace, is_unbroken in zip(starts, bursts, measured, unbroken, strict=False):
        if not (pace and start):
            done += burst
            continue
        end = min(max(place + WINDOW // 2 + 1, WINDOW), len(known))
        usual = median_low(known[max(end - WINDOW, 0) : end] or [pace])
        place += is_unbroken
        for sample in burst:
            at = round((start.at or 0) + (sample.step - start.step) * pace, 3)
            done.append(replace(sample, at=at, seconds_per_step=_chosen(pace, usual, sample.seconds_per_step)))
    return done, [rounded(each) for each in known[1 - WINDOW :]]


def steps_a_flush(samples: list[Sample]) -> int:
    return max((burst[-1].step - burst[0].step for burst in _bursts(samples)), default=0)


def rounded(seconds: float) -> float:
    return float(f"{seconds:.5g}")


def _chosen(measured: float, usual: float, reported: float | None) -> float:
    pace = usual if measured > PAUSE * usual else measured
    return rounded(reported if reported and abs(reported - pace) < AGREES * pace else pace)


def _bursts(samples: list[Sample]) -> list[list[Sample]]:
    """Groups samples that were logged at once by a program that buffers. Only the last of each has its true time."""
    bursts: list[list[Sample]] = []
    for sample in samples:
        last = bursts[-1][-1].at if bursts else None
        if last is not None and sample.at is not None and sample.at - last < _ONE_WRITE:
            bursts[-1].append(sample)
        else:
            bursts.append([sample])
    return bursts


def _measured(start: Sample | None, end: Sample) -> float | None:
    if start is None or start.at is None or end.at is None or end.at - start.at < _ONE_WRITE:
        return None
    return (end.at - start.at) / (end.step - start.step)
