"""Joins reports of the same fault, which may come as a condition, an event and a taint, and from several agents."""

from collections.abc import Iterable

from msgspec.structs import replace

from diagnosis.health.faults import NodeFault
from diagnosis.logs.summary import Gpu
from diagnosis.times import latest
from diagnosis.tolerances import POSTING_DELAY


def merged(reports: Iterable[NodeFault]) -> list[NodeFault]:
    """Takes the reports of one node, and returns its faults, oldest first."""
    faults: list[NodeFault] = []
    for report in sorted(reports, key=lambda each: (not each.dated, each.start, each.source, each.message)):
        same = next((index for index in reversed(range(len(faults))) if _is_same(faults[index], report)), None)
        if same is None:
            faults.append(report)
        else:
            faults[same] = _joined(faults[same], report)
    return sorted(faults, key=lambda fault: fault.start)


def are_different_gpus(one: Gpu | None, other: Gpu | None) -> bool:
    """Compares UUIDs or PCI addresses. Indexes are not compared, since a container may number GPUs differently."""
    if one is None or other is None:
        return False
    if one.uuid and other.uuid:
        return one.uuid != other.uuid
    return bool(one.pci and other.pci) and _bus(one.pci or "") != _bus(other.pci or "")


def _bus(pci: str) -> list[str]:
    """Tools differ in the length of the domain, and in whether they give the function."""
    return pci.lower().partition(".")[0].split(":")[-2:]


def _is_same(fault: NodeFault, report: NodeFault) -> bool:
    is_at_that_time = report.start - fault.start <= POSTING_DELAY if report.dated else fault.end is None
    indexes = {each.gpu.index for each in (fault, report) if each.gpu} - {None}
    pods = {fault.pod, report.pod} - {""}
    is_one_device = len(indexes) < 2 and len(pods) < 2 and not are_different_gpus(fault.gpu, report.gpu)
    return fault.category == report.category and is_at_that_time and is_one_device


def _joined(first: NodeFault, later: NodeFault) -> NodeFault:
    """Keeps the wording of the more informative report."""
    best = max(
        first, later, key=lambda each: (bool(each.rule), each.sure and each.dated, each.xid is not None, each.sure)
    )
    # Once a sure report is withdrawn, a weaker one that came with it does not keep the fault open.
    deciding = [each for each in (first, later) if each.sure and not each.is_only_an_event] or [first, later]
    ends = [each.end for each in deciding]
    return replace(
        best,
        start=first.start,
        dated=first.dated,
        time_is_rough=first.time_is_rough and later.time_is_rough,
        end=None if None in ends else latest(*ends),
        last_event=latest(first.last_event, later.last_event),
        gpu=_both(first.gpu, later.gpu),
        pod=first.pod or later.pod,
    )


def _both(one: Gpu | None, other: Gpu | None) -> Gpu | None:
    if one is None or other is None:
        return one or other
    return Gpu(other.index if one.index is None else one.index, one.uuid or other.uuid, one.pci or other.pci)
