"""Who is watching what, and how far each stream has got."""

from django.db import models


class Shard(models.Model):
    """A cluster, or some of its namespaces: what one worker watches under one lease."""

    name = models.TextField(unique=True)
    cluster = models.TextField()
    namespaces = models.JSONField(default=list)  # empty for all
    holder = models.TextField(default="")
    epoch = models.BigIntegerField(default=0)
    expires_at = models.DateTimeField(null=True)
    problem = models.TextField(default="")  # one sentence, with the remedy
    offered = models.BooleanField(default=False)  # the holder's session is over, and any worker may take the lease
    retired = models.BooleanField(default=False)  # no longer configured; kept to show the gap if it comes back
    server = models.TextField(default="")  # the API server that issued the streams' resourceVersions
    caught_up_at = models.DateTimeField(null=True)  # when the writer last emptied its inbox


class Stream(models.Model):
    """One list and watch."""

    class State(models.TextChoices):
        CONNECTING = "connecting"
        LISTING = "listing"
        WATCHING = "watching"
        ABSENT = "absent"
        FORBIDDEN = "forbidden"
        FAILING = "failing"

    shard = models.ForeignKey(Shard, models.CASCADE, related_name="streams")
    resource = models.TextField()  # as in RBAC and kubectl: `pods`, `pytorchjobs.kubeflow.org`
    namespace = models.TextField(default="")
    state = models.TextField(choices=State, default=State.LISTING)
    detail = models.TextField(default="")
    resource_version = models.TextField(default="")
    heard_at = models.DateTimeField(null=True)  # when it last seemed up to date
    reached_at = models.DateTimeField(null=True)  # no change after `resource_version` is older than this
    malformed = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shard", "resource", "namespace"], name="stream_identity")]
