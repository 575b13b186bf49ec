"""Finds, from the database alone, the logs that an earlier holder of the shard did not get to."""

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
WORTH_COMPLETING = timedelta(days=1)  # a sample, whose run may have ended early in a long outage
PAGE = 500


def runs(cluster: str, namespaces: list[str]) -> Iterator[tuple[Run, FetchRequest | None]]:
    """Each run of a tracked pod that exists or went lately, with the request for its log if that is owed."""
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
                suspicion = _suspicion(run, log) if log and age < WORTH_RETRYING else None
                if suspicion is not None:
                    yield run, FetchRequest(run, Urgency.DEEPER, suspicion=suspicion)
                else:
                    yield run, FetchRequest(run, run.urgency) if _owed(run, log, age) else None


def _owed(run: Run, log: Log | None, age: timedelta) -> bool:
    if not run.ended:
        return run.risk == run.risk.BEING_DELETED
    if log is None:
        return True
    if log.missing:
        return not run.gone and age < WORTH_RETRYING
    return not run.gone and log.checked is not None and age < WORTH_COMPLETING


def _suspicion(run: Run, log: Log) -> int | None:
    """Of a final tail that was not read further back."""
    if run.urgency != Urgency.SUSPECT or run.gone or log.missing or log.checked is not None:
        return None
    return depth.suspicion(log.fact.summary)
