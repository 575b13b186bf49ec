"""Links pods to the job that they name in a label, as those of a LeaderWorkerSet or a pod group do.

The pod and the job may arrive in either order, and a later job may reuse the name.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Q

from diagnosis import facts, tracking
from diagnosis.times import moment
from diagnosis.tolerances import CLOCK_TOLERANCE
from history import dirty
from history.models import Fact, Log, storable


class PodLinks(NamedTuple):
    stored: list[Fact]  # rows outside the batch that have no job, and may now get one
    named: set[str]  # the UIDs of the objects that a pod names
    moved: dict[str, int]  # by pod UID, the job that it belonged to before


def link(cluster: str, waiting: list[Fact], batch: Mapping[str, facts.Fact]) -> PodLinks:
    """Sets `parent_uid` on the rows of pods whose object is known."""
    links = PodLinks([], set(), {})
    pods = [(row, batch[row.uid]) for row in waiting if tracking.named_parent(batch[row.uid])]
    arrived = [batch[row.uid] for row in waiting if tracking.name_uid(batch[row.uid])]
    if not (pods or arrived):
        return links
    names = {storable(each.name) for each in (*arrived, *filter(None, (tracking.named_parent(p) for _, p in pods)))}
    stored = Fact.objects.filter(cluster=cluster, type=Fact.Type.CONTROLLER, name__in=names).exclude(job__imported=True)
    rows = {row.uid: row for row in stored}
    known = {uid: row.fact for uid, row in rows.items()}
    known |= {uid: fact for uid, fact in batch.items() if storable(fact.name) in names}
    same_name = defaultdict(list)
    for fact in known.values():
        same_name[tracking.name_uid(fact)].append(fact)
    for new_object in arrived:
        earlier = [rows[each.uid].job_id for each in same_name[tracking.name_uid(new_object)] if each.uid in rows]
        pods += [(row, row.fact) for row in _pods_before(cluster, new_object, earlier) if row.uid not in batch]
    for row, pod in {row.uid: (row, pod) for row, pod in pods}.values():
        named = tracking.named_parent(pod)
        named_job = tracking.named_job(pod, same_name[named.uid]) if named and isinstance(pod, facts.PodFact) else None
        if named_job is None or (row.job_id and named_job not in arrived):
            continue
        if row.job_id:
            links.moved[row.uid] = row.job_id
        row.parent_uid, row.job_id = named_job.uid, None
        links.named.add(named_job.uid)
        if row.uid not in batch:
            links.stored.append(row)
    links.stored.extend(rows[uid] for uid in links.named if uid not in batch and not rows[uid].job_id)
    return links


def _pods_before(cluster: str, new_object: facts.Fact, earlier_jobs: list[int | None]) -> list[Fact]:
    """The orphan pods that name the new object, and those that may have gone to an earlier job of the same name."""
    parked = Q(parked_at__isnull=False, parent_uid__in=[tracking.name_uid(new_object), new_object.uid])
    found = list(Fact.objects.filter(parked, cluster=cluster, type=Fact.Type.POD))
    if jobs := list(filter(None, earlier_jobs)):
        since = moment((new_object.created or new_object.seen) - CLOCK_TOLERANCE)
        found += Fact.objects.filter(job__in=jobs, type=Fact.Type.POD, updated_at__gte=since)
    return found


def move_evidence(links: PodLinks) -> None:
    """Moves a reassigned pod's events and logs to its new job."""
    for row in links.stored:
        if (old := links.moved.get(row.uid)) and row.job_id:
            Fact.objects.filter(job=old, type=Fact.Type.EVENT, parent_uid=row.uid).update(job=row.job_id)
            Log.objects.filter(job=old, pod_uid=row.uid).update(job=row.job_id)
    dirty.mark(set(links.moved.values()))
