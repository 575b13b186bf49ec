"""One alert for an outbreak, in place of its jobs' alerts, and one when it is over.

A route's view of an outbreak is built only from the jobs that the route matches.
"""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef, QuerySet, Sum, TextField, Value
from django.db.models.functions import Concat
from django.urls import reverse
from django.utils import timezone
from msgspec.structs import asdict

from alerts import blocks, filters, outbox, routes, rules
from alerts.blocks import Message
from alerts.models import Alert, Kind, Route, subject_of
from alerts.notification import Cause, Notification, PastAlert
from diagnosis.categories import BLAMES, CATEGORIES, Blame
from diagnosis.times import duration
from diagnosis.tolerances import OUTBREAK_QUIET
from diagnosis.verdict import Incident
from diagnosis.words import count, listed
from history.models import Job
from history.outbreaks import reading
from history.outbreaks.models import Failure, Outbreak

logger = logging.getLogger(__name__)

REPLACED = (Kind.FAILED, Kind.INCIDENT, Kind.BACKOFF, Kind.LOOP, Kind.STUCK)  # the kinds that an outbreak replaces
# Stored as an alert's note and searched for later, so keep the wording.
REPLACED_BY_OUTBREAK = "It is part of an outbreak, whose alert stands for it."
REQUEUE_WITHIN = timedelta(hours=1)  # a job that leaves its outbreak within this time gets its own alert after all
MOST_REQUEUED = 1000  # in one review
MOST_NAMED, MOST_IN_BODY = 5, 200  # jobs in a message, and in a webhook's body

_PREFIX = "outbreak/"
_PENDING_OR_DELIVERED = (Alert.Status.PENDING, *outbox.DELIVERED)


def announce(outbreak: Outbreak, **_: Any) -> None:
    if outbreak.imported or settings.DEMO or outbreak.end < timezone.now().timestamp() - OUTBREAK_QUIET:
        return
    try:
        with transaction.atomic():
            for route in routes.current():
                _announce(outbreak, route)
    except (OperationalError, InterfaceError):
        raise  # temporary: the outbreak and its alerts are saved together on the next try
    except Exception:  # the jobs' own alerts are still sent
        logger.exception("Cannot write the alerts of the outbreak %s", outbreak.id)


def _announce(outbreak: Outbreak, route: Route) -> None:
    if not routes.wants(route, Kind.OUTBREAK, outbreak.cluster, None) or _is_open(route, outbreak):
        return
    jobs = _jobs(route, outbreak)
    seen = reading.seen(outbreak, jobs)
    if (
        seen is None
        or seen.description.ended_at
        or seen.description.last_at < route.created_at - outbox.TIMESTAMP_TOLERANCE
    ):
        return
    if not filters.rejecting_filter(route, _cause(route, seen, jobs)):
        about = {"subject": _PREFIX + outbreak.id, "cluster": outbreak.cluster}
        outbox.add(Alert(route=route, kind=Kind.OUTBREAK, due_at=timezone.now() + rules.SETTLE, **about))


def why_replaced(alert: Alert, incident: Incident | None) -> str:
    """Why an outbreak's alert replaces this job's alert, or "". If it does, the incident is noted on the alert."""
    if alert.kind not in REPLACED or not (incident and alert.job_id):
        return ""
    outbreak = reading.of_incident(alert.job_id, incident.id)
    if outbreak is None or not _is_open(alert.route, outbreak):
        return ""
    alert.incident_id, alert.incident_number = incident.id, incident.number
    return REPLACED_BY_OUTBREAK


def may_soon_replace(alert: Alert, incident: Incident | None) -> bool:
    if alert.kind not in REPLACED or not (incident and alert.job_id):
        return False
    return reading.awaits_grouping(alert.job_id, incident.id)


def review() -> int:
    """Ends the outbreaks that have gone quiet, and requeues the job alerts that are no longer replaced."""
    active = {route.id: route for route in routes.current() if not route.paused_at}
    _end_quiet_outbreaks(active)
    _requeue_replaced(Alert.objects.filter(route__in=active))
    return 0


def _end_quiet_outbreaks(active: dict[int, Route]) -> None:
    raised = Alert.objects.filter(route__in=active, kind__in=OutbreakNotification.KINDS).exclude(
        status=Alert.Status.DROPPED
    )
    for last in {(alert.route_id, alert.subject): alert for alert in raised.order_by("id")}.values():
        last.route = active[last.route_id]
        was_delivered = last.kind == Kind.OUTBREAK and last.status in outbox.DELIVERED
        if was_delivered and not OutbreakNotification(last, [], timezone.now()).is_ongoing:
            outbox.add(Alert(route=last.route, kind=Kind.OUTBREAK_OVER, subject=last.subject, cluster=last.cluster))


def _requeue_replaced(alerts: QuerySet[Alert]) -> None:
    """Requeues replaced job alerts if the job has left the outbreak, or the outbreak's alert was never delivered."""
    now = timezone.now()
    replaced = alerts.filter(
        status=Alert.Status.DROPPED, note=REPLACED_BY_OUTBREAK, closed_at__gte=now - REQUEUE_WITHIN
    )
    announced = Alert.objects.filter(
        route=OuterRef(OuterRef("route")),
        subject=Concat(Value(_PREFIX), OuterRef("outbreak"), output_field=TextField()),
        kind=Kind.OUTBREAK,
        status__in=_PENDING_OR_DELIVERED,
    )
    is_covered = Exists(
        Failure.objects.filter(Exists(announced), job=OuterRef("job"), incident_id=OuterRef("incident_id"))
    )
    if ids := list(replaced.exclude(is_covered).values_list("id", flat=True)[:MOST_REQUEUED]):
        again = {"status": Alert.Status.PENDING, "closed_at": None, "note": "", "due_at": now + rules.SETTLE}
        replaced.filter(id__in=ids).update(**again)


def _is_open(route: Route, outbreak: Outbreak) -> bool:
    alerts = Alert.objects.filter(route=route, subject=_PREFIX + outbreak.id, status__in=_PENDING_OR_DELIVERED)
    return alerts.order_by("id").values_list("kind", flat=True).last() == Kind.OUTBREAK


def _jobs(route: Route, outbreak: Outbreak) -> QuerySet[Job]:
    """The outbreak's jobs that the route matches."""
    jobs = Job.objects.diagnosed().filter(id__in=outbreak.failures.values("job"))
    if not (route.namespaces or route.labels):
        return jobs
    matched = (
        job.id for job in jobs.only("namespace", "labels") if filters.matches_scope(route, outbreak.cluster, job)
    )
    return Job.objects.filter(id__in=list(matched))


def _cause(route: Route, seen: reading.Seen, jobs: QuerySet[Job]) -> Cause:
    """If the blame is open, the fault may be the cluster's or the jobs', so routes for either are alerted."""
    about, gpus = seen.description, jobs.aggregate(gpus=Sum("gpus"))["gpus"] or 0
    if about.blame != "open":
        return Cause(about.blame, about.category, None, gpus)
    suspects: tuple[Blame, ...] = ("open", "cluster", CATEGORIES[about.category].blame)
    return Cause(next((each for each in suspects if each in route.blame), "open"), about.category, "medium", gpus)


class OutbreakNotification(Notification):
    KINDS = (Kind.OUTBREAK, Kind.OUTBREAK_OVER)

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        super().__init__(alert, history, now)
        self.id = alert.subject.removeprefix(_PREFIX)
        outbreak = Outbreak.objects.filter(id=self.id).first()
        self.jobs = _jobs(alert.route, outbreak) if outbreak else Job.objects.none()
        self.seen = reading.seen(outbreak, self.jobs) if outbreak else None
        self.is_ongoing = self.seen is not None and self.seen.description.ended_at is None

    def why_obsolete(self) -> str:
        if self.kind == Kind.OUTBREAK:
            return "" if self.seen else "Later evidence withdrew the outbreak, or merged it with another."
        return "There is nothing to take back." if self.is_ongoing or self.has_no_warning_to_clear() else ""

    def is_over(self) -> bool:
        """The `outbreak_over` alert resolves the page."""
        return False

    def is_repeat(self) -> bool:
        """An outbreak that returns replaces more jobs' alerts, so it must not be held back as a repeat."""
        return False

    def cause(self) -> Cause | None:
        return _cause(self.alert.route, self.seen, self.jobs) if self.seen else None

    def message(self) -> Message:
        if self.seen is None:
            text = "Later evidence withdrew it, or merged it with another. Its jobs are told of afresh where needed."
            earlier_headline = next((each.headline for each in self.history if each.kind == Kind.OUTBREAK), "")
            return Message(
                "✅ An outbreak is withdrawn", earlier_headline, [blocks.aside(earlier_headline), blocks.prose(text)]
            )
        about, link = self.seen.description, blocks.page_link("See the outbreak", "outbreak", self.id)
        jobs = list(self.jobs.order_by("namespace", "name").values_list("namespace", "name", "owner", "state"))
        lasted = duration((about.last_at - about.began_at).total_seconds())
        place = blocks.aside(f"{self.alert.cluster} · {CATEGORIES[about.category].title} · {BLAMES[about.blame]}")
        if self.kind == Kind.OUTBREAK_OVER:
            states = Counter(state for *_, state in jobs).most_common()
            gist = f"No job has failed this way for {duration(OUTBREAK_QUIET)}. It lasted {lasted}."
            job_states = "Its jobs now: " + ", ".join(f"{number:,} {state}" for state, number in states) + "."
            return Message(
                f"✅ Outbreak over: {about.summary}", gist, [place, blocks.prose(f"{gist} {job_states}"), *link]
            )
        teams = count(len({namespace for namespace, *_ in jobs}), "namespace")
        gist = f"In {teams}, within {lasted}. {about.advice}"
        names = listed([f"{namespace}/{name}" for namespace, name, *_ in jobs], MOST_NAMED)
        affected = f"It has struck {names}. Its jobs get no alerts of their own, and one more follows when it is over."
        body = [place, blocks.code(about.message), blocks.prose(gist), blocks.prose(affected), *link]
        owners = tuple(dict.fromkeys(owner for _, _, owner, _ in jobs if owner))
        return Message(f"🚨 Outbreak: {about.summary}", gist, body, owners)

    def data(self) -> dict[str, Any]:
        if self.seen is None:
            return {"outbreak": {"id": self.id}, "job_uids": []}
        identity = {"id": self.id, "url": blocks.page_url("outbreak", self.id) or None, "cluster": self.alert.cluster}
        uids = dict.fromkeys(each.job for each in sorted(self.seen.failures, key=lambda each: each.at))
        return {"outbreak": identity | asdict(self.seen.description), "job_uids": list(uids)[:MOST_IN_BODY]}

    @classmethod
    def past(cls, route: Route, since: datetime) -> Iterator[PastAlert]:
        for outbreak in Outbreak.objects.filter(imported=False, end__gte=since.timestamp()):
            jobs = _jobs(route, outbreak)
            if filters.matches_scope(route, outbreak.cluster, None) and (seen := reading.seen(outbreak, jobs)):
                about, path = seen.description, reverse("outbreak", args=[outbreak.id])
                subject, cause = _PREFIX + outbreak.id, _cause(route, seen, jobs)
                affected = frozenset(map(subject_of, jobs.only("run_id")))
                yield PastAlert(about.began_at, Kind.OUTBREAK, subject, about.summary, path, cause, affected)
