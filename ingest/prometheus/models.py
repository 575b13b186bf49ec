"""The scheduled checks and the state of each Prometheus, kept in the database so that they survive a restart."""

from django.db import models

from history.models import Job


class Server(models.Model):
    """The Prometheus of one cluster. Its URL is not stored."""

    name = models.TextField(unique=True)  # its key in `config.endpoints`
    free_at = models.DateTimeField()  # until then a worker holds it, or it is rate-limited or backed off
    probed_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)
    failures = models.IntegerField(default=0)  # in a row
    problem = models.TextField(default="")  # why it gave no answer
    lack = models.TextField(default="")  # which needed metric or label it lacks
    unmatched = models.BooleanField(default=False)  # it had nothing on the nodes of the latest job


class Check(models.Model):
    """A scheduled check of the GPU metrics for one of a job's incidents, or for its slowdown."""

    SLOWDOWN = "slowdown"

    job = models.ForeignKey(Job, models.CASCADE, related_name="gpu_checks")
    key = models.TextField()  # the incident's id or SLOWDOWN, and also the key of its attachment
    due_at = models.DateTimeField(null=True, db_index=True)
    tries = models.IntegerField(default=0)
    failures = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="look_identity")]
