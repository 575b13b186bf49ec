"""Reads jobs' facts back. It takes the same few statements for one job as for several."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import QuerySet

from diagnosis import facts
from diagnosis.tolerances import STAMP
from history import bulk
from history.models import INPUT_TIME, Attachment, Document, Fact, Gap, Job, Log, decode_fact, decode_facts, storable

# A node's events this long before or after a job may still explain it.
MARGIN = timedelta(minutes=15)

Item = TypeVar("Item")


def job_facts(job: Job) -> facts.JobFacts:
    return facts_of([job])[0]


def facts_of(jobs: Sequence[Job]) -> list[facts.JobFacts]:
    """In the order of `jobs`. Those that ran on one node share its facts."""
    ids = [job.id for job in jobs]
    own = _own_facts(ids)
    log_rows = bulk.values(Log.objects.filter(job__in=ids), "job", *Log.FACT_COLUMNS)
    logs = _grouped((job_id, Log.fact_of(*row)) for job_id, *row in log_rows)
    documents = _grouped((row.job_id, row.fact) for row in Document.objects.filter(job__in=ids).order_by("id"))
    attachments = _grouped((row.job_id, row.fact) for row in Attachment.objects.filter(job__in=ids))
    clusters = {name: _Cluster(some, own) for name, some in _grouped((job.cluster, job) for job in jobs).items()}
    return [
        _assembled(job, own[job.id], logs[job.id], documents[job.id], attachments[job.id], clusters[job.cluster])
        for job in jobs
    ]


class _Cluster:
    """The nodes and gaps that may concern some jobs of one cluster."""

    def __init__(self, jobs: list[Job], own: dict[int, list[facts.Fact]]) -> None:
        name = jobs[0].cluster
        nodes = {storable(fact.node) for job in jobs for fact in own[job.id] if isinstance(fact, facts.PodFact)}
        rows = _node_rows(name, nodes, min(map(_since, jobs)))
        states = decode_facts(bulk.lines(rows.exclude(type=Fact.Type.NODE_EVENT), "data"))
        self.states = [
            (storable(each.node if isinstance(each, facts.SliceFact) else each.name), each) for each in states
        ]
        events = rows.filter(type=Fact.Type.NODE_EVENT)
        self.events = [
            (node, at, decode_fact(data)) for node, at, data in events.values_list("name", "updated_at", "data")
        ]
        since = min(job.created_at for job in jobs)
        self.gaps = list(Gap.objects.filter(cluster=name, end__gt=since).order_by("start"))


def _assembled(
    job: Job,
    own: list[facts.Fact],
    logs: list[facts.LogFact],
    documents: list[facts.DocumentFact],
    attachments: list[facts.Attachment],
    cluster: _Cluster,
) -> facts.JobFacts:
    root = next(fact for fact in own if fact.uid == job.uid)
    assert isinstance(root, facts.ControllerFact | facts.PodFact)
    pods = [fact for fact in own if isinstance(fact, facts.PodFact)]
    nodes, since = {storable(pod.node) for pod in pods}, _since(job)
    node_events = [event for node, at, event in cluster.events if node in nodes and at >= since]
    states = [fact for node, fact in cluster.states if node in nodes]
    everything = own + states + node_events  # an imported job has its own copy of its nodes
    return facts.JobFacts(
        root=root,
        controllers=[fact for fact in own if isinstance(fact, facts.ControllerFact) and fact is not root],
        pods=pods,
        events=[fact for fact in everything if isinstance(fact, facts.EventFact)],
        nodes=[fact for fact in everything if isinstance(fact, facts.NodeFact)],
        slices=[fact for fact in everything if isinstance(fact, facts.SliceFact)],
        logs=logs,
        documents=documents,
        gaps=[facts.Gap(g.start.timestamp(), g.end.timestamp(), g.lost) for g in cluster.gaps if _touches(g, job)],
        folds=job.folds,
        saved_at=next((each.data for each in attachments if each.source == INPUT_TIME), None),
        attachments=[each for each in attachments if each.source != INPUT_TIME],
        cluster="" if job.imported else job.cluster,
    )


def _own_facts(job_ids: list[int]) -> dict[int, list[facts.Fact]]:
    rows = bulk.values(Fact.objects.filter(job__in=job_ids).order_by("id"), "job", "data")
    return _grouped((job_id, decode_fact(data)) for job_id, data in rows)


def _grouped(pairs: Iterable[tuple[Any, Item]]) -> defaultdict[Any, list[Item]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups


def node_rows(job: Job) -> QuerySet[Fact]:
    """The nodes that the job ran on, their ResourceSlices, and their events since it began."""
    return _node_rows(job.cluster, job.facts.filter(type=Fact.Type.POD).values("node"), _since(job))


def _node_rows(cluster: str, names: Iterable[Any], events_since: datetime) -> QuerySet[Fact]:
    rows = Fact.objects.filter(cluster=cluster, type__in=Fact.OF_NODES, name__in=names)
    return rows.exclude(type=Fact.Type.NODE_EVENT, updated_at__lt=events_since).order_by("id")


def gaps(job: Job) -> list[Gap]:
    later = Gap.objects.filter(cluster=job.cluster, end__gt=job.created_at).order_by("start")
    return [gap for gap in later if _touches(gap, job)]


def _touches(gap: Gap, job: Job) -> bool:
    is_after = job.ended_at is not None and gap.start >= job.ended_at + timedelta(seconds=STAMP)
    return gap.namespace in ("", job.namespace) and gap.end > job.created_at and not is_after


def _since(job: Job) -> datetime:
    return min(job.created_at, job.noticed_at) - MARGIN
