"""A node's faults and repairs.

Agents' messages and people's notes are shown only to those who see its whole cluster.
"""

from datetime import datetime, timedelta
from math import inf

from django.utils import timezone
from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.fleet import strikes
from diagnosis.logs.summary import Gpu
from diagnosis.times import moment
from diagnosis.tolerances import FAULT_TO_FAILURE, POSTING_DELAY
from history.fleet.models import Fault, Repair
from history.fleet.window import Window
from history.models import Incident

MOST_FAULTS = MOST_REPAIRS = 100
MOST_INCIDENTS = 1000


class StruckJob(Struct, kw_only=True):
    """A job that failed first on the node while the fault lasted, through no fault of its own."""

    uid: str
    namespace: str
    name: str
    incident_id: str


class NodeFault(Struct, kw_only=True):
    """A fault of a node. Only a `sure` one makes it faulty.

    `ended_by` is `cleared`, `repaired`, `marked`, `deleted` or `lapsed`, and null while the fault holds.
    `still_reported` is true if the agent has not withdrawn it.
    `message` is null unless you see the whole cluster.
    """

    source: str
    category: Category
    summary: str
    message: str | None
    sure: bool
    xid: int | None
    gpu: Gpu | None
    began_at: datetime
    ended_at: datetime | None
    ended_by: str | None
    still_reported: bool
    node_uid: str | None
    jobs: list[StruckJob]


class NodeRepair(Struct, kw_only=True):
    """`kind` is `agent`, `marked` or `replaced`. A mark's `by` and `note` are null unless you see the whole cluster."""

    kind: str
    by: str | None
    note: str | None
    began_at: datetime
    ended_at: datetime | None


def faults(window: Window, cluster: str, name: str) -> list[NodeFault]:
    """The faults in the period and those still active, newest first."""
    now = timezone.now().timestamp()
    own = Fault.objects.filter(cluster=cluster, node=name)
    in_period = own.filter(until__gte=window.since.timestamp(), start__lte=window.until.timestamp())
    rows = list((in_period | own.filter(until__gt=now)).order_by("-start", "-id")[:MOST_FAULTS])
    jobs_hit, found = _jobs_hit(window, rows), []
    for row in rows:
        fault, is_over = row.fault, row.until <= now if row.ending == "lapsed" else bool(row.ending)
        found.append(
            NodeFault(
                source=fault.source, category=fault.category, summary=fault.summary, sure=fault.sure, xid=fault.xid,
                message=fault.message if cluster in window.whole_clusters else None, gpu=fault.gpu,
                began_at=moment(row.start), ended_at=moment(row.until) if is_over else None,
                ended_by=row.ending if is_over else None, still_reported=row.end == inf and row.ending != "deleted",
                node_uid=row.machine or None, jobs=list(jobs_hit[row.id].values()),
            )
        )  # fmt: skip
    return found


def repairs(window: Window, cluster: str, name: str) -> list[NodeRepair]:
    """The repairs since the period began, newest first."""
    rows = Repair.objects.filter(cluster=cluster, node=name, end__gte=window.since.timestamp())
    return [repair(row, cluster in window.whole_clusters) for row in rows.order_by("-start", "-id")[:MOST_REPAIRS]]


def repair(row: Repair, sees_cluster: bool) -> NodeRepair:
    by, note = (row.by, row.note) if sees_cluster or row.kind != "marked" else ("", "")
    ended_at = None if row.end == inf else moment(row.end)
    return NodeRepair(kind=row.kind, by=by or None, note=note or None, began_at=moment(row.start), ended_at=ended_at)


def _jobs_hit(window: Window, rows: list[Fault]) -> dict[int, dict[str, StruckJob]]:
    """The jobs hit by each fault, by fault id and job UID.

    An incident is assigned to one fault, preferring one that is sure, then one not yet ended, then the latest.
    """
    found: dict[int, dict[str, StruckJob]] = {row.id: {} for row in rows}
    if not rows:
        return found
    since = moment(rows[-1].start) - timedelta(seconds=POSTING_DELAY)
    incidents = window.few(Incident).filter(job__cluster=rows[0].cluster, job__imported=False, node=rows[0].node)
    blameless = incidents.filter(at__gte=since, category__in=strikes.CAUSES).order_by("-at")
    columns = ("at", "job__uid", "job__namespace", "job__name", "incident_id")
    for at, uid, namespace, name, incident_id in blameless.values_list(*columns)[:MOST_INCIDENTS]:
        time = at.timestamp()
        fitting = (row for row in rows if row.start - POSTING_DELAY <= time <= row.until + FAULT_TO_FAILURE)
        if best := max(
            fitting, key=lambda row: (row.sure, time <= row.until, row.start <= time, row.start), default=None
        ):
            found[best.id][uid] = StruckJob(uid=uid, namespace=namespace, name=name, incident_id=incident_id)
    return found
