"""The little language in which the formats of progress lines are written.

A phrase is plain text, matched anywhere in a line and in any case. A space stands for any number of spaces, `*` is a
gap, and each name in braces captures a number. The parts between gaps are searched for one after the other, and never
again, so matching takes linear time.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from diagnosis.progress.readings import Role, Trust

INTEGER = r"(?:\d{1,3}(?:,\d{3}){1,3}(?!\d)|\d{1,12}+)"
DECIMAL = r"(?:\d{1,20}+(?:\.\d{1,20}+)?|\.\d{1,20}+)(?:e[-+]?\d{1,3})?"
LOSS = rf"[-+]?(?:{DECIMAL}|nan\b|inf(?:inity)?\b)"
_INTEGERS = (
    "step",  # counted through the whole run
    "total",
    "last_step",  # the total less one
    "next_step",  # the first that a resumed run will do
    "batch",  # counted within an epoch
    "batches",
    "epoch",
    "epochs",
    "last_epoch",
    "steps_per_epoch",
    "any",
)
_PLACEHOLDERS = {f"{{{name}}}": rf"(?<!\d)(?P<{name}>{INTEGER})" for name in _INTEGERS if name != "any"} | {
    "{any}": rf"(?<!\d)(?>{INTEGER})",
    "{loss}": rf"(?P<loss>(?>{LOSS}))",
    "{epochs_done}": rf"(?P<epochs_done>'?{DECIMAL})",
    "{stars}": r"\*{3,9}",
    " ": r"\s{0,40}+",
}
_PARTS = re.compile(r"(\{[a-z_]+\}| )")


class Format(NamedTuple):
    trainer: str  # its `step` lines share one counter
    role: Role
    phrase: str
    example: str
    reads: dict[str, Any]  # fields of the Reading that the example must give
    first_epoch: int | None = None
    trust: Trust = Trust.KNOWN_TRAINER

    @property
    def keywords(self) -> list[str]:
        """Texts that every matching line contains, and that are much quicker to search for."""
        parts = " ".join(self.phrase.lower().split()).split("*")
        return [text for part in parts for text in _PARTS.split(part)[::2] if text]

    def match(self, lowered: str) -> dict[str, str] | None:
        """The numbers that it captures, by name."""
        captured: dict[str, str] = {}
        position = 0
        for part in _compile(self.phrase):
            found = part.search(lowered, position)
            if found is None:
                return None
            captured |= found.groupdict()
            position = found.end()
        return captured


def placeholders(phrase: str) -> list[str]:
    """The names of the phrase's placeholders, in order."""
    return [piece.strip("{}") for piece in _PARTS.findall(phrase.lower()) if piece != " "]


def integer(text: str | None) -> int | None:
    return int(text.replace(",", "")) if text else None


@cache
def _compile(phrase: str) -> list[re.Pattern[str]]:
    patterns = []
    for part in phrase.lower().split("*"):
        pieces = _PARTS.split(" ".join(part.split()))
        if unknown := [name for name in pieces[1::2] if name not in _PLACEHOLDERS]:
            raise ValueError(f"The phrase {phrase!r} has {unknown[0]}, which is no placeholder.")
        patterns.append(re.compile("".join(_PLACEHOLDERS.get(piece) or re.escape(piece) for piece in pieces)))
    return patterns
