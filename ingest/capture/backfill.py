"""Scans the database for logs that were never fetched, for example because the previous worker stopped."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from diagnosis.facts import PodFact
from diagnosis.times import moment
from history.models import Fact, Log, decode_fact
from ingest.capture.fetch_queue import FetchRequest
from ingest.capture.runs import Run, Urgency, runs_of
from ingest.cluster import depth

WORTH_RETRYING = timedelta(minutes=30)
WORTH_COMPLETING = timedelta(days=1)  # how long a stored sample is still worth replacing by the final log
PAGE = 500


def runs(cluster: str, namespaces: list[str]) -> Iterator[tuple[Run, FetchRequest | None]]:
    """Yields each run of a live or recently deleted pod, with a request if its log still has to be fetched."""
    now = timezone.now()
    since = now - WORTH_RETRYING
    rows = Fact.objects.filter(
        Q(gone=False) | Q(updated_at__gt=since), cluster=cluster, type=Fact.Type.POD, job__imported=False
    ).order_by("id")
    if namespaces:
        rows = rows.filter(namespace__in=namespaces)
    after = 0
    while page := list(rows.filter(id__gt=after).values_list("id", "job_id", "uid", "data")[:PAGE]):
        after = page[-1][0]
        logs = Log.objects.filter(job__in={row[1] for row in page}, pod_uid__in=[row[2] for row in page])
        stored = {(log.pod_uid, log.container, log.restart): log for log in logs.without_text()}
        for _, job_id, _, data in page:
            pod = decode_fact(data)
            assert isinstance(pod, PodFact)
            for run in runs_of(job_id, pod):
                log, age = stored.get(run.key[2:]), now - moment(run.ended_seen or now.timestamp())
                depth_priority = _depth_priority(run, log) if log and age < WORTH_RETRYING else None
                if depth_priority is not None:
                    yield run, FetchRequest(run, Urgency.DEEPER, depth_priority=depth_priority)
                else:
                    yield run, FetchRequest(run, run.urgency) if _needs_fetch(run, log, age) else None


def _needs_fetch(run: Run, log: Log | None, age: timedelta) -> bool:
    if not run.ended:
        return run.risk == run.risk.BEING_DELETED
    if log is None:
        return True
    if log.missing:
        return not run.gone and age < WORTH_RETRYING
    return not run.gone and log.checked is not None and age < WORTH_COMPLETING


def _depth_priority(run: Run, log: Log) -> int | None:
    """The priority of fetching further back than a stored final tail, or None if there is no need."""
    if run.urgency != Urgency.FAILED or run.gone or log.missing or log.checked is not None:
        return None
    return depth.priority(log.fact.summary)
