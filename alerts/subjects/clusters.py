"""Alerts when firstfault loses a cluster or gets it back. In between, jobs can fail with no alert."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from alerts import blocks, outbox, routes
from alerts.blocks import Message
from alerts.models import Alert, Kind, Outage
from alerts.notification import Notification
from diagnosis.times import duration
from history.models import storable

LOST_AFTER = timedelta(minutes=3)  # longer than a restart, a takeover or a first list
BACK_AFTER = timedelta(minutes=1)


def report(problems: Mapping[str, str]) -> None:
    """Records outages and raises their alerts. `problems` maps every watched cluster to its problem, or to ""."""
    lost = {cluster: storable(problem) for cluster, problem in problems.items() if problem}
    if lost == dict(Outage.objects.values_list("cluster", "problem")):
        return
    with transaction.atomic():
        for outage in Outage.objects.exclude(cluster__in=lost):
            if outage.delete()[0] and outage.cluster in problems:
                _alert(Kind.CLUSTER_BACK, outage.cluster, BACK_AFTER)
        for cluster, problem in lost.items():
            if Outage.objects.update_or_create(cluster=cluster, defaults={"problem": problem})[1]:
                _alert(Kind.CLUSTER_LOST, cluster, LOST_AFTER)


def _alert(kind: Kind, cluster: str, wait: timedelta) -> None:
    due_at = timezone.now() + wait
    for route in routes.current():
        if routes.wants(route, kind, cluster, None):
            outbox.add(Alert(route=route, kind=kind, subject=f"cluster/{cluster}", cluster=cluster, due_at=due_at))


class ClusterNotification(Notification):
    KINDS = (Kind.CLUSTER_LOST, Kind.CLUSTER_BACK)

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        super().__init__(alert, history, now)
        self.outage = Outage.objects.filter(cluster=alert.cluster).first()

    def why_obsolete(self) -> str:
        if self.kind == Kind.CLUSTER_LOST:
            return "" if self.outage else "The cluster came back first."
        return "There is nothing to take back." if self.outage or self.has_no_warning_to_clear() else ""

    def message(self) -> Message:
        cluster = self.alert.cluster
        if outage := self.outage:
            lasted = duration(max(0, (self.now - outage.since).total_seconds()))
            headline, gist = f"🔌 firstfault has lost cluster {cluster}", outage.problem
            effect = f"It has been so for {lasted}. Until it is mended, a job may fail with no alert."
        else:
            headline, gist = f"🟢 firstfault has cluster {cluster} back", "It is being watched again."
            effect = "Logs of pods that were deleted meanwhile may be missing."
        body = [blocks.prose(f"{gist}\n{effect}"), *blocks.page_link("See the status", "status")]
        return Message(headline, gist, body)

    def data(self) -> dict[str, Any]:
        return {"problem": self.outage.problem if self.outage else None}
