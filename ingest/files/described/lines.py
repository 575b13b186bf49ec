"""The `Key:  value` lines of a description. Pastes often lose their indentation, so little here depends on it."""

import re
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from typing import Any

Object = dict[str, Any]

_FIELD = re.compile(r"\s*([A-Za-z][\w./ -]{0,320}):(?:\s+(.*))?")
_LABEL = re.compile(r"\s*([\w./-]+)=(\S*)")
_ANNOTATION = re.compile(r"\s*([a-z][\w./-]*):(?: (.*))?")


def field(line: str) -> tuple[str, str]:
    """The line's key and value, or two empty strings if it is not a field."""
    found = _FIELD.fullmatch(line)
    return (found[1], found[2] or "") if found else ("", "")


def value(lines: Sequence[str], key: str) -> str:
    """The value of the first field with this key."""
    found = next((text for name, text in map(field, lines) if name == key), "")
    return "" if found in ("<none>", "<unset>") else found


def after(lines: Sequence[str], key: str) -> list[str]:
    """The first such field's value, and all the lines below it."""
    start = next((number for number, line in enumerate(lines) if field(line)[0] == key), None)
    return [] if start is None else [field(lines[start])[1], *lines[start + 1 :]]


def until(lines: Sequence[str], *keys: str) -> list[str]:
    end = next((number for number, line in enumerate(lines) if field(line)[0] in keys), len(lines))
    return list(lines[:end])


def metadata(lines: Sequence[str]) -> Object:
    return {
        "name": value(lines, "Name"),
        "namespace": value(lines, "Namespace"),
        "labels": _pairs(after(lines, "Labels"), _LABEL),
        "annotations": _pairs(after(lines, "Annotations"), _ANNOTATION),
        "ownerReferences": _owners(value(lines, "Controlled By")),
    }


def stamp(text: str) -> str | None:
    """Converts kubectl's RFC 2822 time to ISO 8601."""
    try:
        return parsedate_to_datetime(text).isoformat() if " 0001 " not in text else None  # Go's zero time
    except (ValueError, OverflowError):
        return None


def number(text: str) -> int | None:
    found = re.match(r"-?\d{1,10}", text)
    return int(found[0]) if found else None


def _pairs(lines: list[str], pair: re.Pattern[str]) -> dict[str, str]:
    pairs = {}
    for line in lines:
        if found := pair.fullmatch(line):
            pairs[found[1]] = found[2] or ""
        elif field(line)[0][:1].isupper():
            break
    return pairs


def _owners(text: str) -> list[Object]:
    kind, _, name = text.partition("/")
    return [{"kind": kind, "name": name, "controller": True}] if name else []
