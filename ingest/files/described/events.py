"""The rows of an event table, from `kubectl describe`, `kubectl get events` or `kubectl events`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from diagnosis import kinds

_UNITS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
AGE = r"(?:(?:\d{1,4}[ydhms]){1,2}|<unknown>|<invalid>)"
_SEEN = rf"(?P<last>{AGE})(?: \(x(?P<count>\d{{1,9}}) over (?P<first>{AGE})\))?"
_WHAT = r"(?P<type>Normal|Warning)\s+(?P<reason>[A-Za-z][\w./-]*)"
_DESCRIBED = re.compile(rf"\s*{_WHAT}\s+{_SEEN}(?P<rest>\s.*|)")
_LISTED = re.compile(
    rf"\s*(?:(?P<namespace>[a-z0-9-]+)\s+)?{_SEEN}\s+{_WHAT}\s+(?P<kind>[\w.]+)/(?P<name>\S+)(?P<rest>\s.*|)"
)
_WIDE_END = re.compile(rf"\s\s(?P<first>{AGE})\s+(?P<count>\d{{1,9}})\s+\S+$")
_SOURCE = re.compile(r"\s*([a-z][\w./-]*)(?:, \S+)?\s+")
_CONTAINER = re.compile(r"^\s*spec\.\w+\{[^}]*\}:?")
_EMPTY_COLUMN = " " * 8  # wider than the gap after any age in a row that is not repeated
HEADER = re.compile(r"\s*(?:Type\s+Reason\s+Age\s+From\b.*|(?:NAMESPACE\s+)?LAST SEEN\s+TYPE\s+REASON\s+OBJECT\b.*)")


class Age(NamedTuple):
    """kubectl rounds an age down to its last unit, so `3h` is anything up to four hours."""

    seconds: int
    unit: int

    @property
    def middle(self) -> float:
        return self.seconds + self.unit / 2


class Subject(NamedTuple):
    kind: str
    namespace: str
    name: str


@dataclass
class Row:
    about: Subject | None  # None in a description, which is about its own object
    type: str
    reason: str
    message: str
    source: str
    first: Age | None
    last: Age | None
    count: int


def age(text: str) -> Age | None:
    """`<invalid>` is a time a little in the future, by the clock of the machine that ran kubectl."""
    parts = [(int(amount), _UNITS[unit]) for amount, unit in re.findall(r"(\d+)([ydhms])", text)]
    if not parts:
        return Age(0, 60) if text == "<invalid>" else None
    length = sum(amount * unit for amount, unit in parts)
    # Below these ages kubectl prints a second, smaller unit unless it is zero, so the age is that exact.
    finest = 1 if length < 600 else 60 if length < 8 * 3600 else 3600 if length < 8 * 86400 else 86400
    return Age(length, min(parts[-1][1], finest))


def kind_called(word: str) -> str:
    """Empty for a kind that we do not read."""
    word = word.lower().partition(".")[0]
    known = {kind.lower(): kind for kind in ("Pod", "Node", *(each.kind for each in kinds.current().resources))}
    return known.get(word) or known.get(word.removesuffix("s")) or {"po": "Pod", "no": "Node"}.get(word, "")


def is_row(line: str) -> bool:
    return bool(_DESCRIBED.fullmatch(line) or _LISTED.fullmatch(line))


def rows(lines: Sequence[str]) -> list[Row]:
    """Parses the rows. Any other line continues the message above it, until a blank line."""
    found: list[Row] = []
    is_open = False
    for line in lines:
        if match := _DESCRIBED.fullmatch(line) or _LISTED.fullmatch(line):
            found.append(_row(match))
            is_open = True
        elif is_open and line.strip() and not HEADER.fullmatch(line):
            found[-1].message += "\n" + line
        else:
            is_open = False
    return found


def _row(match: re.Match[str]) -> Row:
    parts, rest, about = match.groupdict(), match["rest"], None
    wide = _WIDE_END.search(rest) if match.re is _LISTED else None
    if match.re is _LISTED:
        about = Subject(kind_called(match["kind"]), match["namespace"] or "", match["name"])
    if wide:
        parts |= wide.groupdict()
        rest = _CONTAINER.sub("", rest[: wide.start()])
    source = _SOURCE.match(rest) if wide or about is None else None
    # Where the source's column is empty, the message's first word is followed by one space only.
    if source and rest.startswith(_EMPTY_COLUMN) and not source[0].endswith("  "):
        source = None
    message = _CONTAINER.sub("", rest[source.end() :] if source else rest).strip()
    first, last = age(parts["first"] or parts["last"]), age(parts["last"])
    count = int(parts["count"] or 1)
    return Row(about, match["type"], match["reason"], message, source[1] if source else "", first or last, last, count)
