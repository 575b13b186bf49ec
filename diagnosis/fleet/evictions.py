"""The incidents in which the cluster took a pod away."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from diagnosis.categories import EVICTIONS, Category
from diagnosis.detectors import actors
from diagnosis.findings.protection import ANNOTATIONS
from diagnosis.fleet import labels
from diagnosis.verdict import FirstFailure, Verdict

Capacity = Literal["spot", "on_demand", "unknown"]


class Eviction(NamedTuple):
    at: float
    category: Category
    actor: str
    pool: str
    capacity: Capacity
    annotation: str  # the one that would have prevented it, as a line of YAML


def evictions(verdict: Verdict) -> Iterator[Eviction]:
    fix = next((each.fix for each in verdict.findings if each.code == "unprotected_from_scale_down"), "")
    for incident in verdict.incidents:
        first = incident.first_failure
        if first.category in EVICTIONS and (at := first.at or verdict.created_at):
            pool = labels.pool(first.node_labels)
            bought: Capacity = "spot" if first.category == "spot_reclaim" else capacity(first.node_labels)
            yield Eviction(at.timestamp(), first.category, first.actor or "", pool, bought, _cure(first, fix))


def capacity(node_labels: dict[str, str]) -> Capacity:
    return "spot" if actors.is_spot(node_labels) else "on_demand" if node_labels else "unknown"


def _cure(first: FirstFailure, fix: str) -> str:
    if first.category != "autoscaler" or first.advice == actors.FORCED.advice or first.actor not in ANNOTATIONS:
        return ""
    key, value = ANNOTATIONS[first.actor]
    return f'{key}: "{value}"' if key in fix else ""
