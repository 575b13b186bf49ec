"""The little language in which signatures are written.

A phrase is plain text, matched anywhere in a line and in any case. `*` is a gap, `^` and `$` are the ends of the line
without its prefixes, and `{host}`, `{rank}`, `{pid}` and `{status}` stand for one value and capture it.
"""

import re
from functools import cache
from typing import Literal, NamedTuple

from diagnosis.categories import Category

# Beside a clue's roles. exit: a launcher reports how a process ended. cleanup: it stops the others.
# restart: it starts them again. declare: it gives up. waiting: for a name or a server, which only matters if it lasts.
Role = Literal[
    "cause", "victim", "bystander", "stopped", "harmless", "exit", "cleanup", "restart", "declare", "waiting"
]
# doubtful: the wording allows another reading. vague: it also yields to whatever else the log says.
Weight = Literal["sure", "doubtful", "vague"]

_PLACEHOLDERS = {
    "*": ".{0,240}?",
    "^": "^",
    "$": "$",
    "{host}": r"(?P<host>[\w.-]+)",
    "{rank}": r"(?P<rank>\d{1,7})",
    "{pid}": r"(?P<pid>\d+)",
    "{status}": r"(?P<status>-?\d{1,4}|sig[a-z]+)",
}
_PARTS = re.compile(r"([*^$]|\{[a-z]+\})")


class Signature(NamedTuple):
    role: Role
    category: Category
    weight: Weight
    phrase: str
    example: str
    frames: tuple[str, ...]  # if any, it only ends a traceback that passes through one of these files

    @property
    def needle(self) -> str:
        """Text that every matching line holds, and that is much quicker to look for."""
        return max(_PARTS.split(self.phrase)[::2], key=len)

    def search(self, lowered: str) -> re.Match[str] | None:
        return _compile(self.phrase).search(lowered)


def group(
    role: Role, category: Category, weight: Weight, examples: dict[str, str], frames: tuple[str, ...] = ()
) -> list[Signature]:
    return [Signature(role, category, weight, phrase, example, frames) for phrase, example in examples.items()]


@cache
def _compile(phrase: str) -> re.Pattern[str]:
    return re.compile("".join(_PLACEHOLDERS.get(part) or re.escape(part) for part in _PARTS.split(phrase)))
