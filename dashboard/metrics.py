"""/metrics, for Prometheus. Each scrape reads the database, so every web process gives the same answer.

No label holds a job, a pod or a namespace, so the number of series does not grow with use. The exception is goodput,
which a scrape can ask to have grouped.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from rest_framework.decorators import api_view
from rest_framework.request import Request

from alerts import outbox
from dashboard.access import scope
from dashboard.api.authentication import principal
from dashboard.fleet import goodput_metrics
from diagnosis.verdict import FINISHED, Retries
from history.models import Document, Incident, Job, Log
from ingest.health import ClusterHealth
from ingest.models import Shard
from ingest.prometheus import status as prometheus


@api_view(["GET"])
def metrics(request: Request) -> HttpResponse:
    scrape = _Scrape(principal(request), goodput_metrics.grouping(request.query_params))
    return HttpResponse(generate_latest(scrape), content_type=CONTENT_TYPE_LATEST)


class _Scrape:
    def __init__(self, caller: scope.Principal, goodput_by: str) -> None:
        self._caller, self._goodput_by = caller, goodput_by

    def collect(self) -> Iterator[Metric]:
        jobs = scope.visible_jobs(self._caller)
        yield from _history(jobs)
        yield from _backoff(jobs)
        yield from _evidence(jobs)
        yield from goodput_metrics.collect(jobs, self._goodput_by)
        pending = _counted(outbox.overdue(timezone.now()).filter(job__in=jobs), "cluster")
        yield _gauge(
            "alerts_pending", "Alerts on jobs that are due, and that their destination has not yet taken.", pending
        )
        watches = scope.visible_clusters(self._caller)
        yield from _watches(watches)
        yield from _gpu_metrics(watches)


def _history(jobs: QuerySet[Job]) -> Iterator[Metric]:
    yield _gauge("jobs", "Stored jobs.", _counted(jobs, "cluster", "state"), "state")
    incidents = _counted(Incident.objects.filter(job__in=jobs), "job__cluster", "category", "blame")
    yield _gauge("incidents", "Stored incidents, by cause.", incidents, "category", "blame")
    overdue = jobs.filter(due_at__lt=timezone.now()).values_list("cluster").annotate(oldest=Min("due_at"))
    lags = ((cluster, _age(oldest)) for cluster, oldest in overdue)
    yield _gauge("diagnosis_lag_seconds", "The longest that a job has been waiting for its new verdict.", lags)


def _backoff(jobs: QuerySet[Job]) -> Iterator[Metric]:
    live: dict[str, list[Retries]] = defaultdict(list)
    for job in jobs.exclude(state__in=FINISHED).only("cluster", "digest_data"):
        live[job.cluster].append(job.digest.retries)
    spent = (
        (cluster, kind, sum(getattr(retries, kind) for retries in found))
        for cluster, found in live.items()
        for kind in ("counted", "uncounted")
    )
    yield _gauge("backoff_spent", "Retries that unfinished jobs have spent.", spent, "retries")
    last = ((cluster, sum(r.counted > 0 and r.incidents_left == 0 for r in found)) for cluster, found in live.items())
    yield _gauge(
        "jobs_on_last_retry", "Unfinished jobs that have spent retries, and that one more incident ends.", last
    )


def _evidence(jobs: QuerySet[Job]) -> Iterator[Metric]:
    logs = Log.objects.filter(job__in=jobs).values_list("job__cluster")
    counts = list(logs.annotate(asked=Count("id"), captured=Count("id", filter=Q(missing="") | Q(expired=True))))
    outcomes = [(cluster, "captured", captured) for cluster, _, captured in counts]
    outcomes += [(cluster, "missed", asked - captured) for cluster, asked, captured in counts]
    yield _gauge("logs", "Container runs whose log we asked for.", outcomes, "outcome")
    documents = _counted(Document.objects.filter(job__in=jobs), "job__cluster")
    yield _gauge("error_documents", "Stored error documents.", documents)


def _watches(watches: list[ClusterHealth]) -> Iterator[Metric]:
    yield _gauge("watch_current", "1 if the watch is keeping up.", ((w.cluster, not w.problem) for w in watches))
    lags = ((w.cluster, _age(w.heard_at)) for w in watches if w.heard_at)
    yield _gauge("watch_lag_seconds", "How long ago pods and jobs were last known to be current.", lags)
    malformed = ((w.cluster, sum(stream.malformed for stream in w.streams)) for w in watches)
    yield _gauge("watch_malformed_objects", "Objects that could not be read, and were skipped.", malformed)

    # This reveals a stopped Celery beat: no worker then takes a shard that is offered or whose lease has expired.
    shards = Shard.objects.filter(retired=False)
    left = Q(offered=True) | (Q(problem="") & ~Q(expires_at__gt=timezone.now()))
    known, waiting = (set(rows.values_list("cluster", flat=True)) for rows in (shards, shards.filter(left)))
    unclaimed = ((w.cluster, w.cluster in waiting or w.cluster not in known) for w in watches)
    yield _gauge("watch_unclaimed", "1 while a shard waits for a worker to take it.", unclaimed)


def _gpu_metrics(watches: list[ClusterHealth]) -> Iterator[Metric]:
    servers = {watch.cluster: status for watch in watches if (status := prometheus.of(watch.cluster))}
    answering = ((cluster, status.state == "answering") for cluster, status in servers.items())
    yield _gauge("prometheus_answering", "1 if the cluster's Prometheus answers, and has DCGM's metrics.", answering)
    waiting = ((cluster, status.waiting) for cluster, status in servers.items())
    yield _gauge("prometheus_waiting", "Incidents and slowdowns that Prometheus is due to be asked about.", waiting)


def _counted(rows: QuerySet[Any], *columns: str) -> Iterable[tuple[Any, ...]]:
    return list(rows.order_by().values_list(*columns).annotate(count=Count("pk")))


def _age(moment: datetime) -> float:
    return max(0.0, round((timezone.now() - moment).total_seconds(), 3))


def _gauge(name: str, documentation: str, rows: Iterable[tuple[Any, ...]], *labels: str) -> Metric:
    """Each row is a cluster, the values of `labels`, and a number."""
    family = GaugeMetricFamily(f"firstfault_{name}", documentation, labels=["cluster", *labels])
    for *values, number in rows:
        family.add_metric(values, float(number))
    return family
