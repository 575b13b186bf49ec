"""A job's Kubernetes objects: pods, nodes and events."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q, QuerySet
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import paging
from dashboard.api.endpoint import Endpoint
from diagnosis import facts
from diagnosis.times import moment
from history import reading
from history.models import Fact, Job


class Condition(Struct):
    type: str
    status: str
    at: datetime
    reason: str
    message: str


class Container(Struct):
    name: str
    role: str
    image: str
    gpus: int
    memory_limit: str


class ContainerRun(Struct):
    container: str
    restart: int
    started_at: datetime | None
    finished_at: datetime | None
    exit_code: int | None
    reason: str
    message: str


class Pod(Struct, kw_only=True):
    """A pod of the job. `conditions` holds every change that was seen, the oldest first."""

    name: str
    uid: str
    node: str | None
    phase: str
    reason: str
    message: str
    created_at: datetime | None
    deleted_at: datetime | None
    labels: dict[str, str]
    containers: list[Container]
    container_runs: list[ContainerRun]
    conditions: list[Condition]


class NodeState(Struct):
    at: datetime
    labels: dict[str, str]
    taints: list[str]
    cordoned: bool


class Node(Struct):
    """A node that the job ran on. `states` and `conditions` hold every change that was seen, the oldest first."""

    name: str
    deleted_at: datetime | None
    states: list[NodeState]
    conditions: list[Condition]


class Event(Struct, kw_only=True):
    """A Kubernetes event. `kind` and `name` identify the object that it is about."""

    kind: str
    name: str
    at: datetime
    last_at: datetime
    count: int
    warning: bool
    reason: str
    message: str
    source: str


def _conditions(fact: facts.ObjectFact) -> list[Condition]:
    return [Condition(c.type, c.status, moment(c.time), c.reason, c.message) for c in fact.conditions]


def _pod(pod: facts.PodFact) -> Pod:
    return Pod(
        name=pod.name,
        uid=pod.uid,
        node=pod.node or None,
        phase=pod.phase,
        reason=pod.reason,
        message=pod.message,
        created_at=moment(pod.created),
        deleted_at=moment(pod.deleting or pod.gone_seen),
        labels=pod.labels,
        containers=[Container(c.name, c.role, c.image, c.gpus, c.memory_limit) for c in pod.containers],
        container_runs=[
            ContainerRun(
                r.container, r.restart, moment(r.started), moment(r.finished), r.exit_code, r.reason, r.message
            )
            for r in pod.runs
        ],
        conditions=_conditions(pod),
    )


def _node(node: facts.NodeFact) -> Node:
    states = [NodeState(moment(s.seen), s.labels, list(s.taints), s.cordoned) for s in node.states]
    return Node(node.name, moment(node.gone_seen), states, _conditions(node))


def _event(event: facts.EventFact) -> Event:
    return Event(
        kind=event.about.kind,
        name=event.about.name,
        at=moment(event.at),
        last_at=moment(event.last_at),
        count=event.count,
        warning=event.warning,
        reason=event.reason,
        message=event.message,
        source=event.source,
    )


def _as_structs(rows: list[Fact]) -> Iterator[Struct]:
    for row in rows:
        match fact := row.fact:
            case facts.PodFact():
                yield _pod(fact)
            case facts.NodeFact():
                yield _node(fact)
            case facts.EventFact():
                yield _event(fact)


def _job_and_node_facts(job: Job, *types: str) -> QuerySet[Fact]:
    of_nodes = list(reading.node_rows(job).filter(type__in=types).values_list("id", flat=True))
    return Fact.objects.filter(Q(job=job, type__in=types) | Q(id__in=of_nodes))


class JobPods(Endpoint):
    returns, many, key = Pod, True, {"id": paging.Id}

    def get(self, request: Request, uid: str) -> Response:
        """List every pod that a job has had, with each container's runs and exits."""
        return self.paged(self.job().facts.filter(type=Fact.Type.POD), _as_structs)


class JobNodes(Endpoint):
    returns, many, key = Node, True, {"id": paging.Id}

    def get(self, request: Request, uid: str) -> Response:
        """List the nodes that a job ran on."""
        return self.paged(_job_and_node_facts(self.job(), Fact.Type.NODE), _as_structs)


class JobEvents(Endpoint):
    returns, many, key = Event, True, {"id": paging.Id}

    def get(self, request: Request, uid: str) -> Response:
        """List the events of a job, its pods and their nodes, in the order that they were stored."""
        return self.paged(_job_and_node_facts(self.job(), Fact.Type.EVENT, Fact.Type.NODE_EVENT), _as_structs)
