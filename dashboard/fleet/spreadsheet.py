"""Writes CSV, escaping text that a spreadsheet would read as a formula, number or date."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# A formula starts with a sign. A name such as 1e5, 007, dec-1 or true would be read as a number, a date or a boolean.
_MISREAD = re.compile(
    r"[\W\d]|(?:true|false)$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]+$", re.IGNORECASE
)
# Where the locale's separator is the semicolon, a spreadsheet starts a new cell after one, quoted or not.
_AFTER_SEMICOLON = re.compile(r';(?=[\s"]*[=+\-@＝＋－＠])')


def write(shape: type[Struct], rows: Iterable[Struct]) -> bytes:
    """With a byte order mark, or Excel would not read it as UTF-8."""
    fields = shape.__struct_fields__
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(fields)
    writer.writerows([_cell(getattr(row, name)) for name in fields] for row in rows)
    return out.getvalue().encode("utf-8-sig", errors="replace")


def _cell(value: object) -> object:
    match value:
        case str():
            text = _AFTER_SEMICOLON.sub(";'", _CONTROLS.sub(" ", value))
            return f"'{text}" if _MISREAD.match(text) else text
        case dict():
            return _cell(", ".join(f"{key}: {each}" for key, each in value.items()))
        case list():
            return _cell(" | ".join(map(str, value)))
        case datetime():
            return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    return value
