"""One node's details, limited to what the viewer may see."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.http import Http404
from msgspec import Struct
from msgspec.structs import asdict

from dashboard.fleet import records
from dashboard.pages import events
from diagnosis.facts import Condition, NodeFact
from diagnosis.findings import commands
from diagnosis.fleet import labels
from diagnosis.fleet.evictions import Capacity, capacity
from diagnosis.health import agents
from diagnosis.times import moment
from history.fleet import listing, ranking
from history.fleet.models import Node, NodeUsage, Strike, Suspect
from history.fleet.window import Window
from history.models import Fact, Incident, Job

MOST_CONDITIONS = 100


class NodeCondition(Struct, kw_only=True):
    """A change of a condition. `current` marks the latest of its type."""

    type: str
    status: str
    at: datetime
    reason: str
    message: str
    healthy: bool
    current: bool


class NodeDetail(ranking.RankedNode, kw_only=True):
    """Where the Node object was not seen, `cordoned` is null. `conditions` has the current ones, then the newest."""

    gpu_model: str | None
    pool: str | None
    capacity: Capacity
    cordoned: bool | None
    deleted_at: datetime | None
    conditions: list[NodeCondition]
    cordon: str
    zone: str | None
    faults: list[records.NodeFault]
    repairs: list[records.NodeRepair]


def detail(window: Window, name: str) -> NodeDetail:
    """If several clusters have a node of this name, it takes the one used last."""
    job = _last_job(window, name)
    cluster = job.cluster if job else _cluster_without_jobs(window, name)
    if cluster is None:
        raise Http404("No job that you may see and that matches the filters has run on a node of this name.")
    ranked = ranking.rank(window.in_cluster(cluster), also=[(cluster, name)])
    (node,) = listing.with_state(each for each in ranked if (each.cluster, each.name) == (cluster, name))
    fact = _fact(window, job, cluster, name)
    tags = fact.states[-1].labels if fact else {}
    return NodeDetail(
        **asdict(node),
        gpu_model=labels.gpu_model(tags) or None,
        pool=labels.pool(tags) or None,
        zone=labels.zone(tags) or None,
        capacity=capacity(tags),
        cordoned=fact.states[-1].cordoned if fact else None,
        deleted_at=moment(fact.gone_seen) if fact else None,
        conditions=_conditions(fact) if fact else [],
        cordon=commands.cordon(name, "" if job and job.imported else cluster),
        faults=records.faults(window, cluster, name),
        repairs=records.repairs(window, cluster, name),
    )


def incidents(window: Window, node: NodeDetail) -> QuerySet[Incident]:
    """The incidents that began on the node. `counts` says whether each is a strike."""
    strike = ranking.standing_strikes(window).filter(job=OuterRef("job"), incident_id=OuterRef("incident_id"))
    return window.few_incidents().filter(job__cluster=node.cluster, node=node.name).annotate(counts=Exists(strike))


def is_known(window: Window, name: str) -> bool:
    """Whether the viewer may see this node, in any period."""
    return _last_job(window, name) is not None or _cluster_without_jobs(window, name) is not None


def _cluster_without_jobs(window: Window, name: str) -> str | None:
    """The cluster of a node that ran none of the viewer's jobs, if they see that cluster whole or must avoid it."""
    if not labels.is_node_name(name):
        return None
    rows = Node.objects.filter(name=name)
    broken = {*rows.faulty().values_list("cluster", flat=True)}
    broken |= {*Suspect.objects.filter(node=name).values_list("cluster", flat=True)}
    seen_whole = window.whole_clusters & {*rows.values_list("cluster", flat=True)}
    return min(listing.clusters_of(window, broken) or seen_whole, default=None)


def _fact(window: Window, job: Job | None, cluster: str, name: str) -> NodeFact | None:
    """The latest Node of that name. Its events are left out, as they name the pods of other namespaces."""
    known = events.node_facts(job, name) if job else []
    if job is None and cluster in window.whole_clusters:
        known = [row.fact for row in Fact.objects.filter(cluster=cluster, type=Fact.Type.NODE, name=name)]
    objects = (fact for fact in known if isinstance(fact, NodeFact) and fact.states)
    return max(objects, key=lambda each: each.states[0].seen, default=None)


def _last_job(window: Window, name: str) -> Job | None:
    if labels.is_node_name(name):
        for model, newest in ((NodeUsage, "-end"), (Strike, "-at")):
            if row := window.few(model).filter(node=name).order_by(newest).first():
                job: Job = row.job
                return job
    return None


def _conditions(node: NodeFact) -> list[NodeCondition]:
    latest = {each.type: each for each in node.conditions}
    found = [
        NodeCondition(
            type=each.type, status=each.status, at=moment(each.time), reason=each.reason, message=each.message,
            healthy=_is_healthy(each), current=each is latest[each.type],
        )
        for each in node.conditions
    ]  # fmt: skip
    return sorted(found, key=lambda each: (each.current, each.at), reverse=True)[:MOST_CONDITIONS]


def _is_healthy(condition: Condition) -> bool:
    """Some conditions report trouble with True and others with False. The table of agents says which."""
    status, reason = condition.status, condition.reason or condition.message
    rows = {each: agents.row_for("condition", condition.type, each, reason) for each in ("True", "False")}
    troubled = {each for each, row in rows.items() if row and row.meaning != "nothing"}
    if len(troubled) == 1:
        return status not in troubled and status != "Unknown"
    return (status == "True") == condition.type.endswith(("Ready", "Healthy"))
