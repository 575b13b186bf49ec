"""Finds a job's last good run, and compares the two."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import msgspec
from django.db.models import QuerySet

from diagnosis import facts
from diagnosis.changes import lineage
from diagnosis.changes.comparing import Comparison, compare
from diagnosis.changes.setups import Setup, setup_of
from diagnosis.tolerances import STAMP
from history import bulk, reading
from history.models import Fact, Job, Snapshot, decode_facts

SEARCHED = 5000  # how many recent successes of a namespace are searched, since no index covers task or prefix
CANDIDATES = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Changes(NamedTuple):
    good_run: Job | None
    basis: lineage.Basis | None
    how_chosen: str
    comparisons: list[Comparison]


def of_job(job: Job, visible: QuerySet[Job]) -> Changes:
    identity = _identity(job)
    for other in _candidates(job, identity, visible):
        if basis := lineage.basis(identity, _identity(other)):
            setups = (_setup(each.id, each.version, each.updated_at) for each in (other, job))
            return Changes(other, basis, lineage.how_chosen(identity, basis), compare(*setups))
    return Changes(None, None, lineage.how_chosen(identity, None), [])


def _identity(job: Job) -> lineage.JobIdentity:
    return lineage.JobIdentity(job.name, job.owner, job.digest.run)


def _candidates(job: Job, identity: lineage.JobIdentity, visible: QuerySet[Job]) -> QuerySet[Job]:
    """The newest first. The database only narrows them down, and diagnosis.changes.lineage decides."""
    task, prefix = lineage.task_of(identity.run), lineage.name_prefix(job.name)
    if identity.run and not task:
        return visible.none()
    successes = {"namespace": job.namespace, "state": "succeeded"}
    if task or prefix:
        earlier = Job.objects.filter(**successes, created_at__lte=job.created_at).order_by("-created_at")
        oldest = next(iter(earlier.values_list("created_at", flat=True)[SEARCHED - 1 : SEARCHED]), None)
        found = visible.filter(**successes, created_at__range=(oldest or _EPOCH, job.created_at))
    else:
        found = visible.filter(**successes, name=job.name)
    ended_by = job.created_at + timedelta(seconds=STAMP)
    found = found.filter(cluster=job.cluster, kind=job.kind, ended_at__lte=ended_by).exclude(id=job.id)
    if task:
        for part in task.parts:
            found = found.filter(digest_data__contains=msgspec.json.encode(part).decode()[1:-1])
    elif prefix:
        found = found.filter(name__startswith=prefix)
    if job.owner:
        found = found.filter(owner__in=[job.owner, ""])
    return found.defer("search").order_by("-ended_at", "-id")[:CANDIDATES]


@lru_cache(maxsize=256)
def _setup(job_id: int, version: int, updated_at: datetime) -> Setup:
    """Cached for each version of the job. Logs and events, which are most of its data, are not loaded."""
    job = Job.objects.get(id=job_id)
    own = decode_facts(bulk.lines(job.facts.exclude(type=Fact.Type.EVENT).order_by("id"), "data"))
    nodes = decode_facts(bulk.lines(reading.node_rows(job).filter(type=Fact.Type.NODE), "data"))
    root = next((fact for fact in own if fact.uid == job.uid), None)
    if not isinstance(root, facts.ControllerFact | facts.PodFact):
        root = facts.ControllerFact(uid=job.uid, name=job.name, kind="", seen=0)
    known = facts.JobFacts(
        root=root,
        controllers=[fact for fact in own if isinstance(fact, facts.ControllerFact) and fact is not root],
        pods=[fact for fact in own if isinstance(fact, facts.PodFact)],
        nodes=[fact for fact in own + nodes if isinstance(fact, facts.NodeFact)],  # an import owns its nodes
    )
    bare_pod = None
    if isinstance(root, facts.PodFact):
        snapshot = Snapshot.objects.filter(fact__job=job, fact__uid=job.uid).order_by("id").last()
        bare_pod = msgspec.json.decode(snapshot.object) if snapshot else None
    return setup_of(known, job.ended_at.timestamp() if job.ended_at else None, bare_pod, imported=job.imported)
