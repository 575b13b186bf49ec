"""Reads one line, or one frame of a bar: by the site's formats and ours, or else as a bar or by its words."""

from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

from diagnosis import site
from diagnosis.keywords import KeywordSearch
from diagnosis.logs.prefilter import shape_of
from diagnosis.progress import bars, fields, plain
from diagnosis.progress.formats import FORMATS
from diagnosis.progress.phrases import Format, integer
from diagnosis.progress.readings import Reading, Trust
from diagnosis.site import Site

LONGEST = 1500  # characters of a line that are read


def read(line: str) -> Reading | None:
    line = line[:LONGEST].lower()
    reading = _by_format(line) or bars.read(line) or plain.read(line)
    if reading and reading.epochs_done:  # some trainers add their step to Transformers' line
        reading = plain.counted(line, reading.loss, must_be_named=True) or reading
    if reading and reading.role == "step":
        reading.seconds_per_step = fields.seconds_per_step(line)
        reading.batch_size = fields.batch_size(line)
        reading.sequence_length = fields.sequence_length(line)
        reading.elapsed = bars.elapsed(line)
        reading.speaker = fields.rank(line)
    return reading


def worth_reading(shapes: Iterable[bytes]) -> set[bytes]:
    """The shapes (see `shape_of`) of the lines that may report progress."""
    return _words(site.current()).lines_holding(shapes)


def site_checksum() -> int:
    """A checksum of the site's progress formats, or 0 if it has none."""
    return crc32("".join(each.role + each.phrase for each in site.current().progress).encode(errors="replace"))


@lru_cache(maxsize=4)
def _words(current: Site) -> KeywordSearch:
    """Searches for the words of `plain`, and for one keyword of each format that has none of those."""
    words = [shape_of(word) for word in plain.WORDS]
    for keywords, _ in _keywords(current):
        if not any(word in keyword for keyword in keywords for word in words):
            words.append(keywords[0])
    return KeywordSearch(words)


@lru_cache(maxsize=4)
def _keywords(current: Site) -> list[tuple[list[bytes], Format]]:
    formats = [*(each.row for each in current.progress), *FORMATS]
    return [(sorted(map(shape_of, each.keywords), key=len, reverse=True), each) for each in formats]


@lru_cache(maxsize=2048)
def _candidates(shape: bytes, current: Site) -> list[Format]:
    return [each for keywords, each in _keywords(current) if keywords[0] in shape and all(n in shape for n in keywords)]


def _by_format(line: str) -> Reading | None:
    for each in _candidates(shape_of(line), site.current()):
        if (captured := each.match(line)) is not None:
            if each.role == "step" and each.trust != Trust.SITE and fields.is_evaluation(line[:80]):
                return Reading(role="busy")
            return _reading(each, captured, line)
    return None


def _reading(format: Format, captured: dict[str, str], line: str) -> Reading:
    def number(name: str, plus: int = 0) -> int | None:
        value = integer(captured.get(name))
        return None if value is None else max(value + plus, 0)

    is_per_epoch = "batch" in captured
    return Reading(
        role=format.role,
        counter=format.trainer,
        trust=format.trust,
        scope="epoch" if is_per_epoch else "run",
        step=number("batch")
        if is_per_epoch
        else number("next_step", -1)
        if "next_step" in captured
        else number("step"),
        total=number("batches") or number("total") or number("last_step", 1),
        epoch=number("epoch"),
        epochs=number("epochs") or number("last_epoch", 1),
        first_epoch=format.first_epoch,
        steps_per_epoch=number("steps_per_epoch"),
        epochs_done=captured.get("epochs_done", ""),
        loss=_loss(captured, line) if format.role in ("step", "loss") else None,
    )


def _loss(captured: dict[str, str], line: str) -> float | None:
    return float(captured["loss"]) if "loss" in captured else fields.loss(line)
