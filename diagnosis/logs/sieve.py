"""Finds the few lines that are worth reading, without reading the rest."""

import re
import string
from collections.abc import Iterator
from functools import cache

from diagnosis.logs.signatures import SIGNATURES

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_WORDS = ("error", "exception", "traceback", 'file "', "fail", "signal", "kill", "connect", "enqueued", "(local_rank")
_TRAINING = re.compile(rb"(?<![a-z])(?:steps?|iter(?:ation)?|epoch|loss)(?![a-z])|it/s|s/it")
# What libraries print while a process dies.
_NOISE = re.compile(rb"debug|wandb:|nccl|frame #|\.so\b|\.cpp:|warn|\(\+x")
_INDENTED_OR_BLANK = re.compile(rb"(?:--t::\.?z ?)?(?:\[[^\]]*\]:?)*(?:\s\s|\t|\W*$)")


class Sieve:
    """Without its digits, a log has few different lines, and only those are searched."""

    def __init__(self, text: str) -> None:
        self._shapes = _shape(text).split(b"\n")
        self._telling = _telling(set(self._shapes))
        self._kinds: dict[bytes, str] = {}

    def telling(self) -> list[int]:
        """The indexes of the lines that may speak of a failure."""
        telling = self._telling
        return [index for index, shape in enumerate(self._shapes) if shape in telling] if telling else []

    def ordinary(self, start: int, end: int) -> Iterator[tuple[int, bool]]:
        """The lines that a living program prints, and whether each reports training."""
        for index in range(start, end):
            shape = self._shapes[index]
            if shape not in self._kinds:
                self._kinds[shape] = _kind(shape if len(shape) < 600 else shape[:300] + shape[-300:])
            if self._kinds[shape] != "noise":
                yield index, self._kinds[shape] == "training"


def _kind(shape: bytes) -> str:
    if _NOISE.search(shape):
        return "noise"
    if _TRAINING.search(shape):
        return "training"
    return "noise" if _INDENTED_OR_BLANK.match(shape) else "other"


def _shape(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_LOWER, b"0123456789\0")


@cache
def _needles() -> set[bytes]:
    rare = (signature.needle for signature in SIGNATURES if not signature.frames)
    return {_shape(needle) for needle in (*_WORDS, *(n for n in rare if not any(word in n for word in _WORDS)))}


def _telling(shapes: set[bytes]) -> set[bytes]:
    text = b"\n" + b"\n".join(shapes) + b"\n"
    found = set()
    for needle in _needles():
        end = 0
        while (at := text.find(needle, end)) >= 0:
            end = text.index(b"\n", at)
            found.add(text[text.rindex(b"\n", 0, at) + 1 : end])
    return found
