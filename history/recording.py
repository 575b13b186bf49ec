"""Writes a batch of observations. Callers must not write one namespace from two transactions at once."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from diagnosis import facts, pods, tracking
from diagnosis.objects.merging import differs, is_only_a_progress_report, merge
from diagnosis.objects.observing import Observation
from diagnosis.times import moment
from history import bulk, dirty, ownership
from history.models import Fact, Snapshot, decode_fact, encode, storable
from history.signals import nodes_changed

# A node's change may still concern a job that ended this long ago: a lost node is noticed minutes late.
NODE_CHANGE_WINDOW = timedelta(minutes=15)
_UPDATED = ["job_id", "parent_uid", "node", "gone", "parked_at", "updated_at", "data", "made_by"]


class Update(NamedTuple):
    """An object of a tracked job that has changed, or has just been assigned to that job."""

    job_id: int
    before: facts.Fact | None  # None if it is new, or was an orphan until now
    after: facts.Fact


def is_wanted(fact: facts.Fact) -> bool:
    """False for a pod that cannot belong to a tracked job, and for a ResourceSlice of healthy devices."""
    if isinstance(fact, facts.SliceFact):
        return any(state.whole_taints for state in fact.states)
    if isinstance(fact, facts.PodFact):
        return bool(tracking.parent_uid(fact)) or tracking.is_tracked(fact, settings.TRACK_JOBS)
    return True


@transaction.atomic
def record(
    cluster: str, observations: Sequence[Observation], unread: ownership.Unread = (), *, is_behind: bool = False
) -> list[Update]:
    """Merges observations into facts, assigns those to jobs, and marks the jobs dirty. Unwanted objects are skipped."""
    stored = Fact.objects.filter(cluster=cluster, uid__in={o.fact.uid for o in observations})
    known = bulk.values(stored, "uid", "job_id", "data", "made_by")
    jobs = {uid: job_id for uid, job_id, _, _ in known}
    before = {uid: decode_fact(data) for uid, _, data, _ in known}
    after: dict[str, facts.Fact] = {}
    meaningful = []
    for observation in observations:
        uid = observation.fact.uid
        old = after.get(uid) or before.get(uid)
        new = merge(old, observation.fact) if old else observation.fact
        if differs(old, new) if old else is_wanted(new):
            after[uid] = new
            if not (old and is_only_a_progress_report(old, new)):
                meaningful.append(observation)
    if not after:
        return []

    rows = {uid: row_for(cluster, fact, jobs.get(uid)) for uid, fact in after.items()}
    for uid, _, _, made_by in known:
        if uid in rows:  # the merged fact still holds text that the older version masked
            rows[uid].made_by = min(rows[uid].made_by, made_by)
    adopted = ownership.assign_jobs(cluster, rows, after, unread)
    save(rows.values())
    bulk.insert(
        Snapshot(fact_id=rows[o.fact.uid].id, type=o.type, at=o.at, object=o.object.decode()) for o in meaningful
    )
    previous = {uid: fact for uid, fact in before.items() if jobs[uid]}
    updates = [Update(row.job_id, previous.get(uid), after[uid]) for uid, row in rows.items() if row.job_id]
    updates += [Update(row.job_id, None, row.fact) for row in adopted if row.job_id]
    nodes = {uid: row.name for uid, row in rows.items() if row.type in Fact.OF_NODES}
    changed = min((o.fact.seen for o in meaningful if o.fact.uid in nodes), default=0.0)  # long ago, if it is replayed
    failing = {update.job_id for update in updates if _has_failed(update.after)}
    concerned = {update.job_id for update in updates} | _jobs_on(cluster, nodes.values(), changed)
    dirty.mark(concerned, urgent=failing, is_behind=is_behind)
    nodes_changed.send(Fact, cluster=cluster, names=nodes.values())
    return updates


@transaction.atomic
def close_missing(
    cluster: str, kind: str, namespace: str, present: Collection[str], at: float, *, since: float | None = None
) -> int:
    """After a complete list of a kind, marks the objects missing from it as gone, and returns how many.

    `since` is the earliest time at which they may have been deleted.
    """
    open_rows = _of_kind(cluster, kind, namespace).filter(gone=False)
    missing = [pk for pk, uid in open_rows.values_list("id", "uid").iterator() if uid not in present]
    rows = []
    for row in Fact.objects.filter(id__in=missing):
        fact = row.fact
        fact.gone_seen, fact.vanished = at, True
        row.data, row.gone, row.updated_at = encode(fact), True, timezone.now()
        rows.append(row)
    Fact.objects.bulk_update(rows, ["data", "gone", "updated_at", "made_by"], batch_size=200)
    nodes = [row.name for row in rows if row.type in Fact.OF_NODES]
    dirty.mark({row.job_id for row in rows if row.job_id} | _jobs_on(cluster, nodes, since or at))
    nodes_changed.send(Fact, cluster=cluster, names=nodes)
    return len(rows)


def row_for(cluster: str, fact: facts.Fact, job_id: int | None) -> Fact:
    name, parent, node = fact.name, tracking.parent_uid(fact), ""
    if isinstance(fact, facts.EventFact):
        type = Fact.Type.NODE_EVENT if fact.about.kind == "Node" else Fact.Type.EVENT
        kind, name, parent = "Event", fact.about.name, fact.about.uid
    elif isinstance(fact, facts.PodFact):
        type, kind, node = Fact.Type.POD, "Pod", fact.node
    elif isinstance(fact, facts.NodeFact):
        type, kind = Fact.Type.NODE, "Node"
    elif isinstance(fact, facts.SliceFact):
        type, kind, name = Fact.Type.SLICE, "ResourceSlice", fact.node
    else:
        type, kind = Fact.Type.CONTROLLER, fact.kind
    return Fact(
        cluster=cluster, uid=fact.uid, type=type, job_id=job_id, kind=kind, namespace=fact.namespace,
        name=storable(name), parent_uid=storable(parent), node=storable(node), gone=fact.gone_seen is not None,
        updated_at=timezone.now(), data=encode(fact),
    )  # fmt: skip


def save(rows: Iterable[Fact]) -> None:
    bulk.insert(rows, unique=["cluster", "uid"], update=_UPDATED)


def _has_failed(fact: facts.Fact) -> bool:
    return isinstance(fact, facts.PodFact) and bool(pods.disruption(fact) or any(run.exit_code for run in fact.runs))


def _of_kind(cluster: str, kind: str, namespace: str) -> QuerySet[Fact]:
    rows = Fact.objects.filter(cluster=cluster, kind=kind).exclude(job__imported=True)
    return rows.filter(namespace=namespace) if namespace else rows


def _jobs_on(cluster: str, nodes: Collection[str], changed: float) -> set[int]:
    if not nodes:
        return set()
    since = moment(changed) - NODE_CHANGE_WINDOW
    placed = Fact.objects.filter(cluster=cluster, type=Fact.Type.POD, node__in=nodes, job__imported=False)
    concerned = placed.filter(Q(job__ended_at=None) | Q(job__ended_at__gte=since))
    return set(concerned.values_list("job_id", flat=True))
