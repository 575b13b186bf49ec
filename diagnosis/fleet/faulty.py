"""When a node is faulty: from a sure fault until something ends it.

Health agents report faults as spans of time. A job's verdict can show one too, which counts only if the fault is not
known already. Agents leave conditions set, so a repair ends every fault that began before it.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import Literal, NamedTuple

from msgspec.structs import replace

from diagnosis.fleet import strikes
from diagnosis.fleet.exposure import Lanes
from diagnosis.health import xids
from diagnosis.health.faults import NodeFault
from diagnosis.health.merging import are_different_gpus
from diagnosis.logs.summary import Gpu
from diagnosis.tolerances import FAULT_TO_FAILURE, POSTING_DELAY, STAMP
from diagnosis.verdict import Verdict

# Nothing clears a fault that only an event or a verdict reported, so it expires this long after it was last seen.
LAPSE = 7 * 24 * 3600
A_VERDICT = "a job’s verdict"

FaultEnding = Literal["cleared", "repaired", "marked", "deleted", "lapsed"]
# agent: a health agent repaired it. marked: a person marked it as repaired. replaced: a new Node took its name.
RepairKind = Literal["agent", "marked", "replaced"]


class JobFault(NamedTuple):
    """A GPU fault that a verdict is sure of. It quotes no log, since people outside the job's namespace see it."""

    node: str
    at: float
    running_since: float
    xid: int | None
    gpu_index: int | None
    gpu_uuid: str
    gpu_pci: str


class FaultReport(NamedTuple):
    machine: str  # the Node's UID, or "" if no Node object was seen
    fault: NodeFault


class Machine(NamedTuple):
    """One of the Node objects that have had the same name."""

    uid: str
    created: float
    gone: float | None


class FinishedRepair(NamedTuple):
    ending: FaultEnding
    at: float
    covers: float  # it ends the faults that began by this time


class JudgedFault(NamedTuple):
    machine: str
    fault: NodeFault
    until: float  # infinity while it lasts. Only an expiry can lie in the future
    ending: FaultEnding | None


class FaultyPeriod(NamedTuple):
    """A period in which a node was faulty without a break."""

    since: float
    faults: list[JudgedFault]

    @property
    def holds_until(self) -> float:
        """When its last fault will expire. 0 if all have been ended, whichever clock stamped their ends."""
        return max((each.until for each in self.faults if each.ending in (None, "lapsed")), default=0)

    @property
    def foremost(self) -> JudgedFault:
        return max(self.faults, key=lambda each: (each.until, each.fault.xid is not None, -each.fault.start))


def job_faults(verdict: Verdict, lanes: Lanes) -> Iterator[JobFault]:
    for incident in verdict.incidents:
        first = incident.first_failure
        ours = incident.diagnosed or first  # anyone's correction may clear a node, but none alone makes it faulty
        is_sure = first.category == ours.category == "gpu_hardware" and ours.confidence == "high"
        is_sure = is_sure and first.node == ours.node
        if is_sure and first.node and first.at and strikes.counts(incident):
            at, xid, gpu = first.at.timestamp(), (first.details or {}).get("xid"), first.gpu or Gpu()
            runs = (each for each in lanes.get(first.replica or "", ()) if each.kind == "running" and each.start <= at)
            since = max((run.start for run in runs), default=at)
            code = xid if isinstance(xid, int) else None
            yield JobFault(first.node, at, since, code, gpu.index, gpu.uuid or "", gpu.pci or "")


def machine_at(machines: Sequence[Machine], at: float) -> str:
    """The UID of the Node that had the name at that time. `machines` are oldest first."""
    earlier = (each for each in reversed(machines) if each.created <= at)
    return next(earlier, machines[0]).uid if machines else ""


def judge(
    reports: Iterable[FaultReport],
    of_jobs: Iterable[JobFault],
    machines: Sequence[Machine],
    finished_repairs: Sequence[FinishedRepair],
) -> list[JudgedFault]:
    """Every fault of one node name, with its end. Oldest first."""
    judged = [_with_end(report, machines, finished_repairs) for report in reports]
    for seen in sorted(of_jobs, key=lambda each: each.at):
        same = next((index for index, known in enumerate(judged) if _explains(known, seen)), None)
        if same is None:
            judged.append(
                _with_end(FaultReport(machine_at(machines, seen.at), _as_fault(seen)), machines, finished_repairs)
            )
        elif (known := judged[same]).fault.source == A_VERDICT:
            again = replace(known.fault, end=seen.at, last_event=seen.at)
            judged[same] = _with_end(FaultReport(known.machine, again), machines, finished_repairs)
    return sorted(judged, key=lambda each: each.fault.start)


def faulty_periods(judged: Iterable[JudgedFault]) -> list[FaultyPeriod]:
    """Joins sure faults that overlap into periods. Both the input and the result are oldest first."""
    found: list[FaultyPeriod] = []
    until = -inf
    for each in judged:
        if not each.fault.sure:
            continue
        if found and _continues(found[-1], until, each):
            found[-1].faults.append(each)
            until = max(until, each.until)
        else:
            found.append(FaultyPeriod(each.fault.start, [each]))
            until = each.until
    return found


def _continues(period: FaultyPeriod, until: float, later: JudgedFault) -> bool:
    """Whether the fault extends the period. With whole seconds, one just after a repair can seem to begin before it."""
    was_ended = all(each.ending in ("repaired", "marked", "deleted") for each in period.faults)
    outlasts_the_end = was_ended and later.until > until
    return later.fault.start <= until and not outlasts_the_end


def _with_end(
    report: FaultReport, machines: Sequence[Machine], finished_repairs: Sequence[FinishedRepair]
) -> JudgedFault:
    fault = report.fault
    ends: list[tuple[float, FaultEnding | None]] = []
    ends += [(each.gone, "deleted") for each in machines if each.uid == report.machine and each.gone is not None]
    ends += [(each.at, each.ending) for each in finished_repairs if fault.start <= each.covers]
    if fault.end is None:
        ends.append((inf, None))
    elif fault.sure and fault.end == fault.last_event:
        ends.append((fault.end + LAPSE, "lapsed"))
    else:
        ends.append((fault.end, "cleared"))
    until, ending = min(ends, key=lambda end: end[0])
    return JudgedFault(report.machine, fault, until, ending)


def _explains(known: JudgedFault, seen: JobFault) -> bool:
    """Whether a known fault explains the job's.

    One that has ended since does only if the job was running before then.
    """
    is_in_time = known.fault.start - POSTING_DELAY <= seen.at <= known.until + FAULT_TO_FAILURE
    is_same_gpu = not are_different_gpus(known.fault.gpu, _gpu(seen))
    was_running = is_in_time and seen.running_since <= known.until
    return known.fault.sure and is_same_gpu and (was_running or _repeats(seen, known.fault))


def _repeats(seen: JobFault, fault: NodeFault) -> bool:
    """Whether the verdict only repeats a report. It dates a report from before its run at the run's start."""
    return fault.start <= seen.at <= min(seen.running_since + STAMP, inf if fault.end is None else fault.end)


def _as_fault(seen: JobFault) -> NodeFault:
    return NodeFault(
        node=seen.node,
        source=A_VERDICT,
        category="gpu_hardware",
        summary=xids.summary(seen.xid) if seen.xid else "a broken GPU",
        start=seen.at,
        end=seen.at,
        last_event=seen.at,
        xid=seen.xid,
        gpu=_gpu(seen),
    )


def _gpu(seen: JobFault) -> Gpu | None:
    gpu = Gpu(seen.gpu_index, seen.gpu_uuid or None, seen.gpu_pci or None)
    return None if gpu == Gpu() else gpu
