"""When a job ran, and on which nodes. An interval that has not ended lasts until infinity."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diagnosis.fleet.labels import is_node_name
from diagnosis.verdict import Lane, SpanKind, Timeline

BRIDGED = 10 * 60  # a shorter gap is ignored, so that a crash loop is one interval


class Interval(NamedTuple):
    start: float
    end: float


class NodeUsage(NamedTuple):
    node: str
    start: float
    end: float


class PodInterval(NamedTuple):
    """A span in which a pod waited for a node, or had one."""

    kind: SpanKind
    node: str
    start: float
    end: float


Lanes = dict[str, list[PodInterval]]


def lanes_of(timeline: Timeline, until: float) -> Lanes:
    """Open spans end at `until`."""
    return {lane.replica: list(_pieces(lane, until)) for lane in timeline.lanes}


def _pieces(lane: Lane, until: float) -> Iterator[PodInterval]:
    for span, following in zip(lane.spans, [*lane.spans[1:], None], strict=False):
        if span.kind == "backoff":
            if span.restart is None:  # between two pods, or before the first run that we saw
                continue
            if following and following.pod_uid == span.pod_uid and (following.restart or 0) > span.restart + 1:
                continue  # it hides runs that we did not see
        start, end = span.start.timestamp(), span.end.timestamp() if span.end else until
        if end >= start:
            yield PodInterval(span.kind, span.node or "", start, end)


def node_usage(lanes: Lanes) -> Iterator[NodeUsage]:
    by_node = defaultdict(list)
    for pieces in lanes.values():
        for piece in pieces:
            by_node[piece.node].append((piece.start, piece.end))
    for node, intervals in by_node.items():
        if is_node_name(node):
            yield from (NodeUsage(node, *each) for each in joined(intervals, BRIDGED))


def run_intervals(lanes: Lanes) -> list[Interval]:
    """When any of its trainers ran."""
    running = ((piece.start, piece.end) for pieces in lanes.values() for piece in pieces if piece.kind == "running")
    return joined(running, 0)


def joined(intervals: Iterable[tuple[float, float]], bridged: float) -> list[Interval]:
    found: list[list[float]] = []
    for start, end in sorted(intervals):
        if found and start <= found[-1][1] + bridged:
            found[-1][1] = max(end, found[-1][1])
        else:
            found.append([start, end])
    return [Interval(*each) for each in found]
