"""Finds the few lines that are worth reading, without reading the rest."""

import re
import string
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from diagnosis import site
from diagnosis.keywords import KeywordSearch
from diagnosis.logs import site_signatures
from diagnosis.logs.lines import LONGEST
from diagnosis.logs.phrases import Signature
from diagnosis.logs.signatures import SIGNATURES
from diagnosis.site import Site

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
# Lines to read although no signature matches them: parts of a traceback, glog's fatal lines, and NCCL's counters.
_STRUCTURE = re.compile(rb'error(?: ?[:(\[^~]|\r?$| in atexit| ---)|exception|traceback|file "|enqueued|f ::|: f ')
_STRUCTURE_WORDS = (b"error", b"exception", b"traceback", b'file "', b"enqueued", b"f ::", b": f ")
_TRAINING = re.compile(rb"(?<![a-z])(?:steps?|iter(?:ation)?|epoch|loss)(?![a-z])|it/s|s/it")
# What libraries print while a process dies, and our own notes.
_NOISE = re.compile(rb"debug|wandb:|nccl|frame #|\.so\b|\.cpp:|warn|\(\+x|\[firstfault\]")
_INDENTED_OR_BLANK = re.compile(rb"(?:--t::\.?z ?)?(?:\[[^\]]*\]:?)*(?:\s\s|\t|\W*$)")


class Prefilter:
    """Searches the shapes of a log's lines (see `shape_of`). A long log has few distinct shapes, so that is fast."""

    def __init__(self, text: str) -> None:
        self._shapes = shape_of(text).split(b"\n")
        distinct = set(self._shapes)
        not_filler = _without_filler(distinct)
        self._wanted = _worth_reading(not_filler, distinct)
        self._not_filler = [index for index, shape in enumerate(self._shapes) if shape in not_filler]

    def candidate_lines(self) -> list[int]:
        """The indexes of the lines that may concern a failure."""
        wanted = self._wanted
        return [index for index, shape in enumerate(self._shapes) if shape in wanted] if wanted else []

    def ordinary(self, start: int, end: int) -> Iterator[tuple[int, bool]]:
        """The index of each line of ordinary output in the range, and whether it reports training."""
        for place in range(bisect_left(self._not_filler, start), bisect_left(self._not_filler, end)):
            shape = self._shapes[index := self._not_filler[place]]
            kind = _kind(shape if len(shape) < 600 else shape[:300] + shape[-300:])
            if kind != "noise":
                yield index, kind == "training"


@lru_cache(maxsize=4096)
def _kind(shape: bytes) -> str:
    if _NOISE.search(shape):
        return "noise"
    if _TRAINING.search(shape):
        return "training"
    return "noise" if _INDENTED_OR_BLANK.match(shape) else "other"


def shape_of(text: str | bytes) -> bytes:
    """A line's shape: its text in lower case, without digits."""
    data = text if isinstance(text, bytes) else text.encode("ascii", "replace")
    return data.translate(_LOWER, b"0123456789\0")


@lru_cache(maxsize=4096)  # the pods of one job mostly print the same lines
def candidates(shape: bytes, current: Site) -> list[Signature]:
    """Those of our signatures that a line of this shape may match, in the table's order."""
    found = (SIGNATURES[place] for place in _signature_keywords().found_in(shape))
    return [signature for signature in found if signature.id not in current.disabled]


def worth_reading(shapes: Collection[bytes]) -> set[bytes]:
    """The shapes of the lines that may concern a failure."""
    return _worth_reading(_without_filler(shapes), shapes)


def _worth_reading(not_filler: set[bytes], shapes: Collection[bytes]) -> set[bytes]:
    """Built-in signatures are searched for outside filler only, and a site's signatures in every line."""
    current = site.current()
    found = _error_keywords().lines_holding(not_filler)
    ours = {shape for shape in found if len(shape) > LONGEST or _STRUCTURE.search(shape) or candidates(shape, current)}
    return ours | _site_keywords(current).lines_holding(shapes) if current.signatures else ours


@cache
def _signature_keywords() -> KeywordSearch:
    return KeywordSearch(shape_of(signature.keyword) for signature in SIGNATURES)


@cache
def _error_keywords() -> KeywordSearch:
    """Signatures that need frames are left out: they match only the end of a traceback, which is read anyway."""
    return KeywordSearch([*_STRUCTURE_WORDS, *(shape_of(each.keyword) for each in SIGNATURES if not each.frames)])


@lru_cache(maxsize=2)
def _site_keywords(current: Site) -> KeywordSearch:
    return KeywordSearch(shape_of(keyword) for _, keyword, _ in site_signatures.of(current))


def _without_filler(shapes: Collection[bytes]) -> set[bytes]:
    """Drops NCCL INFO lines and C++ frames, which are most of a failed log, unless another process wrote into them."""
    return {  # for bytes, `find` takes half the time of `in`
        shape
        for shape in shapes
        if (shape.find(b"nccl info") < 0 and shape.find(b"frame #") < 0)
        or len(shape) >= 400
        or shape.find(b"error: ") >= 0
    }
