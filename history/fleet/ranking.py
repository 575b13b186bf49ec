"""Ranks the nodes on which a window's jobs ran."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.fleet import recency, strikes, suspicion
from diagnosis.times import moment
from history.fleet import rollups
from history.fleet.models import Fault, NodeUsage, Repair, Strike, Suspect
from history.fleet.window import Window, id_list
from history.outbreaks.models import Failure

Key = tuple[str, str]  # a cluster and a node's name


class RankedNode(Struct, kw_only=True):
    """A node, judged by the jobs asked about, since it was last marked repaired or replaced.

    The fields from `flagged_since` to `avoid` say how it is now, by all namespaces. It is `faulty` from one sure fault,
    which `fault` names, until that is cleared or repaired. `avoid` is true if it is faulty or flagged, and still there.
    `hostname` is its label kubernetes.io/hostname, where the Node object was seen.
    `recent_faults` counts its sure faults and its strikes, each halved for every three days before the period's end.
    `last_fault_at` is when the latest of those began.
    """

    cluster: str
    name: str
    standing: suspicion.Standing
    strikes: int = 0
    expected_strikes: float = 0
    chance: float = 1
    hours: float = 0
    incidents: int = 0
    causes: dict[str, int] = {}
    last_strike_at: datetime | None = None
    flagged_since: datetime | None = None
    faulty: bool = False
    faulty_since: datetime | None = None
    fault: str | None = None
    avoid: bool = False
    hostname: str | None = None
    recent_faults: float = 0
    last_fault_at: datetime | None = None


@dataclass
class _NodeStrikes:
    # the time of the first strike of each run, or of each job with no run
    firsts: dict[str | int, float] = field(default_factory=dict)
    causes: Counter[Category] = field(default_factory=Counter)
    last: float | None = None


def rank(window: Window, also: Iterable[Key] = ()) -> list[RankedNode]:
    """Ranks suspects first, and then by recent faults.

    A node that ran no job is included if it is in `also`, or has a fault in a cluster that is seen whole.
    """
    node_strikes, faults = _strikes_by_node(window), _faults(window)
    judged = _judge(window, node_strikes)
    for cluster, name in {*also, *(key for key in faults if key[0] in window.whole_clusters)} - judged.keys():
        judged[cluster, name] = RankedNode(cluster=cluster, name=name, standing="ordinary")
    flagged = {(each.cluster, each.node): each.since for each in Suspect.objects.all()}
    for key, node in judged.items():
        node.flagged_since = flagged.get(key)
        if key in faults or key in node_strikes:
            onsets = recency.onsets(
                faults.get(key, []), node_strikes[key].firsts.values() if key in node_strikes else ()
            )
            node.recent_faults = float(f"{recency.recent_faults(onsets, window.until.timestamp()):.4g}")
            node.last_fault_at = moment(onsets[-1])
    return sorted(judged.values(), key=urgency)


def _judge(window: Window, node_strikes: dict[Key, _NodeStrikes]) -> dict[Key, RankedNode]:
    clusters = rollups.node_hours(window)
    for cluster, node in node_strikes:
        clusters[cluster].setdefault(node, 0.0)
    for cluster, node, hours in _hours_before_renewal(window):
        clusters[cluster][node] = max(0, clusters[cluster].get(node, 0) - hours)
    judged: dict[Key, RankedNode] = {}
    clean = _NodeStrikes()
    for cluster, nodes in clusters.items():
        own = {node: node_strikes.get((cluster, node), clean) for node in nodes}
        records = {
            node: suspicion.NodeRecord(strikes.separate(own[node].firsts.values()), nodes[node]) for node in nodes
        }
        judged |= {
            (cluster, node): RankedNode(
                cluster=cluster, name=node, standing=score.standing, strikes=records[node].strikes,
                expected_strikes=round(score.expected, 3), chance=score.chance, hours=round(nodes[node], 3),
                incidents=own[node].causes.total(), causes=dict(own[node].causes.most_common()),
                last_strike_at=moment(own[node].last),
            )
            for node, score in suspicion.judge(records).items()
        }  # fmt: skip
    return judged


def urgency(node: RankedNode) -> tuple[bool, bool, float, float, float, str, str]:
    unsuspected, unflagged = node.standing != "suspect", node.flagged_since is None
    return unsuspected, unflagged, -node.recent_faults, node.chance, -node.hours, node.name, node.cluster


def _faults(window: Window) -> dict[Key, list[recency.Span]]:
    """The sure faults that began in the period, except those from before the node was marked repaired or replaced."""
    renewed = _renewals(window).filter(cluster=OuterRef("cluster"), node=OuterRef("node"))
    # Use `covers` where it is set: a fault just after a repair can have a timestamp just before it.
    ended = renewed.filter(Q(covers__gte=OuterRef("start")) | Q(covers=None, end__gt=OuterRef("start")))
    period = window.since.timestamp(), window.until.timestamp()
    rows = Fault.objects.filter(~Exists(ended), sure=True, start__range=period)
    found = defaultdict(list)
    for cluster, node, start, end, until in rows.values_list("cluster", "node", "start", "end", "until"):
        found[cluster, node].append((start, min(end, until)))
    return found


def standing_strikes(window: Window) -> QuerySet[Strike]:
    """The period's strikes, except those from before the node was marked repaired or replaced."""
    renewed = _renewals(window).filter(cluster=OuterRef("job__cluster"), node=OuterRef("node"), end__gte=OuterRef("at"))
    return own_strikes(window).filter(~Exists(renewed))


def own_strikes(window: Window) -> QuerySet[Strike]:
    """The period's strikes, except those of a storage outage. No node is to blame if a volume fails on several."""
    failure = Failure.objects.filter(job=OuterRef("job"), incident_id=OuterRef("incident_id"))
    period = window.since.timestamp(), window.until.timestamp()
    of_volumes = Strike.objects.filter(category="volume", at__range=period)
    outbreaks: dict[str | None, dict[int, str]] = defaultdict(dict)
    for outbreak, id, node in of_volumes.annotate(of=failure.values("outbreak")).values_list("of", "id", "node"):
        outbreaks[outbreak][id] = node
    excused = [id for key, nodes in outbreaks.items() if key and len(set(nodes.values())) > 1 for id in nodes]
    strikes: QuerySet[Strike] = window.moments(Strike).exclude(id__in=id_list(excused))
    return strikes


def _renewals(window: Window) -> QuerySet[Repair]:
    return Repair.objects.filter(
        kind__in=Repair.AFRESH, end__range=(window.since.timestamp(), window.until.timestamp())
    )


def _hours_before_renewal(window: Window) -> Iterator[tuple[str, str, float]]:
    latest = _renewals(window).values_list("cluster", "node").annotate(Max("end"))
    if not (renewed := {(cluster, node): at for cluster, node, at in latest}):
        return
    since = window.since.timestamp()
    node_usage = window.few(NodeUsage).filter(node__in=_renewals(window).values("node"), end__gte=since)
    renewed_later = _renewals(window).filter(node=OuterRef("node"), end__gt=OuterRef("start"))
    for cluster, node, start, end in node_usage.filter(Exists(renewed_later)).values_list(
        "job__cluster", "node", "start", "end"
    ):
        if (before := min(end, renewed.get((cluster, node), since)) - max(start, since)) > 0:
            yield cluster, node, before / 3600


def _strikes_by_node(window: Window) -> dict[Key, _NodeStrikes]:
    rows = standing_strikes(window).values_list("job__cluster", "node", "job__run_id", "job", "category")
    found: dict[Key, _NodeStrikes] = defaultdict(_NodeStrikes)
    for cluster, node, run, job, category, count, first, last in rows.annotate(Count("id"), Min("at"), Max("at")):
        own = found[cluster, node]
        own.firsts[run or job] = min(first, own.firsts.get(run or job, first))
        own.causes[category] += count
        own.last = max(last, own.last or last)
    return found
