"""A job's alerts, judged by its newest verdict. `alerts.outbox.on_verdict` raises them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self

from django.urls import reverse

from alerts import corrections, filters, hooks, rules
from alerts.blocks import Message
from alerts.models import FOLLOW_UPS, Alert, Kind, Route, subject_of
from alerts.notification import Cause, Notification, PastAlert
from alerts.subjects import job_messages, node_pages, outbreaks
from diagnosis.verdict import FINISHED, Incident
from history import models
from history.models import Job, storable

EVIDENCE_WAIT = timedelta(minutes=1)  # the longest wait for evidence when the cause is doubtful
DIGEST_ON_ONE_NODE = 3  # this many jobs failing on one node are sent as one digest
DIGEST_FROM = 8  # so are this many jobs, whatever their causes

# The blame for findings that have no incident. For the kinds not listed here, it is "open".
_CAUSES_OF_FINDINGS = {Kind.LOSS_DIVERGED: Cause("job", "numerical"), Kind.NOT_RESUMED: Cause("job")}


class JobNotification(Notification):
    KINDS = (Kind.FAILED, Kind.INCIDENT, Kind.CORRECTION, Kind.RECOVERED, *rules.FINDING_KINDS)

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        super().__init__(alert, history, now)
        assert alert.job
        self.job, self.verdict = alert.job, alert.job.saved.verdict
        earlier = next((each for each in history if each.job_id == self.job.id and each.culprit), None)
        earlier_incident = corrections.incident_or_latest(earlier, self.verdict) if earlier else None
        self.incident = earlier_incident if self.kind == Kind.CORRECTION else self._incident_to_report()
        is_corrected = (
            earlier and self.incident is earlier_incident and earlier.culprit != rules.culprit(earlier_incident)
        )
        self.corrects = earlier.culprit if earlier and is_corrected else ""  # the culprit that an earlier message named
        self.retried_as = self._later_attempt()

    def message(self) -> Message:
        return job_messages.single(self)

    @classmethod
    def digest(cls, several: list[Self]) -> Message:
        return job_messages.digest(several)

    def data(self) -> dict[str, Any]:
        incident = self.incident.id if self.incident else None
        return {"job": hooks.job_json(self.job), "incident": incident, "corrects": self.corrects or None}

    def cause(self) -> Cause:
        return self._cause_of(self.incident)

    def why_obsolete(self) -> str:
        return self._why_untrue() or outbreaks.why_replaced(self.alert, self.incident) or self._why_replaced_by_node()

    @cached_property
    def _node_alert(self) -> Alert | None:
        """The node's alert that replaces this one. There is none if the job has an open page, which is updated."""
        has_page = bool(self.history) and not self.history[0].resolves
        return None if has_page else node_pages.replacing_alert(self.alert, self.incident)

    def _why_replaced_by_node(self) -> str:
        if self._node_alert is None or self._node_alert.status == Alert.Status.PENDING or self.alert.due_at > self.now:
            return ""
        self.record(self.alert)
        self.alert.left_out = True  # so that it is raised again if the verdict changes
        return node_pages.REPLACED_BY_NODE

    def _why_untrue(self) -> str:
        verdict, kind = self.verdict, self.kind
        if kind == Kind.RECOVERED:
            is_due = rules.is_healthy(verdict) and not self.has_no_warning_to_clear()
            return "" if is_due else "There is nothing to take back."
        if kind == Kind.CORRECTION:
            if self.resolves() and self._was_handed_over():
                return "The route has been told that it is not its concern."
            return "" if self.corrects else "The culprit is as told."
        if kind == Kind.FAILED:
            if self.retried_as and self.retried_as.state == "succeeded":
                return "A later attempt succeeded first."
            return "" if verdict.state == "failed" else "Later evidence shows that the job has not failed."
        if verdict.state in FINISHED:
            return f"The job ended first: {verdict.state}."
        if kind == Kind.INCIDENT:
            return "" if self.incident else "Later evidence withdrew the incident, or merged it with an earlier one."
        return "" if any(found == kind for found, _ in rules.findings(verdict)) else "It was over first."

    def is_over(self) -> bool:
        """A job that runs again is not enough: the `recovered` alert waits until it has run steadily."""
        return self.verdict.state in ("succeeded", "deleted")

    def resolves(self) -> bool:
        if self.kind != Kind.CORRECTION:
            return super().resolves()
        is_withdrawn = self.incident is None and self.verdict.state != "failed" and not rules.findings(self.verdict)
        return is_withdrawn or self.is_for_other_routes()

    def is_for_other_routes(self) -> bool:
        return not self._passes(self.incident)

    def awaits_evidence(self) -> bool:
        # The alert also covers later incidents, and one of those may pass the route's filters once it settles.
        if (
            self.kind not in FOLLOW_UPS
            and self.is_for_other_routes()
            and not all(map(self._has_settled, self._later()))
        ):
            return True
        doubtful = self.incident is not None and rules.is_doubtful(self.incident.first_failure)
        may_wait = self.kind != Kind.RECOVERED and self.now < self.alert.raised_at + EVIDENCE_WAIT
        may_be_replaced = self._node_alert is not None or outbreaks.may_soon_replace(self.alert, self.incident)
        return may_wait and (doubtful or may_be_replaced)

    def record(self, alert: Alert) -> None:
        if self.incident:
            alert.incident_id, alert.incident_number = self.incident.id, self.incident.number
        if self.corrects or (self.incident and self.kind != Kind.RECOVERED):
            alert.culprit = storable(rules.culprit(self.incident))

    def digest_group(self, alike: list[Self]) -> list[Self]:
        """Follow-ups go in digests of their own kind."""
        alike = [notification for notification in alike if notification._digest_kind() == self._digest_kind()]
        by_node = defaultdict(list)
        for notification in alike:
            by_node[notification._node()].append(notification)
        if self._node() and len(by_node[self._node()]) >= DIGEST_ON_ONE_NODE and len(by_node) < DIGEST_FROM:
            return by_node[self._node()]
        return alike if len(alike) >= DIGEST_FROM else [self]

    @classmethod
    def past(cls, route: Route, since: datetime) -> Iterator[PastAlert]:
        """Past failures and incidents. Findings are missing, as they are not stored once they end."""
        jobs = filters.jobs_of(route, since)
        incidents = models.Incident.objects.filter(job__in=jobs)
        causes: dict[int, list[tuple[datetime, Cause]]] = defaultdict(list)
        for id, at, *cause in incidents.order_by("at").values_list("job", "at", "blame", "category", "confidence"):
            causes[id].append((at, Cause(*cause)))  # type: ignore[arg-type]
        for job in jobs.only("uid", "namespace", "name", "state", "ended_at", "gpus", "run_id").iterator():
            found = [(at, Kind.INCIDENT, cause) for at, cause in causes.get(job.id, ())]
            if job.state == "failed" and job.ended_at:  # its last incident is reported as the failure
                found[-1:] = [(job.ended_at, Kind.FAILED, found[-1][2] if found else Cause("open"))]
            for at, kind, why in (each for each in found if each[0] >= since):
                about, path = f"{job.namespace}/{job.name}", reverse("job", args=[job.uid])
                yield PastAlert(at, kind, subject_of(job), about, path, why._replace(gpus=job.gpus))

    def _digest_kind(self) -> Kind | None:
        return self.kind if self.kind in FOLLOW_UPS else None

    def _node(self) -> tuple[str, str] | None:
        failure = self.incident.first_failure if self.incident else None
        return (self.alert.cluster, failure.node) if failure and failure.node and failure.blame == "cluster" else None

    def _cause_of(self, incident: Incident | None) -> Cause:
        if self.kind == Kind.ON_FAULTY_NODE:
            return Cause("cluster", gpus=self.verdict.gpus)
        if incident is None and self.kind in _CAUSES_OF_FINDINGS:
            return _CAUSES_OF_FINDINGS[self.kind]._replace(gpus=self.verdict.gpus)
        return rules.cause(incident, self.verdict)

    def _passes(self, incident: Incident | None) -> bool:
        return not filters.rejecting_filter(self.alert.route, self._cause_of(incident))

    def _was_handed_over(self) -> bool:
        """Whether the route's last message was a correction that closed the matter for this route."""
        last = next(iter(self.history), None)
        return last is not None and last.kind == Kind.CORRECTION and last.resolves

    def _incident_to_report(self) -> Incident | None:
        last = next(reversed(self.verdict.incidents), None)
        if self.kind in rules.UNHEALTHY:  # an incident that the job recovered from does not explain a later finding
            return last if last and last.recovered_at is None else None
        if self.kind in (Kind.FAILED, Kind.RECOVERED):
            return last
        own = corrections.incident_of(self.alert, self.verdict)
        if own is None:
            return None if self.kind == Kind.INCIDENT else last
        # Prefer the latest settled incident: in a crash loop, the very latest has no evidence yet.
        reported = {alert.incident_id for alert in self.history if alert.job_id == self.job.id and alert.culprit}
        settled = [*(each for each in self._later() if self._has_settled(each) and each.id not in reported), own]
        return next(filter(self._passes, settled), settled[0])

    def _later(self) -> list[Incident]:
        """The incidents after the alert's own, the latest first."""
        own = corrections.incident_of(self.alert, self.verdict)
        return [each for each in reversed(self.verdict.incidents) if own and each.number > own.number]

    def _has_settled(self, incident: Incident) -> bool:
        wait = EVIDENCE_WAIT if rules.is_doubtful(incident.first_failure) else rules.SETTLE
        return incident.began_at is None or incident.began_at + wait <= self.now

    def _later_attempt(self) -> Job | None:
        job = self.job
        if not (job.run_id and self.verdict.state == "failed"):
            return None
        later = Job.objects.diagnosed().filter(run_id=job.run_id, id__gt=job.id, created_at__gte=job.created_at)
        return later.order_by("created_at", "id").last()
