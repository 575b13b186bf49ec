"""One alert when a node becomes suspect."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Max
from django.urls import reverse
from django.utils import timezone

from alerts import blocks, filters, outbox, routes
from alerts.blocks import Message
from alerts.models import Alert, Kind, Route
from alerts.notification import Cause, Notification, PastAlert
from diagnosis.findings import commands
from diagnosis.times import moment
from history import staleness
from history.fleet import changes, suspects
from history.fleet.models import Strike, Suspect
from history.fleet.window import USUAL
from history.models import Job


def review() -> int:
    changes.mark_unread()
    suspects.review(_announce)
    return 0


def _announce(suspect: Suspect) -> None:
    """Alerts the routes of the jobs that failed on the node. Imported jobs are ignored, and so are newer routes."""
    since = (timezone.now() - USUAL).timestamp()
    strikes = Strike.objects.filter(node=suspect.node, job__cluster=suspect.cluster, job__imported=False, at__gte=since)
    latest = strikes.aggregate(at=Max("at"))["at"]
    if latest is None or settings.DEMO or _may_be_from_an_upgrade(suspect, moment(latest)):
        return
    jobs = list(Job.objects.filter(id__in=strikes.values("job")).only("namespace", "labels"))
    for route in routes.current():
        is_new = latest >= (route.created_at - outbox.TIMESTAMP_TOLERANCE).timestamp()
        if is_new and any(routes.wants(route, Kind.SUSPECT_NODE, suspect.cluster, job) for job in jobs):
            subject = f"node/{suspect.cluster}/{suspect.node}"
            outbox.add(Alert(route=route, kind=Kind.SUSPECT_NODE, subject=subject, cluster=suspect.cluster))


def _may_be_from_an_upgrade(suspect: Suspect, latest_strike: datetime) -> bool:
    """Verdicts redone after an upgrade add and remove old strikes, which can make a node suspect with no new event."""
    is_fresh = latest_strike >= timezone.now() - staleness.LATE_EVIDENCE
    return not is_fresh and Job.objects.filter(cluster=suspect.cluster, redone_at__gt=latest_strike).exists()


class SuspectNodeNotification(Notification):
    KINDS = (Kind.SUSPECT_NODE,)

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        super().__init__(alert, history, now)
        self.node = alert.subject.rpartition("/")[2]
        self.suspect = Suspect.objects.filter(cluster=alert.cluster, node=self.node).first()

    def why_obsolete(self) -> str:
        return "" if self.suspect else "The node was cleared first."

    def cause(self) -> Cause:
        return Cause("cluster")

    def message(self) -> Message:
        assert self.suspect
        cluster = self.alert.cluster
        gist = (
            f"In 30 days, {self.suspect.strikes} jobs failed first on it through no fault of their own. "
            f"For the hours that it ran, {self.suspect.expected:.1f} would be usual."
        )
        if self.alert.route.has_job_filter:  # the figures count other teams' jobs
            gist = "In 30 days, far more jobs than usual failed first on it through no fault of their own."
        is_watched = Job.objects.filter(cluster=cluster, imported=False).exists()
        cordon = commands.cordon(self.node, cluster if is_watched else "")
        body = [blocks.aside(cluster), blocks.prose(gist), blocks.fix(cordon)]
        body += blocks.page_link("See its incidents", "fleet-node", self.node, cluster=cluster)
        return Message(f"🔧 Node {self.node} is suspect", gist, body)

    @classmethod
    def past(cls, route: Route, since: datetime) -> Iterator[PastAlert]:
        """Only nodes that are still suspect, as former suspects are not stored."""
        strikes = Strike.objects.filter(job__in=filters.jobs_of(route, since - USUAL))
        for each in Suspect.objects.filter(since__gte=since):
            if strikes.filter(node=each.node, job__cluster=each.cluster).exists():
                path = reverse("fleet-node", args=[each.node], query={"cluster": each.cluster})
                subject = f"node/{each.cluster}/{each.node}"
                yield PastAlert(each.since, Kind.SUSPECT_NODE, subject, each.node, path, Cause("cluster"))

    def data(self) -> dict[str, Any]:
        assert self.suspect
        strikes = None if self.alert.route.has_job_filter else self.suspect.strikes
        return {"node": {"name": self.node, "strikes": strikes}}
