"""The result of a check."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"  # it works, with something missing
    FAULT = "FAULT"


class Result(NamedTuple):
    level: Level
    text: str
    remedy: tuple[str, ...] = ()  # lines that say how to fix it


def ok(text: str) -> Result:
    return Result(Level.OK, text)


def warning(text: str, *remedy: str) -> Result:
    return Result(Level.WARNING, text, remedy)


def fault(text: str, *remedy: str) -> Result:
    return Result(Level.FAULT, text, remedy)
