"""The errors that no rule knows, by the GPU hours that they cost, each with a signature for the site file."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from math import inf
from typing import Any, cast

import yaml
from msgspec import Struct

from diagnosis.categories import SYMPTOMS, Category
from diagnosis.corrections.suggesting import logged_line, signature_for
from history.fleet import measures, rollups
from history.fleet.window import Window
from history.models import Incident, Log

_LOGS_SEARCHED = 3  # how many of a pod's logs are searched for the original line

Group = dict[str, Any]  # the totals of measures.UNKNOWN_ERRORS


class UnknownError(Struct, kw_only=True):
    """Errors that are alike but for numbers, paths and quoted names. `message` and `fingerprint` are the latest's.

    `certain` and `at_most` are GPU hours. `category` is what people corrected it to, or else our guess.
    `signature` is a site file in one line of YAML, or null if too little of the error stays the same.
    """

    message: str
    category: Category
    at_most: float
    certain: float
    jobs: int
    incidents: int
    corrected: int
    last_at: datetime
    fingerprint: str
    signature: str | None


def ranked(window: Window, part: slice) -> list[UnknownError]:
    return described(groups(window)[part])


def groups(window: Window) -> list[Group]:
    """The costliest first."""
    found = rollups.totals(window, measures.UNKNOWN_ERRORS).values()
    return sorted(found, key=lambda each: (-round(each["at_most"], 3), -each["incidents"], each["oldest"][1]))


def described(some: Sequence[Group]) -> list[UnknownError]:
    latest = Incident.objects.in_bulk([group["latest"][1] for group in some])
    return [_describe(group, latest[group["latest"][1]]) for group in some]


def _describe(group: Group, latest: Incident) -> UnknownError:
    corrected = [category for *_, category in sorted(group["corrections"])]
    category = cast(Category, Counter(corrected[::-1] or [latest.category]).most_common(1)[0][0])
    logs = Log.objects.filter(job=latest.job_id, pod=latest.pod, missing="").order_by("-id")[:_LOGS_SEARCHED]
    line = logged_line(latest.message, (log.text for log in logs))
    signature = signature_for(line, "unknown" if category in SYMPTOMS else category)
    entry = signature and {
        "id": signature.id,
        "phrase": signature.phrase,
        "role": "cause",
        "category": signature.category,
    }
    return UnknownError(
        message=latest.message,
        category=category,
        at_most=round(group["at_most"], 3),
        certain=round(group["certain"], 3),
        jobs=group["jobs"],
        incidents=group["incidents"],
        corrected=len(corrected),
        last_at=latest.at,
        fingerprint=latest.fingerprint,
        signature=_yaml({"signatures": [entry]}, in_one_line=True) if entry else None,
    )


def as_block(signature: str) -> str:
    """Reformats the signature as block YAML, so that it can be pasted into a site file's list."""
    heading, *entry = _yaml(yaml.safe_load(signature), in_one_line=False).split("\n")
    return "\n  ".join([heading, *entry])


def _yaml(value: object, *, in_one_line: bool) -> str:
    return yaml.safe_dump(value, default_flow_style=in_one_line, sort_keys=False, width=inf).strip()
