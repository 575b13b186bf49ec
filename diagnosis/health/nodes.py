"""The faults and repairs of one node, as spans of time."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from diagnosis.facts import EventFact, NodeFact, NodeState, SliceFact, Taint
from diagnosis.health import agents, conditions
from diagnosis.health.faults import NodeFault, Repair
from diagnosis.health.merging import merged
from diagnosis.health.reports import NodeReport, read
from diagnosis.tolerances import POSTING_DELAY

Item = TypeVar("Item", bound=Hashable)


def faults(
    node: NodeFact | None, events: Iterable[EventFact] = (), slices: Iterable[SliceFact] = ()
) -> list[NodeFault]:
    """The node's faults, oldest first. `events` are those about the node. Deleting a node ends its faults."""
    of_devices = (fault for each in slices for fault in in_slice(each))
    return merged([*(in_status(node) if node else ()), *in_events(events), *of_devices])


def repairs(node: NodeFact) -> list[Repair]:
    """The node's repairs, oldest first. The stages of one repair are joined into one span."""
    found: list[Repair] = []
    for report, span in sorted(_spans(node, _labels_and_taints), key=lambda pair: pair[1].start):
        if (row := report.row) is None or row.meaning != "repair":
            continue
        start, end = span.start, span.end
        if found and ((before := found[-1]).end is None or start <= before.end):
            start, end = found.pop().start, None if None in (end, before.end) else max(end or 0, before.end or 0)
        found.append(Repair(node=node.name, source=row.source, stage=report.value, start=start, end=end))
    return found


def in_status(node: NodeFact) -> Iterator[NodeFault]:
    yield from conditions.faults(node)
    yield from _in_labels_and_taints(node, node.name)
    for (resource, capacity, allocatable), span in _spans(node, _shortages):
        yield NodeFault(
            node=node.name, source="the device plugin", category="gpu_hardware", summary="an unhealthy device",
            message=f"Only {allocatable} of {capacity} {resource} can be allocated", sure=False, **span._asdict(),
        )  # fmt: skip


def in_slice(fact: SliceFact) -> Iterator[NodeFault]:
    return _in_labels_and_taints(fact, fact.node)


def in_events(events: Iterable[EventFact]) -> Iterator[NodeFault]:
    for event in events:
        report = NodeReport("event", event.reason, "Warning" if event.warning else "Normal", message=event.message)
        if fault := read(report, event.about.name, event.at):
            is_rough = event.time_error > POSTING_DELAY
            yield replace(fault, end=event.last_at, last_event=event.last_at, time_is_rough=is_rough)


class _Span(NamedTuple):
    start: float
    end: float | None
    dated: bool


def _spans(
    fact: NodeFact | SliceFact, items: Callable[[NodeState], dict[Item, float | None]]
) -> Iterator[tuple[Item, _Span]]:
    """Each span of time in which the object had an item. `items` maps a state's items to their timestamps, or None."""
    open_spans: dict[Item, _Span] = {}
    for state in fact.states:
        now = items(state)
        for item in [item for item in open_spans if item not in now]:
            yield item, open_spans.pop(item)._replace(end=state.seen)
        for item, added in now.items():
            open_spans.setdefault(item, _Span(added or state.seen, fact.gone_seen, bool(added) or state.dated))
    yield from open_spans.items()


def _in_labels_and_taints(fact: NodeFact | SliceFact, node: str) -> Iterator[NodeFault]:
    for report, span in _spans(fact, _labels_and_taints):
        if fault := read(report, node, span.start):
            yield replace(fault, end=span.end, dated=span.dated)


def _labels_and_taints(state: NodeState) -> dict[NodeReport, float | None]:
    """The labels and taints that the table has a row for."""
    labels = (NodeReport("label", key, value) for key, value in state.labels.items() if agents.is_read("label", key))
    taints = (taint for taint in state.whole_taints or map(Taint, state.taints) if agents.is_read("taint", taint.key))
    return dict.fromkeys(labels) | {NodeReport("taint", t.key, t.value, message=t.device): t.added for t in taints}


def _shortages(state: NodeState) -> dict[tuple[str, int, int], float | None]:
    """Resources with fewer allocatable devices than exist. A count of 0 is ignored: a restarting plugin gives that."""
    counts = ((name, count.capacity, count.allocatable) for name, count in state.devices.items())
    return dict.fromkeys((name, capacity, left) for name, capacity, left in counts if 0 < left < capacity)
