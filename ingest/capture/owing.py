"""Finds, from the database alone, the logs that an earlier holder of the shard did not get to."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from diagnosis.facts import PodFact
from history.models import Fact, Log, decode_fact
from ingest.capture.runs import Run, runs_of

WORTH_RETRYING = timedelta(minutes=30)
PAGE = 500


def pods(cluster: str, namespaces: list[str]) -> Iterator[tuple[str, list[tuple[Run, bool]]]]:
    """Each tracked pod that exists or went lately: its UID, and each run with whether its log is owed."""
    since = timezone.now() - WORTH_RETRYING
    rows = Fact.objects.filter(
        Q(gone=False) | Q(updated_at__gt=since), cluster=cluster, type=Fact.Type.POD, job__imported=False
    ).order_by("id")
    if namespaces:
        rows = rows.filter(namespace__in=namespaces)
    after = 0
    while page := list(rows.filter(id__gt=after).values_list("id", "job_id", "uid", "data")[:PAGE]):
        after = page[-1][0]
        logs = Log.objects.filter(job__in={row[1] for row in page}, pod_uid__in=[row[2] for row in page])
        final = {
            (uid, container, restart): not missing and checked is None
            for uid, container, restart, missing, checked in logs.values_list(
                "pod_uid", "container", "restart", "missing", "checked"
            )
        }
        for _, job_id, uid, data in page:
            pod = decode_fact(data)
            assert isinstance(pod, PodFact)
            runs = runs_of(job_id, pod)
            yield uid, [(run, _owed(run, final.get(run.key[2:]), since.timestamp())) for run in runs]


def _owed(run: Run, final: bool | None, since: float) -> bool:
    """`final` is None if nothing at all is stored for the run."""
    if run.ended_seen is None:
        return run.risk == run.risk.BEING_DELETED
    return final is None or not (final or run.gone or run.ended_seen < since)
