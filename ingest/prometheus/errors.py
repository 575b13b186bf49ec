"""Finds what the GPUs of a job newly reported.

One query for each batch of nodes says where anything changed. Only those nodes' samples are then fetched and read.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.health import xids
from diagnosis.health.dcgm import ErrorKind, GpuError
from ingest.prometheus import promql
from ingest.prometheus.client import Client, Series
from ingest.prometheus.exporter import COUNTERS, MEMORY_USED, UUID_LABELS, XID
from ingest.prometheus.nodes import Batch
from ingest.prometheus.readings import Reading, Readings, by_gpu

MOST_NODES_READ = 4
MOST_ERRORS = 16
MISSED_SCRAPES = 2  # by one GPU alone, before it counts as silent

_METRICS: dict[ErrorKind, str] = {"xid": XID, **COUNTERS}
# When there are too many errors, the most severe are kept. An Xid that an application causes ranks last.
_BY_SEVERITY = ("xid", "double_bit", "remap_failure", "silent", "remapped_row", "nvlink")


class _Change(NamedTuple):
    kind: ErrorKind
    reading: Reading
    value: int = 0


def find(client: Client, batches: list[Batch], own: Collection[str], start: float, end: float) -> list[GpuError]:
    """The new errors between `start` and `end`, the most severe first. `own` names the job's pods."""
    span = promql.span(end - start)
    changed: list[tuple[int, str, Batch]] = []
    for batch in batches:
        for series in client.query(_what_changed(client, batch, span), end):
            if (node := series.labels.get(batch.label, "")) in batch.nodes:
                changed.append((_order(series.labels.get("tag", ""), int(series.value)), node, batch))
    by_severity = {node: batch for _, node, batch in sorted(changed)}
    found = []
    for node, batch in list(by_severity.items())[:MOST_NODES_READ]:
        selector = batch.only(node).select(client, MEMORY_USED, *_METRICS.values())
        found += read(node, client.query(f"{selector}[{span}]", end), own)
    return sorted(found, key=lambda error: (_order(error.kind, error.value), error.at))[:MOST_ERRORS]


def _order(kind: str, value: int) -> int:
    is_severe = kind in _BY_SEVERITY and not (kind == "xid" and value in xids.HARMLESS)
    return _BY_SEVERITY.index(kind) if is_severe else len(_BY_SEVERITY)


def _what_changed(client: Client, batch: Batch, span: str) -> str:
    """A query with a series for each GPU and kind of error that may be new. Its value is the metric's highest."""
    gpu = f"({','.join([batch.label, 'gpu', *UUID_LABELS])})"

    def changed(metric: str) -> str:
        series = batch.select(client, metric)
        highest = f"max by {gpu} (max_over_time({series}[{span}]))"
        lowest = f"min by {gpu} (min_over_time({series}[{span}]))"
        if metric != XID:
            return f"{highest} > {lowest}"
        # A GPU that has had no Xid may have no series for it.
        return f"{highest} > {lowest} or ({highest} > 0 unless max by {gpu} ({series} offset {span}))"

    memory = batch.select(client, MEMORY_USED)
    silent = f"count by {gpu} (count_over_time({memory}[{span}])) unless count by {gpu} ({memory})"
    parts = {kind: changed(metric) for kind, metric in _METRICS.items()} | {"silent": silent}
    return " or ".join(promql.tagged(query, kind) for kind, query in parts.items())


def read(node: str, series: list[Series], own: Collection[str]) -> list[GpuError]:
    """The new errors in one node's samples, except on GPUs that are known to have been another job's."""
    gpus = by_gpu(series, own)
    scrapes = sorted((reading for gpu in gpus for reading in gpu[MEMORY_USED]), key=lambda reading: reading.at)
    names_our_pods = any(reading.pod in own for reading in scrapes)
    found = []
    for gpu in gpus:
        for kind, reading, value in (*_new_xids(gpu), *_increases(gpu), *_silence(gpu, scrapes)):
            error = GpuError(kind=kind, node=node, gpu=reading.gpu, at=reading.at, value=value)
            pods = _pods_at(gpu, reading.at)
            if ours := sorted(pod for pod in pods if pod in own):
                found.append(replace(error, pod=ours[0]))
            elif not pods and not names_our_pods:
                found.append(error)
    return found


def _new_xids(gpu: Readings) -> Iterator[_Change]:
    """Reports each Xid once, since one that reappears may only mean that the exporter restarted."""
    readings = gpu[XID]
    if not readings:
        return
    known = {0.0} if _was_reporting_before(gpu, readings[0]) else {0.0, readings[0].value}
    for reading in readings:
        if reading.value not in known:
            known.add(reading.value)
            yield _Change("xid", reading, int(reading.value))


def _was_reporting_before(gpu: Readings, first: Reading) -> bool:
    """True if the same exporter reported the GPU's memory without a break just before the reading `first`."""
    scrapes = sorted({r.at for r in gpu[MEMORY_USED] if r.target == first.target and r.at < first.at})
    if len(scrapes) < 2:
        return False
    interval = median(later - earlier for earlier, later in pairwise(scrapes))
    return first.at - scrapes[-2] < 2.5 * interval


def _increases(gpu: Readings) -> Iterator[_Change]:
    """Finds counters that rose above their first value. A restarted exporter may show 0 and then the old count."""
    for kind, metric in COUNTERS.items():
        readings = gpu[metric]
        if grown := next((reading for reading in readings if reading.value > readings[0].value), None):
            yield _Change(kind, grown, int(grown.value - readings[0].value))


def _silence(gpu: Readings, scrapes: list[Reading]) -> Iterator[_Change]:
    """Finds a GPU that stopped reporting. The exporter omits what it cannot read, as when a GPU falls off the bus."""
    if not gpu[MEMORY_USED]:
        return
    last = gpu[MEMORY_USED][-1]
    missed = sorted({each.at for each in scrapes if each.at > last.at and each.target == last.target})
    if len(missed) >= MISSED_SCRAPES:
        yield _Change("silent", last._replace(at=missed[0]))


def _pods_at(gpu: Readings, at: float) -> set[str]:
    """The pods on the GPU at the scrape before `at`, since the error may have ended them, or else those at `at`."""
    readings = gpu[MEMORY_USED]
    before = max((reading.at for reading in readings if reading.at < at), default=at)
    pods_before, pods_then = ({r.pod for r in readings if r.at == scrape and r.pod} for scrape in (before, at))
    return pods_before or pods_then
