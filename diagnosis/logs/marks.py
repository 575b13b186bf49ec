"""A mark is a line that bears on a failure. This makes one from a line, by the table of signatures."""

import re

from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.logs.lines import Line
from diagnosis.logs.phrases import Role, Weight
from diagnosis.logs.sieve import candidates, shape_of

CLASS = r"(?:[A-Za-z_][\w<>]*\.)*_?[A-Z]\w*"
EXCEPTION_WITHIN = re.compile(rf"(?<![\w.<>\"'])(?:{CLASS}(?:Error|Exception)|Exception): ")

_EVENTS = ("exit", "cleanup", "restart", "declare", "stopped", "waiting")
_CARRIES_ON = re.compile(r"retrying|will retry|retry loop|skipping|ignoring|falling back|trying again")


class Mark(Struct):
    line: Line
    text: str
    role: Role = "cause"
    category: Category = "user_error"
    weight: Weight = "sure"
    phrase: str = ""  # none for an exception that matches no signature
    values: dict[str, str] = {}  # what the phrase captured
    began: float | None = None  # when its traceback did
    raised: bool = False  # it is an exception
    passing: bool = False  # a warning, or the exception of a side thread: the process may well have lived
    dead_rank: str = ""  # for an exit in torchrun's summary, the global rank
    secondary: bool = False  # torchrun lists it under the failures other than the first


def match(line: Line, text: str, frames: str | None = None) -> Mark | None:
    """An exception has frames, even if the log shows none of them."""
    lowered = text.lower()
    for signature in candidates(shape_of(text)):
        if signature.frames and (frames is None or not any(file in frames for file in signature.frames)):
            continue
        if found := signature.search(lowered):
            role, category, weight, phrase, *_ = signature
            return Mark(line, text, role, category, weight, phrase, found.groupdict(), began=line.at)
    return None


def remark(line: Line, text: str) -> Mark | None:
    """For a line that is no exception, where the level says how seriously to take it."""
    mark = match(line, text)
    if mark and mark.role in _EVENTS:
        return mark
    carries_on = line.level == "warning" or _CARRIES_ON.search(text.lower())
    if mark is None:
        quoted = None if carries_on else EXCEPTION_WITHIN.search(text)
        if not quoted:
            return None
        mark = Mark(line, text[quoted.start() :], began=line.at)
    # TensorFlow reports the loss of a parameter server at INFO, and then waits for it.
    chatter = line.level == "info" and (mark.role, line.source) != ("victim", "tensorflow")
    if mark.role == "harmless" or chatter or "Warning: " in text:
        return None
    mark.passing = bool(carries_on) or line.level == "info" or not mark.phrase
    return mark
