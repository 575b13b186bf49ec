"""One alert each time a node becomes faulty. Any team may get it, so it names no job and quotes no agent."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from alerts import blocks, filters, outbox, routes, rules
from alerts.blocks import Message
from alerts.models import Alert, Kind, Route
from alerts.notification import Cause, Notification, PastAlert
from diagnosis.findings import commands
from diagnosis.fleet.faulty import A_VERDICT, LAPSE, FaultyPeriod
from diagnosis.times import duration, moment
from diagnosis.tolerances import FAULT_TO_FAILURE
from diagnosis.words import gpu_name
from history.fleet.models import Fault, Node, NodeUsage, Repair
from history.models import Job

RELAPSE_WITHIN = LAPSE  # a fault this soon after a repair is reported as "faulty again"
DIGEST_FROM = 3  # this many faulty nodes at once are sent as one digest
LISTED = 10  # nodes in a digest

_SINCE_THEN = {"deleted": "The node has since been deleted.", "repaired": "It has since been repaired."}


class FaultyNode(NamedTuple):
    node: Node
    since: float
    fault: Fault
    repair: Repair | None  # a repair shortly before the fault

    def was_repaired_since(self, at: datetime) -> bool:
        return self.repair is not None and self.repair.end >= at.timestamp()


def announce(node: Node, period: FaultyPeriod, is_live: bool, **_: Any) -> None:
    """Alerts the routes that have no job filter, and those that match a job that was on the node."""
    now, began = timezone.now(), moment(period.since)
    watched_since = max(node.noticed_at, now - outbox.STALE) if is_live else now
    is_new = period.faults[0].fault.dated and began >= min(watched_since, now - outbox.RECENT)
    if settings.DEMO or not is_new:
        return
    node_usage = NodeUsage.objects.filter(node=node.name, end__gte=period.since - FAULT_TO_FAILURE).values("job")
    jobs = list(Job.objects.filter(id__in=node_usage, cluster=node.cluster, imported=False).only("namespace", "labels"))
    for route in routes.current():
        if began >= route.created_at - outbox.TIMESTAMP_TOLERANCE and _wants(route, node, jobs):
            subject, due_at = subject_of_node(node.cluster, node.name), now + rules.SETTLE
            outbox.add(Alert(route=route, kind=Kind.FAULTY_NODE, subject=subject, cluster=node.cluster, due_at=due_at))


def _wants(route: Route, node: Node, jobs: list[Job]) -> bool:
    if route.has_job_filter:
        return any(routes.wants(route, Kind.FAULTY_NODE, node.cluster, job) for job in jobs)
    return routes.wants(route, Kind.FAULTY_NODE, node.cluster, None)


def subject_of_node(cluster: str, name: str) -> str:
    return f"fault/{cluster}/{name}"


def _latest_period(alert: Alert) -> FaultyNode | None:
    """The node's most recent period of being faulty, even if that has ended."""
    node = Node.objects.filter(cluster=alert.cluster, name=alert.subject.rpartition("/")[2]).first()
    if node is None or node.faulty_since is None:
        return None
    own = {"cluster": node.cluster, "node": node.name}
    fault = Fault.objects.filter(**own, sure=True, start__gte=node.faulty_since).order_by("-until", "start").first()
    if fault is None:
        return None
    since = node.faulty_since
    repairs = Repair.objects.filter(**own, end__gte=since - RELAPSE_WITHIN)
    repair = repairs.filter(covers__lt=since).order_by("end").last()
    was_replaced = repair and repairs.filter(kind="replaced", end__range=(repair.end, since)).exists()
    return FaultyNode(node, since, fault, None if was_replaced else repair)


class FaultyNodeNotification(Notification):
    KINDS = (Kind.FAULTY_NODE,)

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        super().__init__(alert, history, now)
        self.found = _latest_period(alert)

    def why_obsolete(self) -> str:
        """A node that was deleted or repaired meanwhile is still reported, because it did break."""
        if self.found is None:
            return "Later evidence withdrew the fault."
        whys = {"cleared": "The fault was cleared first.", "marked": "The node was marked repaired first."}
        return whys.get(self.found.fault.ending, "")

    def is_over(self) -> bool:
        return self.found is None or self.found.node.faulty_until <= self.now.timestamp()

    def is_repeat(self) -> bool:
        """A fault after a repair does not count as a repeat."""
        last = next((alert for alert in self.history if alert.kind == self.kind), None)
        return last is not None and not (self.found and self.found.was_repaired_since(last.raised_at))

    def cause(self) -> Cause:
        return Cause("cluster", self.found.fault.fault.category if self.found else None)

    def digest_group(self, alike: list[Self]) -> list[Self]:
        return alike if len(alike) >= DIGEST_FROM else [self]

    def message(self) -> Message:
        assert self.found
        return _one(self.found, self.alert.route, self.now)

    @classmethod
    def digest(cls, several: list[Self]) -> Message:
        return _several([notification.found for notification in several if notification.found])

    @classmethod
    def past(cls, route: Route, since: datetime) -> Iterator[PastAlert]:
        faults = Fault.objects.filter(sure=True, start__gte=since.timestamp())
        jobs = filters.jobs_of(route, since) if route.has_job_filter else None
        for row in faults.order_by("start"):
            node_usage = NodeUsage.objects.filter(
                node=row.node, start__lte=row.start, end__gte=row.start - FAULT_TO_FAILURE
            )
            is_own = jobs is None or node_usage.filter(job__in=jobs.filter(cluster=row.cluster)).exists()
            if is_own and row.fault.dated and filters.matches_scope(route, row.cluster, None):
                path = reverse("fleet-node", args=[row.node], query={"cluster": row.cluster})
                subject, cause = subject_of_node(row.cluster, row.node), Cause("cluster", row.fault.category)
                yield PastAlert(moment(row.start), Kind.FAULTY_NODE, subject, row.node, path, cause)

    def data(self) -> dict[str, Any]:
        assert self.found
        node, fault = self.found.node, self.found.fault.fault
        about = {"category": fault.category, "fault": fault.summary, "gpu": fault.gpu}
        return {"node": {"name": node.name, "faulty_since": moment(self.found.since), **about}}


def _one(found: FaultyNode, route: Route, now: datetime) -> Message:
    node, repair, gist = found.node, found.repair, _fault(found)
    lines = [gist, f"That was {duration(max(0, now.timestamp() - found.since))} ago."]
    if repair:
        marked = "it was marked repaired" if route.has_job_filter else f"{repair.by} marked it repaired"
        how = marked if repair.kind == "marked" else f"{repair.by} repaired it"
        lines.append(f"It failed {duration(max(0, found.since - repair.end))} after {how}.")
    if over := _SINCE_THEN.get(found.fault.ending):
        lines.append(over)
    elif node.in_repair:
        lines.append("A health agent has taken it out of service.")
    body = [blocks.aside(_place(node)), blocks.prose(" ".join(lines))]
    if not (over or node.in_repair):
        body.append(blocks.fix(commands.cordon(node.name, node.cluster)))
    body += blocks.page_link("See its faults", "fleet-node", node.name, cluster=node.cluster)
    return Message(f"🔧 Node {node.name} is faulty{' again' if repair else ''}", gist, body)


def _several(found: list[FaultyNode]) -> Message:
    places = Counter(_place(each.node) for each in found)
    body = [blocks.prose("\n".join(f"{nodes} in {place}" for place, nodes in places.most_common(5)))]
    for each in found[:LISTED]:
        again = ", again after a repair" if each.repair else ""
        body += [blocks.link(_url(each.node), each.node.name + again), blocks.aside(_fault(each))]
    if rest := len(found[LISTED:]):
        body.append(blocks.prose(f"And {rest} more."))
    body += blocks.page_link("See the map", "fleet-map")
    return Message(f"🔧 {len(found)} nodes are faulty", ", ".join(each.node.name for each in found[:LISTED]), body)


def _fault(found: FaultyNode) -> str:
    fault = found.fault.fault
    who = fault.source[:1].upper() + fault.source[1:] if " " in fault.source else fault.source
    on_gpu = f" on {gpu_name(fault.gpu)}" if fault.gpu else ""
    return f"{who} {'shows' if fault.source == A_VERDICT else 'reported'} {fault.summary}{on_gpu}."


def _place(node: Node) -> str:
    return " · ".join(filter(None, (node.cluster, node.pool, node.zone)))


def _url(node: Node) -> str:
    return blocks.page_url("fleet-node", node.name, cluster=node.cluster)
