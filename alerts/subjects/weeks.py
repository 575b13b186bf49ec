"""The weekly summary: goodput, the top causes and the bad nodes, of the jobs that a route matches."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, Q, Sum
from django.utils import timezone
from msgspec import Struct

from alerts import blocks, filters, outbox, routes
from alerts.blocks import Message
from alerts.models import Alert, Kind, Route
from alerts.notification import Notification
from diagnosis.categories import BLAMES, CATEGORIES, Category
from diagnosis.goodput.figures import PARTS
from diagnosis.words import count
from history.fleet.models import Fault, Loss, NodeUsage, Suspect, TimeUse
from history.fleet.ranking import own_strikes
from history.fleet.window import Window

WEEK = timedelta(days=7)
SENT_AFTER = timedelta(hours=8)  # after the start of Monday, in UTC
LISTED = 5  # causes, and nodes


class TopCause(Struct, kw_only=True):
    category: Category
    incidents: int
    jobs: int
    gpu_hours_lost: float


class BadNode(Struct, kw_only=True):
    cluster: str
    name: str
    fault: str | None = None
    suspect: bool = False
    incidents: int = 0  # the incidents that count against the node


class Summary(Struct, kw_only=True):
    since: datetime
    until: datetime
    jobs: int
    failed: int
    gpu_hours: float
    goodput: float | None  # the productive share of the time that can be accounted for
    coverage: float | None  # that time's share of `gpu_hours`
    causes: list[TopCause]
    nodes: list[BadNode]


def announce() -> int:
    """Queues last week's summary on Mondays. Safe in several processes at once."""
    now = timezone.now()
    today = (now - SENT_AFTER).astimezone(UTC).date()
    if settings.DEMO or today.weekday() != 0:  # only on Mondays, so it is at most a day late, like any alert
        return 0
    subject, due_at = f"week/{today - WEEK}", datetime.combine(today, time(), UTC) + SENT_AFTER
    for route in routes.current():
        if route.weekly_summary and not route.paused_at and route.created_at <= due_at:
            with transaction.atomic():
                is_there = Route.objects.select_for_update(no_key=True).filter(id=route.id).first()
                if is_there and not route.alerts.filter(subject=subject).exists():
                    outbox.add(Alert(route=route, kind=Kind.WEEKLY_SUMMARY, subject=subject))
    return 0


def summarise(route: Route, since: datetime, until: datetime) -> Summary:
    window = Window(filters.jobs_of(route, since).filter(created_at__lt=until), since, until)
    hours = F("gpus") * window.hours()
    sums = {kind: Sum(hours, filter=Q(kind=kind), default=0.0) for kind in ("held", *PARTS)}
    used = window.stretches(TimeUse).aggregate(**sums)
    known = sum(used[part] for part in PARTS)
    held = max(used["held"], known)
    return Summary(
        since=since, until=until, jobs=window.jobs.count(),
        failed=window.jobs.filter(state="failed", ended_at__lt=until).count(), gpu_hours=round(held, 3),
        goodput=round(used["productive"] / known, 4) if known else None,
        coverage=round(known / held, 4) if held else None, causes=_causes(window), nodes=_nodes(route, window),
    )  # fmt: skip


def _causes(window: Window) -> list[TopCause]:
    losses = window.stretches(Loss).exclude(kind="failed_attempt")  # that time may not have been lost
    lost = dict(losses.values_list("cause").annotate(hours=Sum(F("gpus") * window.hours())))
    rows = window.incidents().values_list("category").annotate(Count("id"), Count("job", distinct=True))
    causes = [
        TopCause(category=category, incidents=incidents, jobs=jobs, gpu_hours_lost=round(lost.get(category, 0), 3))
        for category, incidents, jobs in rows
    ]
    return sorted(causes, key=lambda each: (-each.jobs, -each.gpu_hours_lost, each.category))[:LISTED]


def _nodes(route: Route, window: Window) -> list[BadNode]:
    """The bad nodes. A route with a job filter gets only the nodes that its jobs ran on."""
    found: dict[tuple[str, str], BadNode] = {}

    def node(cluster: str, name: str) -> BadNode:
        return found.setdefault((cluster, name), BadNode(cluster=cluster, name=name))

    faults = Fault.objects.filter(sure=True, start__lt=window.until.timestamp(), until__gt=window.since.timestamp())
    for fault in faults.order_by("start"):
        node(fault.cluster, fault.node).fault = fault.fault.summary
    for cluster, name in Suspect.objects.values_list("cluster", "node"):
        node(cluster, name).suspect = True
    for cluster, name, strikes in own_strikes(window).values_list("job__cluster", "node").annotate(Count("id")):
        node(cluster, name).incidents = strikes
    bad = {key: each for key, each in found.items() if each.fault or each.suspect or each.incidents > 1}
    if route.has_job_filter:
        node_usage = window.stretches(NodeUsage).filter(node__in={name for _, name in bad})
        own = set(node_usage.values_list("job__cluster", "node"))
    else:
        own = {key for key in bad if filters.matches_scope(route, key[0], None)}
    nodes = [each for key, each in bad.items() if key in own]
    return sorted(nodes, key=lambda each: (not each.fault, not each.suspect, -each.incidents, each.name))


class WeekNotification(Notification):
    KINDS = (Kind.WEEKLY_SUMMARY,)

    @cached_property
    def summary(self) -> Summary:
        since = datetime.fromisoformat(self.alert.subject.removeprefix("week/")).replace(tzinfo=UTC)
        return summarise(self.alert.route, since, since + WEEK)

    def message(self) -> Message:
        return message(self.alert.route, self.summary)

    def data(self) -> dict[str, Any]:
        return {"summary": self.summary}


def message(route: Route, summary: Summary) -> Message:
    first, last = summary.since, summary.until - timedelta(seconds=1)
    labels = [f"{key}={value}" for key, value in route.labels.items()]
    scope = " · ".join(", ".join(each) for each in (route.clusters, route.namespaces, labels) if each) or "All jobs"
    gist = " ".join(_totals(summary))
    body = [blocks.aside(scope), blocks.prose(gist)]
    if summary.causes:
        body.append(blocks.prose("\n".join(["Top causes:", *map(_cause_line, summary.causes)])))
    if summary.nodes:
        rest = [f"And {len(summary.nodes) - LISTED:,} more."] if summary.nodes[LISTED:] else []
        body.append(blocks.prose("\n".join(["Bad nodes:", *map(_node_line, summary.nodes[:LISTED]), *rest])))
    body += blocks.page_link("See the fleet’s goodput", "fleet-goodput")
    return Message(f"📊 The week of {first.day} {first:%B} to {last.day} {last:%B}", gist, body)


def _totals(summary: Summary) -> Iterator[str]:
    if not summary.jobs:
        yield "No job ran."
        return
    yield f"{count(summary.jobs, 'job')} held {summary.gpu_hours:,.1f} GPU hours, and {summary.failed:,} failed."
    if summary.goodput is None:
        yield "Goodput is not known."
    else:
        yield f"Goodput was {summary.goodput:.0%}, of the {summary.coverage:.0%} of those hours that logs account for."


def _cause_line(cause: TopCause) -> str:
    meaning = CATEGORIES[cause.category]
    lost = f", {cause.gpu_hours_lost:,.1f} GPU hours lost" if cause.gpu_hours_lost >= 0.05 else ""
    hit = f"{count(cause.incidents, 'incident')} in {count(cause.jobs, 'job')}"
    return f"• {meaning.title} ({BLAMES[meaning.blame]}): {hit}{lost}"


def _node_line(node: BadNode) -> str:
    facts = [node.fault, node.suspect and "suspect", node.incidents and count(node.incidents, "incident")]
    return f"• {node.name} in {node.cluster}: {', '.join(str(each) for each in facts if each)}"
