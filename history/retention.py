"""Keeps the database from growing for ever. Each call does a little, and never touches what a running job needs."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min, Model, Q, QuerySet
from django.utils import timezone

from history import dirty
from history.fleet.retention import expired_node_records
from history.models import Fact, Gap, Job, Log
from history.outbreaks.retention import expired_outbreaks

BATCH = 500
JOBS_A_BATCH = 20


def trim() -> int:
    """Returns 0 when nothing more is due."""
    done = 0
    if settings.KEEP_LOGS_DAYS:
        done += _empty_logs(timezone.now() - timedelta(days=settings.KEEP_LOGS_DAYS))
    if settings.KEEP_JOBS_DAYS:
        cutoff = timezone.now() - timedelta(days=settings.KEEP_JOBS_DAYS)
        done += _delete_jobs(cutoff) or _delete_surroundings(cutoff)
        done += sum(map(_delete_some, expired_node_records(cutoff)))
        done += _delete_some(expired_outbreaks(cutoff))
    return done


def _finished_before(cutoff: datetime) -> QuerySet[Job]:
    """An imported job's age counts from its import, however old its evidence is."""
    return Job.objects.filter(Q(imported=True) | Q(ended_at__lt=cutoff), noticed_at__lt=cutoff)


def _empty_logs(cutoff: datetime) -> int:
    """Deletes old logs' text. The summaries are kept, so verdicts do not change."""
    has_text = Q(missing="") | Q(compressed_text__isnull=False)  # release 0.1 empties only the plain text
    due = dict(Log.objects.filter(has_text, job__in=_finished_before(cutoff)).values_list("id", "job")[:BATCH])
    reason = f"It was removed {settings.KEEP_LOGS_DAYS} days after the job ended."
    emptied = Log.objects.filter(id__in=due).update(plain_text="", compressed_text=None, missing=reason, expired=True)
    dirty.mark(set(due.values()))
    return emptied


def _delete_jobs(cutoff: datetime) -> int:
    jobs = list(_finished_before(cutoff).order_by("id").values_list("id", flat=True)[:JOBS_A_BATCH])
    # Hide the jobs first: their rows are deleted in batches, and no page should show half a job.
    Job.objects.filter(id__in=jobs).update(version=0, due_at=None)
    parts = _delete_some(Log.objects.filter(job__in=jobs))
    parts += _delete_some(
        Fact.objects.filter(job__in=jobs).exclude(uid__in=Job.objects.filter(id__in=jobs).values("uid"))
    )
    return parts or Job.objects.filter(id__in=jobs).delete()[0]


def _delete_surroundings(cutoff: datetime) -> int:
    """Deletes the gone nodes, node events and gaps that are older than every job that is kept."""
    oldest = Job.objects.filter(imported=False).aggregate(at=Min("created_at"))["at"]
    cutoff = min(cutoff, oldest - timedelta(hours=1)) if oldest else cutoff
    over = Q(type=Fact.Type.NODE_EVENT) | Q(type__in=Fact.OF_NODES, gone=True)
    nodes = _delete_some(Fact.objects.filter(over, job=None, updated_at__lt=cutoff))
    return nodes + _delete_some(Gap.objects.filter(end__lt=cutoff))


def _delete_some(rows: QuerySet[Model]) -> int:
    return rows.filter(pk__in=list(rows.values_list("pk", flat=True)[:BATCH])).only("pk").delete()[0]
