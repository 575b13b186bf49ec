"""Derives each node's faults and repairs from its facts and from its jobs' verdicts."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from diagnosis import facts, versions
from diagnosis.fleet import faulty, labels
from diagnosis.fleet.reports import NodeEvidence
from diagnosis.health import nodes as health
from diagnosis.masking import mask
from diagnosis.tolerances import FAULT_TO_FAILURE, POSTING_DELAY, STAMP
from history import dirty
from history.fleet import job_rows
from history.fleet.models import Fault, JobFault, Node, NodeChange, NodeUsage, Repair, Suspect
from history.models import Fact, decode_fact, encode, storable
from history.signals import node_turned_faulty

logger = logging.getLogger(__name__)

BATCH = 100
MOST_FACTS = 1000  # the latest of each type are read, for one node


class _FaultRow(NamedTuple):
    machine: str
    start: float
    end: float
    until: float
    ending: str
    sure: bool
    data: str


class _RepairRow(NamedTuple):
    kind: str
    by: str
    note: str
    start: float
    end: float
    covers: float | None


@dataclass
class _Stored:
    facts: list[str] = field(default_factory=list)
    of_jobs: list[faulty.JobFault] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)


def read_changed() -> int:
    """Reads a batch of queued nodes, and returns how many requests it handled. Safe in several processes at once."""
    waiting = NodeChange.objects.order_by("id")
    if (first := waiting.first()) is None:
        return 0
    changes = list(waiting.filter(cluster=first.cluster)[:BATCH])
    with transaction.atomic():
        _read(first.cluster, {each.node for each in changes}, live={each.node for each in changes if each.is_live})
        NodeChange.objects.filter(id__in=[each.id for each in changes]).delete()
    return len(changes)


@transaction.atomic
def mark_repaired(cluster: str, name: str, by: str, note: str = "") -> Repair:
    """Ends the node's faults and strikes so far."""
    _read(cluster, [name], live=[name])
    now = timezone.now().timestamp()
    # Timestamps are whole seconds, so a fault just after this may look slightly earlier. It must still count.
    covers = max([now - STAMP, *Fault.objects.filter(cluster=cluster, node=name).values_list("start", flat=True)])
    repair = Repair.objects.create(
        cluster=cluster, node=name, kind="marked", by=storable(by), note=storable(mask(note)), start=now, end=now,
        covers=covers,
    )  # fmt: skip
    _read(cluster, [name], live=[name])
    if Suspect.objects.filter(cluster=cluster, node=name).delete()[0]:
        _redraw_jobs(cluster, [name])
    return repair


def _read(cluster: str, names: Collection[str], live: Collection[str]) -> None:
    # Locked in one order, so that two readers cannot deadlock.
    Node.objects.bulk_create([Node(cluster=cluster, name=name) for name in sorted(names)], ignore_conflicts=True)
    locked = Node.objects.filter(cluster=cluster, name__in=names)
    nodes = list(locked.order_by("name").select_for_update(no_key=True))
    read_at, stored, turned = timezone.now(), _load(cluster, names), []
    for node in nodes:
        was_until = node.faulty_until
        try:
            found = _conclude(stored[node.name])
        except Exception:  # one node that we cannot read must not hold up the others
            logger.exception("Cannot read the faults of node %s in %s", node.name, cluster)
            continue
        _save(node, stored[node.name], found, is_live=node.name in live)
        if node.faulty_until != was_until:
            turned.append(node.name)
    locked.update(read_at=read_at, made_by=versions.of_verdicts())
    _redraw_jobs(cluster, turned)


def _load(cluster: str, names: Collection[str]) -> dict[str, _Stored]:
    stored: dict[str, _Stored] = defaultdict(_Stored)
    recency = Window(RowNumber(), partition_by=["name", "type"], order_by=F("updated_at").desc())
    rows = Fact.objects.filter(cluster=cluster, name__in=names, type__in=Fact.OF_NODES).annotate(recency=recency)
    for name, data in rows.filter(recency__lte=MOST_FACTS).values_list("name", "data"):
        stored[name].facts.append(data)
    for row in JobFault.objects.filter(node__in=names, job__cluster=cluster).values_list(*faulty.JobFault._fields):
        stored[row[0]].of_jobs.append(faulty.JobFault(*row))
    for fault in Fault.objects.filter(cluster=cluster, node__in=names):
        stored[fault.node].faults.append(fault)
    for repair in Repair.objects.filter(cluster=cluster, node__in=names):
        stored[repair.node].repairs.append(repair)
    return stored


class _NodeState(NamedTuple):
    latest: facts.NodeFact | None
    faults: list[faulty.JudgedFault]
    repairs: list[_RepairRow]


def _conclude(stored: _Stored) -> _NodeState:
    evidence = NodeEvidence([decode_fact(data) for data in stored.facts])
    repairs = _repairs(evidence, stored.repairs)
    finished_repairs = [
        faulty.FinishedRepair("marked" if each.kind == "marked" else "repaired", each.end, each.covers)
        for each in repairs
        if each.covers is not None
    ]
    earlier = (faulty.FaultReport(row.machine, row.fault) for row in stored.faults)
    reports = evidence.reports((each for each in earlier if each.fault.source != faulty.A_VERDICT), finished_repairs)
    # Retention may have removed a deleted Node's fact while its faults remain.
    deleted = {row.machine: row.until for row in stored.faults if row.ending == "deleted"}
    forgotten = deleted.keys() - {each.uid for each in evidence.machines}
    machines = [*(faulty.Machine(uid, inf, deleted[uid]) for uid in sorted(forgotten)), *evidence.machines]
    judged = faulty.judge(reports, stored.of_jobs, machines, finished_repairs)
    kept = [each for each in judged if _or_infinity(each.fault.end) >= _kept_since()]
    return _NodeState(evidence.nodes[-1] if evidence.nodes else None, kept, repairs)


def _repairs(evidence: NodeEvidence, stored: list[Repair]) -> list[_RepairRow]:
    """A finished repair is kept even if its evidence goes. Only retention deletes it."""
    finished = [_as_row(_RepairRow, each) for each in stored if each.end < inf]
    known = {(each.kind, each.end) for each in finished}
    new = (each for each in _reported_repairs(evidence) if (each.kind, each.end) not in known)
    return [*finished, *(each for each in new if each.end >= _kept_since())]


def _reported_repairs(evidence: NodeEvidence) -> Iterator[_RepairRow]:
    for node, machine in zip(evidence.nodes, evidence.machines, strict=True):
        if node is not evidence.nodes[0]:
            yield _RepairRow("replaced", "", "", machine.created, machine.created, None)
        gone = _or_infinity(machine.gone)
        for repair in health.repairs(node):
            end = min(_or_infinity(repair.end), gone)
            has_succeeded = end < gone and "fail" not in repair.stage.lower()
            covers = end - STAMP if has_succeeded else None
            yield _RepairRow("agent", repair.source, storable(repair.stage), repair.start, end, covers)


def _save(node: Node, stored: _Stored, found: _NodeState, *, is_live: bool) -> None:
    _mirror(node, Fault, _FaultRow, stored.faults, [_fault_row(each) for each in found.faults])
    _mirror(node, Repair, _RepairRow, stored.repairs, found.repairs)
    was = vars(node).copy()
    if latest := found.latest:
        tags = latest.states[-1].labels
        node.uid, node.gone = latest.uid, latest.gone_seen
        node.hostname, node.pool, node.zone = map(
            storable, (labels.hostname(tags), labels.pool(tags), labels.zone(tags))
        )
    node.in_repair = any(each.end == inf for each in found.repairs)
    periods = faulty.faulty_periods(found.faults)
    is_new = _is_new(periods, node)
    node.faulty_since = periods[-1].since if periods else None
    node.faulty_until = periods[-1].holds_until if periods else 0
    node.fault = periods[-1].foremost.fault.summary if periods else ""
    node.save(update_fields=[name for name, value in was.items() if getattr(node, name) != value])
    if was["uid"] not in ("", node.uid):
        Suspect.objects.filter(cluster=node.cluster, node=node.name).delete()
    if is_new:
        node_turned_faulty.send(Node, node=node, period=periods[-1], is_live=is_live)


def _is_new(periods: list[faulty.FaultyPeriod], node: Node) -> bool:
    """Whether a new faulty period began. A known one's start shifts a little when an agent reports the same fault."""
    if not periods or (known_since := node.faulty_since) is None:
        return bool(periods)
    has_come_back = node.faulty_until == 0 < periods[-1].holds_until
    follows_the_known_one = any(each.since >= known_since for each in periods[:-1])
    return has_come_back or follows_the_known_one or periods[-1].since > known_since + POSTING_DELAY


def _fault_row(judged: faulty.JudgedFault) -> _FaultRow:
    machine, fault, until, ending = judged
    return _FaultRow(machine, fault.start, _or_infinity(fault.end), until, ending or "", fault.sure, encode(fault))


def _mirror(node: Node, model: Any, shape: Any, stored: list[Any], wanted: list[Any]) -> None:
    stale, missing = job_rows.difference({row.id: _as_row(shape, row) for row in stored}, wanted)
    if stale:
        model.objects.filter(id__in=stale).delete()
    model.objects.bulk_create(
        model(cluster=node.cluster, node=node.name, **dict(zip(shape._fields, row, strict=True))) for row in missing
    )


def _as_row(shape: Any, row: Fault | Repair) -> Any:
    return shape(*(getattr(row, name) for name in shape._fields))


def _redraw_jobs(cluster: str, names: list[str]) -> None:
    """Marks the nodes' recent jobs dirty. Their pages list nodes to avoid, and refresh only on a new version."""
    lately = timezone.now().timestamp() - FAULT_TO_FAILURE
    node_usage = NodeUsage.objects.filter(node__in=names, end__gte=lately, job__cluster=cluster, job__imported=False)
    dirty.mark(set(node_usage.values_list("job", flat=True)))


def _kept_since() -> float:
    return timezone.now().timestamp() - settings.KEEP_JOBS_DAYS * 24 * 3600 if settings.KEEP_JOBS_DAYS else -inf


def _or_infinity(end: float | None) -> float:
    return inf if end is None else end
