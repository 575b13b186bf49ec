"""tqdm's bars: which of them count training steps, and when each of their frames was drawn."""

import re
from collections import defaultdict

from diagnosis.progress import fields, plain
from diagnosis.progress.readings import Reading, Trust

NESTED = "\x01"  # replaces the escape code that follows each frame of a nested bar
RUNTIME_BUFFER = 16_384  # a container runtime holds back an unfinished line until it has this many bytes

_BAR = re.compile(
    r"\| {0,9}+(?P<done>\d{1,12}+)/(?P<total>\d{1,12}+) \[(?P<elapsed>\d{1,5}+(?::\d\d){1,2})<(?P<rest>[^\]]{0,400})"
)
_ELAPSED = re.compile(r" \[(\d{1,5}+(?::\d\d){1,2})[<,]")
_PERCENT = re.compile(r" {0,2}\d{1,3}%\|")
_STEP_UNIT = re.compile(r"(?:it|steps?|batch(?:es)?|ba|iters?|updates?)/s|s/(?:it|step|batch|ba|update)")
_OTHER_WORK = re.compile(
    r"load|fetch|shard|map\b|tokeniz|generat|sampling|process|filter|extract|pars|convert|cach|scan|pack|writ|sav"
    r"|resolv|comput|encod|embed|captur|render|prepar|build|index|find|skip|warm|calibrat|infer|rollout"
)
_TRAINING = re.compile(r"(?<![a-z])(?:train(?:ing)?|steps?|iter(?:ation)?s?|fine.?tun[a-z]*|epoch\W{0,3}\d)")
_OVER_EPOCHS = re.compile(r"epochs?\W*$")
_LABEL = 60  # characters before the bar; anything further back is a logger's prefix


def read(line: str) -> Reading | None:
    """None if the line holds no bar."""
    found = _BAR.search(line) if "|" in line else None
    if found is None:
        return None
    percent = _PERCENT.search(line, 0, found.start() + 1)
    label = line[: percent.start() if percent else found.start()][-_LABEL:].rpartition("]:")[2].strip()
    words = f"{label} {found['rest']}"
    if fields.is_evaluation(label) or _OTHER_WORK.search(label) or not _STEP_UNIT.search(found["rest"]):
        return Reading(role="busy")
    loss = fields.loss(words)
    if reading := plain.counted(words, loss, must_be_named=True):
        return reading
    is_training = loss is not None or _TRAINING.search(label)
    is_nested = NESTED in line[found.start() :]
    if _OVER_EPOCHS.search(label) or not (is_training or not (label or is_nested)):
        return Reading(role="busy")
    reading = Reading(
        role="step",
        counter=f"bar/{found['total']}",
        trust=Trust.BAR if is_training else Trust.NONE,
        scope="unknown",
        step=int(found["done"]),
        total=int(found["total"]),
        loss=loss,
    )
    if plain.with_epoch(reading, label).epoch is not None:
        reading.scope = "epoch"
    return reading


def elapsed(line: str) -> int | None:
    found = _ELAPSED.search(line) if "|" in line else None
    return sum(int(part) * 60**n for n, part in enumerate(reversed(found[1].split(":")))) if found else None


def date(frames: list[tuple[int, Reading]], logged_at: float) -> None:
    """Sets the time of each frame in one line. `frames` pairs each with its offset in bytes.

    A bar never ends its line, so many frames share one timestamp: that of the last frame, or of a full buffer.
    """
    bars = defaultdict(list)
    for offset, reading in frames:
        if reading.elapsed is not None:
            bars[reading.counter].append((offset, reading))
    for own in bars.values():
        clock = _running_total([reading.elapsed or 0 for _, reading in own])
        stamped = clock[-1]
        # The middle of a long line is not kept, so the time at which the buffer filled is worked out from its start.
        early = [(offset, at) for (offset, _), at in zip(own, clock, strict=True) if 0 < offset < RUNTIME_BUFFER / 2]
        if early and own[-1][0] > RUNTIME_BUFFER * 0.9:
            offset, at = early[-1]
            stamped = min(stamped, clock[0] + (at - clock[0]) * RUNTIME_BUFFER / offset)
        for (_, reading), at in zip(own, clock, strict=True):
            reading.at = logged_at + at - stamped


def _running_total(times: list[int]) -> list[float]:
    """Adds up a bar's elapsed times, which start from zero in each epoch."""
    total, before, totals = 0.0, 0, []
    for each in times:
        total += each - before if each >= before else each
        before = each
        totals.append(total)
    return totals
