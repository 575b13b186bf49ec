"""Strikes: the incidents that count against the node that they began on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diagnosis.categories import Category
from diagnosis.fleet.labels import is_node_name
from diagnosis.verdict import Incident, Verdict

# A node can also cause a hang or a SIGKILL, but so many bugs look the same that counting those drowns the rest.
CAUSES: tuple[Category, ...] = (
    "gpu_hardware", "node_software", "network", "node_lost", "node_pressure", "volume", "admission",
)  # fmt: skip
ONE_FAULT = 15 * 60  # jobs that a node takes down within this time are one fault; a collective times out in ten minutes


class Strike(NamedTuple):
    incident_id: str
    node: str
    category: Category
    at: float


def strikes(verdict: Verdict) -> Iterator[Strike]:
    for incident in verdict.incidents:
        first = incident.first_failure
        if first.node and first.at and counts(incident):
            yield Strike(incident.id, first.node, first.category, first.at.timestamp())


def counts(incident: Incident) -> bool:
    first = incident.first_failure
    return first.category in CAUSES and first.confidence != "low" and is_node_name(first.node) and _is_alone(incident)


def _is_alone(incident: Incident) -> bool:
    """Whether the incident points at one node: any pods that tied for first, or had the same error, ran there too."""
    first = incident.first_failure
    tied, shared = set(first.tied_with), first.same_error_pods > 1
    if not tied and not shared:
        return True
    rivals = (
        each for each in incident.victims + incident.torn_down
        if each.pod in tied or (shared and each.role != "victim" and each.category == first.category)
    )  # fmt: skip
    return {each.node for each in rivals} == {first.node}


def separate(firsts: Iterable[float]) -> int:
    """How many separate faults a node had, given the time of each job's first strike on it."""
    count, last = 0, -float("inf")
    for at in sorted(firsts):
        if at - last >= ONE_FAULT:
            count, last = count + 1, at
    return count
