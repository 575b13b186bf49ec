"""The little language in which signatures are written.

A phrase is plain text, matched anywhere in a line and in any case. `*` is a gap, and `^` and `$` are the ends of the
line without its prefixes. `{host}`, `{rank}`, `{local_rank}`, `{pid}`, `{status}` (an exit code) and `{signal}` each
stand for one value and capture it.
"""

import re
from functools import cache
from typing import Literal, NamedTuple

from diagnosis.categories import Category

Role = Literal[
    # summary.LoggedError explains the first four.
    "cause",
    "victim",
    "bystander",
    "stopped",
    "harmless",
    "waiting",  # for a name or a server, which matters only if it lasts
    "layout",  # a launcher says which process is which
    "exit",  # it reports how a process failed
    "finished",  # it reports that a process succeeded
    "cleanup",  # it stops the others
    "restart",  # it starts them again
    "declare",  # it gives up
]
# doubtful: the wording has another possible meaning. vague: the same, and any other error in the log outranks it.
Weight = Literal["sure", "doubtful", "vague"]
# What else a rule may need to know of a line. Rules test these, and never a phrase.
Trait = Literal[
    "",
    "ends_attempt",  # the launcher prints it once for each attempt that fails
    "roll_call",  # the launcher prints such a line for every process, unless that has already succeeded
    "later_failure",  # the launcher reports it of a process that was not the first to fail
    "launcher_signalled",  # the launcher itself was told to stop
    "workers_done",  # the launcher gets here only after its own processes have ended
    "explains_abort",  # it says why a process aborted
    "tries_once",  # the wait is not repeated
    "names_no_host",
]

_NUMBER = r"\d{1,7}"
_PLACEHOLDERS = {
    "*": ".{0,240}?",
    "^": "^",
    "$": "$",
    "{host}": r"(?P<host>[\w.-]+)",
    "{rank}": rf"(?P<rank>{_NUMBER})",
    "{local_rank}": rf"(?P<local_rank>{_NUMBER})",
    "{pid}": r"(?P<pid>\d{1,10})",
    "{status}": r"(?P<status>-?\d{1,4})",
    "{signal}": r"(?P<signal>\d{1,2}|sig[a-z]+)",
}
_PARTS = re.compile(r"([*^$]|\{[a-z_]+\})")


class Signature(NamedTuple):
    role: Role
    category: Category
    weight: Weight
    phrase: str
    example: str
    frames: tuple[str, ...]  # if any, it only ends a traceback that passes through one of these files
    trait: Trait = ""
    doubt: str = ""  # the other meaning that its wording allows
    site_id: str = ""  # set if the site file defines it

    @property
    def id(self) -> str:
        """Such as `gpu_oom/cuda-out-of-memory`."""
        if self.site_id:
            return self.site_id
        subject = self.role if self.category == "unknown" else self.category
        words = re.findall(r"[a-z0-9]+", self.phrase.replace("=", " is ").replace(":$", " heading"))
        return f"{subject}/{'-'.join(words)}{'-in-traceback' * bool(self.frames)}"

    @property
    def keyword(self) -> str:
        """Text that every matching line contains, and that is much quicker to search for."""
        return max(_PARTS.split(self.phrase)[::2], key=len)

    def search(self, lowered: str) -> re.Match[str] | None:
        return _compile(self.phrase).search(lowered)


def group(
    role: Role,
    category: Category,
    weight: Weight,
    examples: dict[str, str],
    frames: tuple[str, ...] = (),
    trait: Trait = "",
    doubt: str = "",
) -> list[Signature]:
    return [Signature(role, category, weight, *pair, frames, trait, doubt) for pair in examples.items()]


def reports(role: Role, examples: dict[str, str], frames: tuple[str, ...] = (), trait: Trait = "") -> list[Signature]:
    """Signatures for a launcher's reports about its processes, which have no category."""
    return group(role, "unknown", "sure", examples, frames, trait)


@cache
def _compile(phrase: str) -> re.Pattern[str]:
    return re.compile("".join(_PLACEHOLDERS.get(part) or re.escape(part) for part in _PARTS.split(phrase)))
