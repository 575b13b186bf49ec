"""Which prefixes to poll, and when. It is kept in the database, so that it survives a restart."""

from django.db import models

from history.models import Job


class Scan(models.Model):
    """The version of a job at which its pods were last checked for containers that have ended."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="document_scan")
    facts_version = models.BigIntegerField()
    job_updated_at = models.DateTimeField(db_index=True)


class Prefix(models.Model):
    """A place where a job's pods write their error documents."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="document_prefixes")
    url = models.TextField()
    endings = models.IntegerField(default=0)  # pods and containers that have ended. Each new one restarts the polling
    looks = models.IntegerField(default=0)  # polls since the latest ending
    due_at = models.DateTimeField(null=True, db_index=True)
    versions = models.JSONField(default=dict)  # the version of each file already saved, by name
    bytes_read = models.BigIntegerField(default=0)
    problem = models.TextField(default="")
    refused_by = models.TextField(default="", db_index=True)  # a checksum of the allowed locations that refused it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "url"], name="prefix_identity")]
