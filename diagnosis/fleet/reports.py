"""The faults that agents have reported for one node name, including those whose evidence is no longer stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf

from msgspec.structs import replace

from diagnosis.facts import EventFact, Fact, NodeFact, SliceFact
from diagnosis.fleet.faulty import FaultReport, FinishedRepair, Machine, machine_at
from diagnosis.health import nodes
from diagnosis.health.faults import NodeFault
from diagnosis.health.merging import merged
from diagnosis.masking import mask
from diagnosis.objects.merging import MAX_NODE_HISTORY
from diagnosis.tolerances import POSTING_DELAY


class NodeEvidence:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self.nodes = sorted((fact for fact in facts if isinstance(fact, NodeFact) and fact.states), key=_age)
        self._events = [fact for fact in facts if isinstance(fact, EventFact)]
        self._slices = [fact for fact in facts if isinstance(fact, SliceFact)]
        self.machines = list(_machines(self.nodes))

    def reports(self, stored: Iterable[FaultReport], finished_repairs: Iterable[FinishedRepair]) -> list[FaultReport]:
        """The reports in the current evidence, plus the `stored` ones that are older than that evidence."""
        current = list(self._current([each.covers for each in finished_repairs]))
        for old in stored:
            if old.fault.start > self._known_since(old):
                continue
            same = next((index for index, each in enumerate(current) if _is_same(old, each)), None)
            if same is not None:  # it keeps its start, or a stale condition would look new
                current[same] = FaultReport(old.machine, replace(current[same].fault, start=old.fault.start))
            else:
                end = self._last_known(old) if old.fault.end is None else old.fault.end
                current.append(FaultReport(old.machine, replace(old.fault, end=end, message=mask(old.fault.message))))
        return current

    def _current(self, repairs: Sequence[float]) -> Iterator[FaultReport]:
        # Events and slices give only the node's name, so their time says which machine they are about.
        by_name = [*nodes.in_events(self._events), *(fault for each in self._slices for fault in nodes.in_slice(each))]
        if not self.nodes:
            yield from (FaultReport("", fault) for fault in _merged_between(repairs, by_name))
        for node in self.nodes:
            own = [_dated(fault, node) for fault in nodes.in_status(node)]
            own += [fault for fault in by_name if machine_at(self.machines, fault.start) == node.uid]
            yield from (FaultReport(node.uid, fault) for fault in _merged_between(repairs, own))

    def _known_since(self, report: FaultReport) -> float:
        """How far back the evidence for a report goes. Only a node's latest changes are stored, and events expire."""
        node = next((each for each in self.nodes if each.uid == report.machine), None)
        if report.machine and node is None:
            return inf
        since = _cut_off(node) if node else -inf
        if report.fault.last_event is not None:
            return max(since, min((event.at for event in self._events), default=inf) - POSTING_DELAY)
        return since

    def _last_known(self, report: FaultReport) -> float:
        node = next((each for each in self.nodes if each.uid == report.machine), None)
        return max(report.fault.start, _cut_off(node) if node else -inf)


def _age(node: NodeFact) -> tuple[float, float]:
    return node.created or node.seen, node.seen


def _machines(facts: list[NodeFact]) -> Iterator[Machine]:
    """Each Node with its end. One is gone once another has its name, whether or not we saw it deleted."""
    for node, successor in zip(facts, [*facts[1:], None], strict=False):
        ends = [at for at in (node.gone_seen, _age(successor)[0] if successor else None) if at is not None]
        yield Machine(node.uid, _age(node)[0], min(ends, default=None))


def _cut_off(node: NodeFact) -> float:
    full = (changes for changes in (node.states, node.conditions) if len(changes) >= MAX_NODE_HISTORY)
    return max((changes[0].seen for changes in full), default=-inf)


def _merged_between(repairs: Sequence[float], faults: Iterable[NodeFault]) -> Iterator[NodeFault]:
    """Merges reports, but never across a repair: one after a repair is a new fault, however soon it comes."""
    intervals = defaultdict(list)
    for fault in faults:
        intervals[sum(covers < fault.start for covers in repairs)].append(fault)
    for own in intervals.values():
        yield from merged(own)


def _dated(fault: NodeFault, node: NodeFact) -> NodeFault:
    """Marks a fault as undated if an old node already had it when first seen. It may have been there for weeks."""
    was_found = fault.start == node.seen and node.seen - _age(node)[0] > POSTING_DELAY
    return replace(fault, dated=False) if was_found else fault


def _is_same(old: FaultReport, new: FaultReport) -> bool:
    is_unbroken = old.fault.end is None or new.fault.start <= old.fault.end
    is_alike = (old.fault.source, old.fault.summary) == (new.fault.source, new.fault.summary)
    return old.machine == new.machine and is_alike and is_unbroken and old.fault.start <= new.fault.start
