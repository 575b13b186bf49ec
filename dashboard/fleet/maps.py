"""The map: a cell for each node, in groups by pool or zone, to show where faults cluster."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.db.models import Count, Q

from diagnosis.fleet import suspicion
from history.fleet import listing
from history.fleet.models import Fault, Node
from history.fleet.ranking import RankedNode, rank
from history.fleet.window import Window

By = Literal["pool", "zone"]
State = Literal["faulty", "repair", "suspect", "faulted", "well"]
# A node has the first state that applies.
STATES: dict[State, str] = {
    "faulty": "Faulty",
    "repair": "In repair",
    "suspect": "Suspect",
    "faulted": "Had a fault or strike",
    "well": "No fault",
}
MOST_GROUPS, MOST_CELLS, LISTED = 60, 6000, 8
_DIGITS = re.compile(r"\d+")


class Cell(NamedTuple):
    name: str
    state: State
    fault: str
    had_fault: bool  # in the period
    is_gone: bool

    @property
    def title(self) -> str:
        return f"{self.name}: {self.fault or STATES[self.state].lower()}{', deleted' if self.is_gone else ''}"


@dataclass
class Group:
    cluster: str
    name: str
    cells: list[Cell]
    nodes: int  # includes deleted nodes, which have a cell only if they had a fault
    hit: int
    elsewhere: float | None = None  # the share of the cluster's other nodes that had a fault, if faults cluster here
    left_out: int = 0

    @property
    def troubled(self) -> list[Cell]:
        order = list(STATES)
        return sorted((cell for cell in self.cells if cell.state != "well"), key=lambda cell: order.index(cell.state))


class Map(NamedTuple):
    groups: list[Group]
    left_out: int  # groups
    legend: list[tuple[State, str, int]]


def draw(window: Window, by: By) -> Map:
    """The groups with the largest share of faults come first."""
    groups = [_group(*place, cells) for place, cells in _cells(window, by).items()]
    for cluster in {group.cluster for group in groups}:
        _find_clusters([group for group in groups if group.cluster == cluster])
    groups = [group for group in groups if group.cells]
    groups.sort(key=lambda each: (each.elsewhere is None, -each.hit / each.nodes, _natural(each.name), each.cluster))
    counts = Counter(cell.state for group in groups for cell in group.cells)
    _fit(groups[:MOST_GROUPS])
    legend = [(state, title, counts[state]) for state, title in STATES.items()]
    return Map(groups[:MOST_GROUPS], len(groups[MOST_GROUPS:]), legend)


def _cells(window: Window, by: By) -> dict[tuple[str, str], list[Cell]]:
    """In a cluster that is not seen whole, only the nodes that the viewer's jobs ran on."""
    since, until = window.since.timestamp(), window.until.timestamp()
    ranked = {(each.cluster, each.name): each for each in listing.with_state(rank(window))}
    clusters = window.whole_clusters | {cluster for cluster, _ in ranked}
    faults = Fault.objects.filter(cluster__in=clusters, sure=True, until__gte=since, start__lte=until)
    faulted = {(cluster, node) for cluster, node, _ in faults.values_list("cluster", "node").annotate(Count("id"))}
    rows = Node.objects.filter(Q(gone=None) | Q(gone__gte=since), cluster__in=clusters)
    faulty = {(cluster, name): fault for cluster, name, fault in rows.faulty().values_list("cluster", "name", "fault")}
    found = defaultdict(list)
    for cluster, name, group, gone, in_repair in rows.values_list("cluster", "name", by, "gone", "in_repair"):
        key = cluster, name
        if (node := ranked.pop(key, None)) or cluster in window.whole_clusters:
            cell = _cell(name, node, faulty.get(key, ""), key in faulted, in_repair, is_gone=gone is not None)
            found[cluster, group].append(cell)
    for (cluster, name), node in ranked.items():  # their Node objects were not seen
        found[cluster, ""].append(_cell(name, node, "", False, False, is_gone=False))
    return found


def _cell(name: str, node: RankedNode | None, fault: str, had_fault: bool, in_repair: bool, *, is_gone: bool) -> Cell:
    had_fault = had_fault or bool(node and node.strikes)
    is_suspect = bool(node and (node.standing == "suspect" or node.flagged_since)) and not is_gone
    fits = (bool(fault), in_repair, is_suspect, had_fault, True)
    state = next(state for state, fit in zip(STATES, fits, strict=True) if fit)
    return Cell(name, state, fault, had_fault, is_gone)


def _group(cluster: str, name: str, cells: list[Cell]) -> Group:
    drawn = sorted((cell for cell in cells if cell.had_fault or not cell.is_gone), key=lambda cell: _natural(cell.name))
    return Group(cluster, name, drawn, nodes=len(cells), hit=sum(cell.had_fault for cell in cells))


def _find_clusters(groups: list[Group]) -> None:
    """Finds the groups with unusually many faults. It is the test for suspect nodes, with size in place of hours."""
    records = {group.name: suspicion.NodeRecord(group.hit, group.nodes) for group in groups}
    scores = suspicion.judge(records)
    hit, nodes = sum(group.hit for group in groups), sum(group.nodes for group in groups)
    for group in groups:
        if group.name and scores[group.name].standing == "suspect":
            group.elsewhere = (hit - group.hit) / (nodes - group.nodes)


def _fit(groups: list[Group]) -> None:
    """Past MOST_CELLS, every group loses the same share of its cells, the healthy ones first."""
    total = sum(len(group.cells) for group in groups)
    if total <= MOST_CELLS:
        return
    for group in groups:
        room = max(LISTED, len(group.cells) * MOST_CELLS // total)
        kept = set([*group.troubled, *(cell for cell in group.cells if cell.state == "well")][:room])
        group.left_out = len(group.cells) - len(kept)
        group.cells = [cell for cell in group.cells if cell in kept]


def _natural(name: str) -> str:
    """Puts gpu-9 before gpu-10, as racks are numbered."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name)
