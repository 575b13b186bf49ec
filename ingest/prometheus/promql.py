"""Builds parts of PromQL queries, and escapes the values in them."""

import json
import math
import re
from collections.abc import Iterable


def equals(label: str, value: str) -> str:
    return f"{label}={_quoted(value)}"


def one_of(label: str, values: Iterable[str]) -> str:
    literal = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value) for value in values)
    return f"{label}=~{_quoted('|'.join(literal))}"


def span(seconds: float) -> str:
    return f"{max(math.ceil(seconds), 1)}s"


def tagged(query: str, tag: str) -> str:
    """Adds the label `tag`, which tells apart the parts of a query that are joined by `or`."""
    return f'label_replace({query}, "tag", {_quoted(tag)}, "", "")'


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # PromQL accepts all of JSON's escapes
