"""Assigns each fact to its job.

A fact that arrives before its owner is an orphan. It is stored with `parked_at` set until the owner arrives.
"""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from diagnosis import facts, tracking
from diagnosis.times import moment
from history import bulk, dirty, name_links
from history.models import Fact, Job, storable

ORPHAN_LIFETIME = timedelta(minutes=10)

Unread = Collection[tuple[str, str]]  # the kinds that the watch cannot read, each with its namespace or "" for all


def assign_jobs(
    cluster: str, rows: Mapping[str, Fact], batch: Mapping[str, facts.Fact], unread: Unread = ()
) -> list[Fact]:
    """Sets `job` or `parked_at` on unsaved rows. Saves and returns the stored orphans that now get a job."""
    waiting = [row for row in rows.values() if not row.job_id and row.type not in Fact.OF_NODES]
    if not waiting:
        return []
    links = name_links.link(cluster, waiting, batch)
    waiting += links.stored
    batch = {**batch, **{row.uid: row.fact for row in links.stored}}
    parents = Fact.objects.filter(cluster=cluster, uid__in={row.parent_uid for row in waiting}).exclude(job=None)
    jobs = dict(bulk.values(parents, "uid", "job_id"))
    for row in waiting:
        if row.parent_uid not in jobs and _is_own_job(cluster, batch[row.uid], batch, unread):
            row.parent_uid = ""
    tops = (batch[row.uid] for row in waiting if not row.parent_uid)
    tracked = (t for t in tops if tracking.is_tracked(t, settings.TRACK_JOBS, named_by_a_pod=t.uid in links.named))
    created = _create_jobs(cluster, [top for top in tracked if not _owns_a_job(cluster, top)])
    for row in waiting:
        if row.uid in created:
            row.job_id = jobs[row.uid] = created[row.uid]
        elif not row.parent_uid and row.type == Fact.Type.EVENT:
            row.job_id = _job_by_name(cluster, row)

    adopted: list[Fact] = []
    placed = [row for row in waiting if row.job_id] + _inherit(waiting, jobs)
    while placed:  # one generation in each pass: a JobSet's Jobs, their pods, those pods' events
        orphans = [row for row in _orphans_below(cluster, placed) if row.uid not in rows and row.uid not in batch]
        by_name = {(row.namespace, row.name): row.job_id for row in placed}
        for row in orphans + waiting:
            if not row.job_id and not row.parent_uid and row.type == Fact.Type.EVENT:
                row.job_id = by_name.get((row.namespace, row.name))
        placed = _inherit(orphans + waiting, jobs)
        adopted += _adopt([row for row in orphans if row.job_id])
    for row in waiting:
        row.parked_at = None if row.job_id else timezone.now()
    if links.stored:
        Fact.objects.bulk_update(links.stored, ["job", "parent_uid", "parked_at"], batch_size=200)
        name_links.move_evidence(links)
    return adopted + [row for row in links.stored if row.job_id]


def _is_own_job(cluster: str, fact: facts.Fact, batch: Mapping[str, facts.Fact], unread: Unread) -> bool:
    """Whether an owned object must be a job by itself, because its owner will never be tracked."""
    if not (fact.owner and tracking.is_wrapped(fact) and tracking.is_tracked(fact, settings.TRACK_JOBS)):
        return False
    if (fact.owner.kind, "") in unread or (fact.owner.kind, fact.namespace) in unread:
        return True
    stored = (row.fact for row in Fact.objects.filter(cluster=cluster, uid=fact.owner.uid))
    owner = batch.get(fact.owner.uid) or next(stored, None)
    return owner is not None and _owns_a_job(cluster, owner)


def _owns_a_job(cluster: str, owner: facts.Fact) -> bool:
    """Whether a child of `owner` is already stored as a job. Tracking the owner too would show that job twice."""
    if not tracking.is_optional(owner):
        return False
    since = moment(owner.created or 0)
    later = Job.objects.filter(cluster=cluster, namespace=owner.namespace, imported=False, created_at__gte=since)
    roots = Fact.objects.filter(cluster=cluster, uid__in=later.values("uid"), data__contains=owner.uid)
    return any(row.fact.owner and row.fact.owner.uid == owner.uid for row in roots)


def assign_without_owners(cluster: str, kind: str, namespace: str) -> list[Fact]:
    """Stops orphans waiting for an owner whose kind we cannot read. Returns the rows that got a job."""
    orphans = Fact.objects.filter(cluster=cluster, parked_at__isnull=False, data__contains=f'"kind":"{kind}"')
    rows = {row.uid: row for row in orphans.exclude(parent_uid="").exclude(type=Fact.Type.EVENT)}
    adopted = assign_jobs(cluster, rows, {uid: row.fact for uid, row in rows.items()}, [(kind, namespace)])
    placed = [row for row in rows.values() if row.job_id]
    Fact.objects.bulk_update(placed, ["job", "parent_uid", "parked_at"], batch_size=200)
    dirty.mark({row.job_id for row in placed if row.job_id})
    return placed + adopted


def create_job(cluster: str, root: facts.Fact, *, imported: bool = False) -> Job:
    defaults = _job_fields(root) | {"imported": imported}
    return Job.objects.get_or_create(cluster=cluster, uid=root.uid, defaults=defaults)[0]


def _create_jobs(cluster: str, roots: list[facts.Fact]) -> dict[str, int]:
    """Returns their ids by UID. A job that exists is left as it is."""
    jobs = [Job(cluster=cluster, uid=root.uid, noticed_at=timezone.now(), **_job_fields(root)) for root in roots]
    bulk.insert(jobs, unique=["cluster", "uid"], update=["uid"])
    return {job.uid: job.id for job in jobs}


def _job_fields(root: facts.Fact) -> dict[str, Any]:
    created = moment(root.created or root.seen)
    return {
        "kind": root.kind if isinstance(root, facts.ControllerFact) else "Pod",
        "namespace": root.namespace,
        "name": storable(root.name),
        "created_at": created,
        "active_at": created,
        "updated_at": timezone.now(),
        "stamped_version": 0,
    }


@transaction.atomic
def sweep(cluster: str, namespaces: list[str]) -> None:
    """Deletes expired orphans. One of a tracked kind whose owner never appeared becomes a job by itself instead."""
    expired = Fact.objects.filter(cluster=cluster, parked_at__lt=timezone.now() - ORPHAN_LIFETIME)
    if namespaces:
        expired = expired.filter(namespace__in=namespaces)
    for row in expired.filter(type=Fact.Type.CONTROLLER).exclude(parent_uid=""):
        owner_known = Fact.objects.filter(cluster=cluster, uid=row.parent_uid).exists()
        if not owner_known and tracking.is_tracked(row.fact, settings.TRACK_JOBS):
            row.parent_uid = ""
            assign_jobs(cluster, {row.uid: row}, {row.uid: row.fact})
            row.save()
            dirty.mark([row.job_id] if row.job_id else [])
    # An untracked owner is kept while it exists, or its children would look like orphans.
    expired.exclude(type=Fact.Type.CONTROLLER, parent_uid="", gone=False).delete()


def _inherit(rows: list[Fact], jobs: dict[str, int]) -> list[Fact]:
    placed = []
    for row in rows:
        if not row.job_id and row.parent_uid in jobs:
            row.job_id = jobs[row.uid] = jobs[row.parent_uid]
            placed.append(row)
    return placed


def _orphans_below(cluster: str, parents: list[Fact]) -> list[Fact]:
    parents = [row for row in parents if row.type != Fact.Type.EVENT]
    named = Q(parent_uid="", type=Fact.Type.EVENT, name__in={row.name for row in parents})
    below = Q(parent_uid__in={row.uid for row in parents}) | named
    return list(Fact.objects.filter(below, cluster=cluster, parked_at__isnull=False))


def _adopt(rows: list[Fact]) -> list[Fact]:
    for job_id in {row.job_id for row in rows}:
        Fact.objects.filter(id__in=[row.id for row in rows if row.job_id == job_id]).update(job=job_id, parked_at=None)
    return rows


def _job_by_name(cluster: str, event: Fact) -> int | None:
    """The taint manager and some drainers give only the pod's name."""
    pods = Fact.objects.filter(cluster=cluster, type=Fact.Type.POD, namespace=event.namespace, name=event.name)
    return pods.order_by("-id").values_list("job_id", flat=True).first()
