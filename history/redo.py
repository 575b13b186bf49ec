"""After an upgrade, redoes what an older firstfault stored: each job's evidence first, and then its verdict.

A row's `made_by` is the version of the code that made it (see diagnosis.versions). The queue is the jobs whose version
is lower than ours. Only a finished redo raises a job's version, and until then history.verdicts tells alerts that a
change in its verdict may be the upgrade's doing. A job that a changed site file touches joins the same queue.
"""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from diagnosis import versions
from history import reading, rereading, site_changes, verdicts
from history.models import JOB_OVERWRITTEN, LOG_OVERWRITTEN, Document, Fact, Job, Log, Snapshot

logger = logging.getLogger(__name__)

TURN_SECONDS = 1.5
LONGEST_LIVE_WAIT = timedelta(seconds=0.25)  # on a busy cluster some job is always due
CLAIM = timedelta(minutes=10)  # after this, the job of a worker that died is taken again
AFTER_A_BUG = timedelta(hours=1)


def run_once() -> int:
    """Returns 0 even if work is left, so that each turn is followed by a pause."""
    redo_stale(seconds=TURN_SECONDS)
    return 0


def redo_stale(seconds: float = float("inf")) -> None:
    """Stops when all is done, the time is up, or live work is waiting. Safe in several processes at once."""
    deadline = time.monotonic() + seconds

    def may_go_on() -> bool:
        return time.monotonic() < deadline and not _live_work_waits()

    if not site_changes.is_applied():
        return
    _notice_overwrites()
    is_searching = _notice_site_change()  # first, or a live job's next verdict would alert on the change
    while may_go_on():
        if job := next_stale():
            _take(job, may_go_on)
        elif is_searching:
            is_searching = _notice_site_change()
        elif not _sweep():
            return


def next_stale() -> Job | None:
    """In the order of the job list: unfinished and newly failed jobs, and then the newest first."""
    stale = Job.objects.diagnosed().filter(made_by__lt=versions.of_verdicts())
    free = stale.filter(Q(redo_after=None) | Q(redo_after__lte=timezone.now()))
    return free.order_by("-made_by", "-attention", "-active_at").first()


def _live_work_waits() -> bool:
    now = timezone.now()
    return Job.objects.filter(Q(urgent=True) | Q(due_at__lte=now - LONGEST_LIVE_WAIT), due_at__lte=now).exists()


def _take(job: Job, may_go_on: Callable[[], bool]) -> None:
    this = Job.objects.filter(id=job.id)
    if not this.filter(redo_after=job.redo_after, made_by=job.made_by).update(redo_after=timezone.now() + CLAIM):
        return  # another worker was first
    try:
        if _reread(job, may_go_on):
            verdicts.redo(this.get(made_by__lt=versions.of_verdicts()))
    except Job.DoesNotExist:  # it was deleted, or a newer process has redone it
        return
    except (OperationalError, InterfaceError):
        raise
    except Exception:  # one job that we cannot read must not hold up the others
        logger.exception("Cannot redo the verdict of %s/%s (%s)", job.namespace, job.name, job.uid)
        this.update(redo_after=timezone.now() + AFTER_A_BUG)
        _mask_instead(job)
    else:
        this.update(redo_after=None)


def _reread(job: Job, may_go_on: Callable[[], bool]) -> bool:
    """Rereads the job's evidence, and returns whether it finished. A large job takes several turns."""
    steps = (
        partial(rereading.logs, job.logs.all()),
        partial(rereading.documents, job.documents.all()),
        partial(rereading.corrections, job.attachments.all()),
        partial(rereading.snapshots, Snapshot.objects.filter(fact__in=job.facts.values("id"))),
        partial(rereading.facts, job.facts.all()),
        partial(rereading.facts, reading.node_rows(job), _requeue_jobs_on),
    )
    for step in steps:
        while step():
            if not may_go_on():
                return False
    return True


def _mask_instead(job: Job) -> None:
    """A verdict that cannot be redone must still lose its secrets."""
    try:
        verdicts.mask_again(job.id)
    except Exception:
        logger.exception("Cannot mask the verdict of %s/%s (%s)", job.namespace, job.name, job.uid)


@transaction.atomic
def _notice_site_change() -> bool:
    """Returns whether there may be more jobs to search."""
    touched = site_changes.take_touched()
    _requeue(Job.objects.filter(id__in=touched or []))
    return touched is not None


def _notice_overwrites() -> None:
    """Release 0.1 knows no `made_by`, so it leaves ours on a verdict or a log that it overwrites."""
    _requeue(Job.objects.filter(JOB_OVERWRITTEN))
    for log in Log.objects.filter(LOG_OVERWRITTEN).only("job")[: rereading.OBJECTS_A_BATCH]:
        Log.objects.filter(id=log.id).update(made_by=0, stamped_at=None)
        _requeue(Job.objects.filter(id=log.job_id))


def _sweep() -> int:
    """Rereads the stale rows that no queued job covers: nodes, and what an older process added to a redone job."""
    jobs_of_logs = _stale_rows(Log, versions.of_summaries(), "job")
    jobs_of_documents = _stale_rows(Document, versions.of_summaries(), "job")
    jobs_of_snapshots = _stale_rows(Snapshot, versions.of_objects(), "fact__job")
    jobs_of_facts = _stale_rows(Fact, versions.of_objects(), "job")
    jobs = {*jobs_of_logs.values(), *jobs_of_documents.values(), *jobs_of_snapshots.values(), *jobs_of_facts.values()}
    done = _requeue(Job.objects.filter(id__in=[job for job in jobs if job]))
    if jobless := [id for id, job in jobs_of_snapshots.items() if job is None]:
        done += rereading.snapshots(Snapshot.objects.filter(id__in=jobless))
    if jobless := [id for id, job in jobs_of_facts.items() if job is None]:
        done += rereading.facts(Fact.objects.filter(id__in=jobless), _requeue_jobs_on)
    return done


def _stale_rows(model: type[Log | Document | Snapshot | Fact], version: int, job: str) -> dict[int, int | None]:
    """Maps a batch of stale rows' ids to their jobs' ids. Rows of a job already queued are left to its redo."""
    queued = Job.objects.filter(made_by__lt=versions.of_verdicts()).values("id")
    rows = model.objects.filter(made_by__lt=version).exclude(**{f"{job}__in": queued})
    return dict(rows.values_list("id", job)[: rereading.OBJECTS_A_BATCH])


def _requeue_jobs_on(masked: Fact) -> None:
    """Queues the jobs that ran on a node, since their verdicts may quote text that was just masked."""
    if masked.type in Fact.OF_NODES:
        pods = Fact.objects.filter(cluster=masked.cluster, type=Fact.Type.POD, node=masked.name)
        _requeue(Job.objects.filter(id__in=pods.values("job")))


def _requeue(jobs: QuerySet[Job]) -> int:
    """Queues the jobs of our version for a redo. Older ones are already queued, and newer ones are not ours to redo."""
    if not (ids := rereading.ids_made_by(versions.of_verdicts(), jobs)):
        return 0
    with transaction.atomic():
        # Locked in the order that history.dirty uses, so that the two cannot deadlock.
        locked = Job.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True)
        return Job.objects.filter(id__in=locked.values("id")).update(made_by=0)
