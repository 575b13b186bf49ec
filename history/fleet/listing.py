"""The nodes that a viewer may see: those that their jobs ran on, and the broken ones in their clusters."""

from collections.abc import Iterable
from math import inf

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from diagnosis.times import moment
from history import bulk
from history.fleet.models import Node, Suspect
from history.fleet.ranking import RankedNode, rank
from history.fleet.window import Window

ORDERS = ("standing", "recent_faults")


def nodes(window: Window, *, avoid: bool | None = None, order: str = "standing") -> list[RankedNode]:
    """Ordered by standing, faulty nodes come first, then suspects. `avoid` keeps only the nodes with that value."""
    broken = set(Node.objects.faulty().values_list("cluster", "name"))
    if avoid:
        broken |= set(Suspect.objects.values_list("cluster", "node"))
    clusters = clusters_of(window, {cluster for cluster, _ in broken})
    described = with_state(rank(window, also=(key for key in broken if key[0] in clusters)))
    wanted = (each for each in described if avoid is None or each.avoid == avoid)
    if order == "recent_faults":
        return sorted(wanted, key=lambda each: -each.recent_faults)
    return sorted(wanted, key=lambda each: -each.faulty_since.timestamp() if each.faulty_since else inf)


def clusters_of(window: Window, among: Iterable[str]) -> set[str]:
    """The clusters in `among` whose broken nodes the viewer may see, in order to keep jobs off them."""
    watched = window.jobs.filter(imported=False)
    return {each for each in among if each in window.whole_clusters or watched.filter(cluster=each).exists()}


def with_state(ranked: Iterable[RankedNode]) -> list[RankedNode]:
    """Fills in the fields that say how each node is now."""
    ranked, now = list(ranked), timezone.now().timestamp()
    rows = Node.objects.filter(cluster__in={each.cluster for each in ranked})
    if len(ranked) == 1:
        rows = rows.filter(name=ranked[0].name)
    known = {(cluster, name): rest for cluster, name, *rest in bulk.values(rows, "cluster", "name", "hostname", "gone")}
    faulty = rows.filter(faulty_until__gt=now).values_list("cluster", "name", "faulty_since", "fault")
    faults = {(cluster, name): (since, fault) for cluster, name, since, fault in faulty}
    for node in ranked:
        hostname, gone = known.get((node.cluster, node.name), ("", None))
        node.hostname, node.avoid = hostname or None, bool(node.flagged_since) and gone is None
        if (node.cluster, node.name) in faults:
            since, node.fault = faults[node.cluster, node.name]
            node.faulty, node.faulty_since, node.avoid = True, moment(since), True
    return ranked


def to_avoid(cluster: str) -> dict[str, str]:
    """Maps each node to avoid to its hostname label, or to "" if that is unknown. The newly faulty come first."""
    own: QuerySet[Node] = Node.objects.filter(cluster=cluster, name=OuterRef("node"))
    flagged = Suspect.objects.filter(~Exists(own.exclude(gone=None)), cluster=cluster).annotate(
        hostname=own.values("hostname")
    )
    faulty = Node.objects.faulty().filter(cluster=cluster).order_by("-faulty_since", "name")
    rows = (*faulty.values_list("name", "hostname"), *flagged.order_by("node").values_list("node", "hostname"))
    return {name: hostname or "" for name, hostname in rows}
