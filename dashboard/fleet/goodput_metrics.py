"""The fleet's goodput over the last day, for /metrics."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from dashboard.api.errors import bad_parameter
from dashboard.fleet import goodput
from diagnosis.goodput.figures import PARTS
from history.fleet.window import Window
from history.models import Job

PERIOD = timedelta(days=1)
MOST_GROUPS = 200  # only the largest, so that a label with a value for each job cannot flood Prometheus
PARAMETER = "goodput_by"


def grouping(query: QueryDict) -> str:
    by = goodput.checked(PARAMETER, query.get(PARAMETER, "cluster"))
    if by in ("job", "fleet"):
        raise bad_parameter(PARAMETER, "Give cluster, namespace, owner or label:KEY.")
    return by


def collect(jobs: QuerySet[Job], by: str) -> Iterator[Metric]:
    now = timezone.now()
    labels = ["cluster"] if by == "cluster" else ["cluster", "group"]
    hours = GaugeMetricFamily(
        "firstfault_gpu_hours", "GPU hours held in the last day, by what they went into.", labels=[*labels, "part"]
    )
    ratio = GaugeMetricFamily(
        "firstfault_goodput_ratio",
        "Of the last day's known GPU time, the share in steps that were kept.",
        labels=labels,
    )
    coverage = GaugeMetricFamily(
        "firstfault_goodput_coverage_ratio", "The share of the last day's GPU time that is known.", labels=labels
    )
    for row in goodput.groups(Window(jobs, now - PERIOD, now), slice(MOST_GROUPS), by, per_cluster=True):
        values = [row.cluster or "", row.group or ""][: len(labels)]
        for part in (*PARTS, "unknown"):
            hours.add_metric([*values, part], getattr(row, part))
        coverage.add_metric(values, row.coverage)
        if row.goodput is not None:
            ratio.add_metric(values, row.goodput)
    yield from (hours, ratio, coverage)
