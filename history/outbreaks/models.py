"""The outbreaks' tables. Times are seconds since the epoch. Writing a job's failures needs the lock on that job."""

import secrets

from django.db import models
from django.utils import timezone

from diagnosis.decoding import decode
from diagnosis.outbreaks import failures
from history import bulk
from history.models import Job


def new_id() -> str:
    """Random, since a serial number would reveal how many outbreaks other people have had."""
    return secrets.token_hex(6)


class Outbreak(models.Model):
    """Only an identity. Its description is computed for each viewer, from the failures that they may see."""

    id = models.TextField(primary_key=True, default=new_id)
    cluster = models.TextField()
    imported = models.BooleanField()
    key = models.TextField(db_index=True)
    start = models.FloatField()
    end = models.FloatField()
    noticed_at = models.DateTimeField(default=timezone.now)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")


class FailureQuerySet(models.QuerySet["Failure"]):
    def decoded(self) -> list[failures.Failure]:
        return decode("[" + bulk.lines(self, "data").replace("\n", ",") + "]", list[failures.Failure])


class Failure(models.Model):
    """An incident that could be part of an outbreak."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    incident_id = models.TextField()
    key = models.TextField()  # a checksum of the cluster and of the key of its causes
    at = models.FloatField()
    data = models.TextField()
    outbreak = models.ForeignKey(Outbreak, models.SET_NULL, null=True, related_name="failures")
    attached = models.TextField(default="")  # a copy of the evidence that its job has been given, if any

    objects = FailureQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "incident_id"], name="failure_identity")]
        indexes = [models.Index(fields=["key", "at"], name="failure_by_key")]

    @property
    def failure(self) -> failures.Failure:
        return decode(self.data, failures.Failure)


class Change(models.Model):
    """A request to group failures again. It commits with the verdict, and is only inserted, so no writer waits."""

    cluster = models.TextField()
    imported = models.BooleanField()
    key = models.TextField()
    at = models.FloatField()


class Lock(models.Model):
    """Held by the one worker that is grouping a cluster's failures."""

    cluster = models.TextField(primary_key=True)
