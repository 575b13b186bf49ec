"""When to look where. It is all in the database, so a restart forgets nothing."""

from django.db import models

from history.models import Job


class Scan(models.Model):
    """The state in which a job's pods were last checked for containers that have ended."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="document_scan")
    facts_version = models.BigIntegerField()
    job_updated_at = models.DateTimeField(db_index=True)


class Prefix(models.Model):
    """A place where a job's pods write their error documents."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="document_prefixes")
    url = models.TextField()
    endings = models.IntegerField(default=0)  # of its pods and their containers: each new one starts the looks afresh
    looks = models.IntegerField(default=0)  # since the latest ending
    due_at = models.DateTimeField(null=True, db_index=True)
    versions = models.JSONField(default=dict)  # by name, of the files already saved
    bytes_read = models.BigIntegerField(default=0)
    problem = models.TextField(default="")
    refused_by = models.TextField(default="", db_index=True)  # a checksum of the allowed locations that left it out

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "url"], name="prefix_identity")]
