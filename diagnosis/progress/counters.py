"""Decides which of the things that a log counts is the training step."""

from collections import defaultdict
from decimal import Decimal
from math import gcd

from diagnosis.progress.cursor import SETTLED, Cursor
from diagnosis.progress.formats import TRANSFORMERS
from diagnosis.progress.readings import Reading, Trust

_SIGNIFICANT_DIGITS = 4  # to which Transformers prints an epoch in quotes. Older versions may round it to two decimals
_FEWEST_FOR_A_STRIDE = 3  # reports
_BY_EPOCH, _PARTS_OF_AN_EPOCH = "transformers/epochs", 100_000
_MOST_PHASES = 20
_LOSSES_WITHOUT_A_BAR = 150  # by then, a bar would have filled the buffer in which a container runtime holds it back


def recognise_transformers(readings: list[Reading], cursor: Cursor) -> None:
    """Gives Transformers' bar, which has no label, and its losses, which have no step, one shared counter."""
    per_epoch, known = cursor.counting.steps_per_epoch, set[int]()
    stride = cursor.counting.stride if cursor.reports >= _FEWEST_FOR_A_STRIDE else 0
    for each in readings:
        per_epoch = each.steps_per_epoch or per_epoch
        if each.epochs_done and per_epoch and (step := _step_at(each.epochs_done, per_epoch, stride or 1)):
            each.role, each.step = "step", step
            if len(known) < _FEWEST_FOR_A_STRIDE:
                known.add(step)
                stride = gcd(stride, *known) if len(known) == _FEWEST_FOR_A_STRIDE else stride
    total = _total_of_its_bar(readings, cursor)
    for each in readings:
        if each.trust == Trust.NONE and each.total == total:
            each.counter, each.trust, each.scope, each.speaker = TRANSFORMERS, Trust.KNOWN_TRAINER, "run", "bar"


def _step_at(epochs_done: str, per_epoch: int, stride: int) -> int | None:
    """Converts a fractional epoch to a step. None if it has too few digits to tell one report from the next."""
    epochs = Decimal(epochs_done.lstrip("'"))
    if not 0 < epochs < 10**6:
        return None
    decimals = -int(epochs.as_tuple().exponent)
    may_have_two_decimals = decimals <= 2 and not epochs_done.startswith("'")
    rounding = 0.01 if may_have_two_decimals else 10.0 ** min(epochs.adjusted() + 1 - _SIGNIFICANT_DIGITS, -decimals)
    unit = next((unit for unit in (1, stride) if rounding * per_epoch < unit), None)
    return unit and round(epochs * per_epoch / unit) * unit


def fall_back_on_epochs(readings: list[Reading], cursor: Cursor) -> None:
    """Counts in fractions of an epoch, since Transformers with its bar switched off may print no step at all."""
    losses = [each for each in readings if each.role == "loss" and each.epochs_done]
    counts_nothing = not cursor.counter and not any(each.role == "step" for each in readings)
    if cursor.counter == _BY_EPOCH or (counts_nothing and len(losses) >= _LOSSES_WITHOUT_A_BAR):
        for each in losses:
            each.role, each.counter, each.trust, each.scope = "step", _BY_EPOCH, Trust.WITH_LOSS, "unnamed"
            each.step = round(min(float(each.epochs_done.lstrip("'")), 10**6) * _PARTS_OF_AN_EPOCH)
            each.epoch, each.counts_other_units = 0, True


def _total_of_its_bar(readings: list[Reading], cursor: Cursor) -> int | None:
    """The total of the training bar: as declared, or else of the longest-running bar that outlasted the first loss."""
    own = [each for each in readings if each.counter == TRANSFORMERS]
    declared = next((each.total for each in reversed(own) if each.role == "setup" and each.total), None)
    if declared or cursor.counter == TRANSFORMERS:
        if known := declared or cursor.counting.total:
            return known
    elif not any(each.loss is not None for each in own):
        return None
    longest: dict[int | None, int] = defaultdict(int)
    has_trained = cursor.counter == TRANSFORMERS
    for each in readings:
        has_trained = has_trained or (each.counter == TRANSFORMERS and each.loss is not None)
        if each.trust == Trust.NONE:
            longest[each.total] = max(longest[each.total], each.elapsed or 0)
            if each.step == each.total and not has_trained and each.elapsed is not None:
                del longest[each.total]
    return max(longest, key=longest.__getitem__, default=None)


def phases(readings: list[Reading]) -> list[list[Reading]]:
    """Splits the readings where the best counter reaches its total, and another that is trusted as much takes over."""
    found: list[list[Reading]] = []
    while len(found) < _MOST_PHASES and (first := best(readings)):
        end = max(place for place, each in enumerate(readings) if each.role == "step" and each.counter == first[0])
        last, rest = readings[end], readings[end + 1 :]
        following = best(rest) if last.step == last.total else None
        if following is None or following[1] < first[1]:
            break
        if sum(each.role == "step" and each.counter == following[0] for each in rest) < SETTLED:
            break
        found.append(readings[: end + 1])
        readings = rest
    return [*found, readings]


def best(readings: list[Reading]) -> tuple[str, Trust] | None:
    """The most trusted counter that rises, and among equals the one that is printed most."""
    steps: dict[str, set[int | None]] = defaultdict(set)
    trust: dict[str, Trust] = {}
    for each in readings:
        if each.role == "step" and each.trust:
            steps[each.counter].add(each.step)
            trust[each.counter] = max(each.trust, trust.get(each.counter, Trust.NONE))
    # One line with no loss may be a list of settings.
    usable = [name for name in steps if len(steps[name]) > 1 or trust[name] > Trust.WITHOUT_LOSS]
    chosen = max(usable, key=lambda name: (len(steps[name]) > 1, trust[name], len(steps[name])), default=None)
    return None if chosen is None else (chosen, trust[chosen])
