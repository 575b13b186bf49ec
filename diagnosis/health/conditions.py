"""The faults in a node's conditions. One condition may list several faults, and keep the time of the first."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from diagnosis.facts import Condition, NodeFact
from diagnosis.health import agents
from diagnosis.health.faults import NodeFault
from diagnosis.health.reports import NodeReport, read
from diagnosis.times import earliest

_OF_ONE_FAULT = re.compile(r"ErrorCode:|\bxid|\bgpu[-:_]", re.IGNORECASE)


def faults(node: NodeFact) -> Iterator[NodeFault]:
    by_type: dict[str, list[Condition]] = defaultdict(list)
    for condition in node.conditions:
        if agents.is_read("condition", condition.type):
            by_type[condition.type].append(condition)
    for history in by_type.values():
        periods = [list(observations) for _, observations in groupby(history, key=lambda each: (each.status, each.at))]
        for period, following in zip(periods, [*periods[1:], None], strict=True):
            end = earliest(following[0].time if following else None, _removed_at(node, period[-1]), node.gone_seen)
            yield from (replace(fault, end=end) for fault in _in_period(node.name, period))


def _in_period(node: str, observations: list[Condition]) -> Iterator[NodeFault]:
    """The observations share one transition time, so a fault that a later one adds is dated by when we saw it."""
    known: set[str] = set()
    old_xids: frozenset[int] = frozenset()
    for each in observations:
        start = each.time if each is observations[0] else each.seen
        report = NodeReport("condition", each.type, each.status, each.reason, each.message)
        added = "; ".join(part for part in _parts(each.message) if part not in known)
        if added or each.reason not in known:
            for message in _one_for_each_fault(added):
                if fault := read(report._replace(message=message, old_xids=old_xids), node, start):
                    yield fault
        known.update((each.reason, *_parts(each.message)))
        old_xids = old_xids.union(report.xids)


def _parts(message: str) -> list[str]:
    return [part.strip() for part in message.split(";") if part.strip()]


def _one_for_each_fault(message: str) -> list[str]:
    """Splits at semicolons only if every part looks like a fault, since one fault's text may contain them too."""
    parts = _parts(message)
    return parts if parts and all(map(_OF_ONE_FAULT.search, parts)) else [message]


def _removed_at(node: NodeFact, condition: Condition) -> float | None:
    """GKE clears a condition by removing it."""
    later = (state for state in node.states if state.seen > condition.seen and state.conditions is not None)
    return next((state.seen for state in later if condition.type not in (state.conditions or ())), None)
