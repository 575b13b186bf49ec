"""The tables: routes, alerts (both the outbox and the delivery log), mutes, and cluster outages."""

from django.db import models
from django.utils import timezone

from diagnosis.verdict import Severity
from history.models import Job


class Kind(models.TextChoices):
    """What happened. When one message covers several alerts, the first kind in this order gives the headline."""

    FAILED = "failed", "Job failed"
    LOOP = "loop", "Endless loop"
    STUCK = "stuck", "Stuck or stalled"
    LOSS_DIVERGED = "loss_diverged", "Loss diverged"
    NOT_RESUMED = "not_resumed", "Not resumed from its checkpoint"
    SLOWED_DOWN = "slowed_down", "Slowed down"
    ON_FAULTY_NODE = "on_faulty_node", "Job on a faulty node"
    BACKOFF = "backoff", "Backoff nearly spent"
    INCIDENT = "incident", "Incident while retrying"
    CORRECTION = "correction", "Correction"
    RECOVERED = "recovered", "Recovered"
    OUTBREAK = "outbreak", "Outbreak"
    OUTBREAK_OVER = "outbreak_over", "Outbreak over"
    FAULTY_NODE = "faulty_node", "Faulty node"
    SUSPECT_NODE = "suspect_node", "Suspect node"
    CLUSTER_LOST = "cluster_lost", "Cluster lost"
    CLUSTER_BACK = "cluster_back", "Cluster back"
    WEEKLY_SUMMARY = "weekly_summary", "Weekly summary"
    RESOLVED = "resolved", "Page resolved"
    TEST = "test", "Test"

    @property
    def severity(self) -> Severity:
        if self in (*FOLLOW_UPS, Kind.WEEKLY_SUMMARY, Kind.TEST):
            return "info"
        return "warning" if self in WARNINGS else "critical"

    @property
    def is_all_clear(self) -> bool:
        return self in FOLLOW_UPS and self != Kind.CORRECTION


def kind_choices() -> list[tuple[str, str]]:
    """A function, so that a new kind needs no migration."""
    return [(kind.value, kind.label) for kind in Kind]


# These only ever come after another alert.
FOLLOW_UPS = (Kind.RESOLVED, Kind.CORRECTION, Kind.RECOVERED, Kind.CLUSTER_BACK, Kind.OUTBREAK_OVER)
WARNINGS = (Kind.INCIDENT, Kind.BACKOFF, Kind.NOT_RESUMED, Kind.SLOWED_DOWN, Kind.SUSPECT_NODE)
CHOOSABLE = [
    kind for kind in Kind if kind == Kind.RECOVERED or kind not in (*FOLLOW_UPS, Kind.WEEKLY_SUMMARY, Kind.TEST)
]


class Route(models.Model):
    """A destination's address, and the filters that choose its alerts. An empty filter matches everything."""

    name = models.TextField()
    type = models.TextField(default="slack", db_default="slack")  # one of alerts.destinations
    from_environment = models.BooleanField(default=False)  # its webhook is SLACK_WEBHOOK_URL, which is not stored
    # From FIRSTFAULT_ROUTES. Its address and filters are not stored: `routes.current` fills the filters in.
    configured = models.BooleanField(default=False, db_default=False)
    encrypted_webhook = models.TextField(default="")
    encrypted_secret = models.TextField(default="", db_default="")
    clusters = models.JSONField(default=list)
    namespaces = models.JSONField(default=list)
    labels = models.JSONField(default=dict)
    kinds = models.JSONField(default=list)
    blame = models.JSONField(default=list, db_default=[])
    category = models.JSONField(default=list, db_default=[])
    min_confidence = models.TextField(default="", db_default="")
    min_severity = models.TextField(default="", db_default="")
    min_gpus = models.IntegerField(default=0, db_default=0)
    weekly_summary = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(default=timezone.now)
    paused_at = models.DateTimeField(null=True)
    paused_by = models.TextField(default="", db_default="")

    # The earliest next send. It serves as the sender's lease, the rate limit and the back-off.
    ready_at = models.DateTimeField(default=timezone.now)
    gather_until = models.DateTimeField(default=timezone.now)  # job alerts wait until then, after a digest
    failures = models.IntegerField(default=0)  # failed tries in a row
    refusals = models.IntegerField(default=0, db_default=0)  # messages in a row that were refused for good
    problem = models.TextField(default="")  # why the last try failed
    failing_webhook = models.TextField(default="", db_default="")  # a fingerprint of the webhook that it failed on
    dead_webhook = models.TextField(default="")  # the fingerprint of a dead webhook; a new one revives the route

    class Meta:
        ordering = ["-from_environment", "name", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["from_environment"], condition=models.Q(from_environment=True), name="one_environment_route"
            ),
            models.UniqueConstraint(
                fields=["name", "type"], condition=models.Q(configured=True), name="configured_route_identity"
            ),
        ]

    @property
    def has_job_filter(self) -> bool:
        """Such a route belongs to one team, so its node alerts must not reveal other teams' jobs."""
        return bool(self.namespaces or self.labels)


class Alert(models.Model):
    """One event to report on one route. The message is composed only when it is sent, from the newest verdict."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        MERGED = "merged"  # covered by another alert's message
        DROPPED = "dropped"
        FAILED = "failed"

    route = models.ForeignKey(Route, models.CASCADE, related_name="alerts")
    kind = models.TextField(choices=kind_choices)
    subject = models.TextField(db_index=True)  # a run, a job, a node or a cluster
    cluster = models.TextField(default="")
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="alerts")
    incident_id = models.TextField(default="")
    incident_number = models.IntegerField(default=0)
    raised_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)

    status = models.TextField(choices=Status, default=Status.PENDING)
    attempts = models.IntegerField(default=0)
    closed_at = models.DateTimeField(null=True)
    headline = models.TextField(default="")
    note = models.TextField(default="")  # why it waits, or was not sent
    culprit = models.TextField(default="")  # as the message named it; a change calls for a correction
    streak = models.IntegerField(default=0)  # how many messages on this subject came shortly before
    resolves = models.BooleanField(default=False, db_default=False)  # its message was an all-clear
    # A filter rejected it; a new verdict may still pass.
    left_out = models.BooleanField(default=False, db_default=False)

    class Meta:
        indexes = [models.Index(fields=["route", "due_at"], name="pending_alert", condition=models.Q(status="pending"))]


class Mute(models.Model):
    """Silences the alerts of a job, and of every other attempt of its run."""

    subject = models.TextField(unique=True)
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    by = models.TextField()
    at = models.DateTimeField(default=timezone.now)


class Outage(models.Model):
    """A cluster whose watch is not current."""

    cluster = models.TextField(unique=True)
    problem = models.TextField()
    since = models.DateTimeField(default=timezone.now)


def subject_of(job: Job) -> str:
    return f"run/{job.run_id}" if job.run_id else f"job/{job.id}"
