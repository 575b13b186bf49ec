"""Finds the one GPU of a job that differs clearly from all the others."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from diagnosis.health.dcgm import Measure, Outlier
from diagnosis.logs.summary import Gpu
from ingest.prometheus import exporter, promql
from ingest.prometheus.client import Client, Series
from ingest.prometheus.nodes import Batch

FEWEST_PEERS = 3

# Tests a value against its peers' lowest and highest. The margins allow for how much healthy GPUs differ.
_STANDS_OUT: dict[Measure, Callable[[float, float, float], bool]] = {
    "clock": lambda value, lowest, _: value <= 0.8 * lowest,
    "temperature": lambda value, _, highest: value >= max(highest + 12, 80),
    "utilisation": lambda value, lowest, highest: value <= lowest - 30 or value >= highest + 30,
}


class Average(NamedTuple):
    measure: str
    value: float
    node: str
    gpu: Gpu
    pod: str
    model: str


def find(
    client: Client, batches: list[Batch], own: Collection[str], measures: Sequence[Measure], start: float, end: float
) -> Outlier | None:
    """Compares only the GPUs that the exporter ties to `own`, the job's pods."""
    span = promql.span(end - start)
    averages: list[Average] = []
    for batch in batches:
        kept = ",".join([batch.label, *exporter.GPU_LABELS, *(name for pair in exporter.POD_LABELS for name in pair)])
        selectors = {measure: batch.select(client, exporter.MEASURES[measure]) for measure in measures}
        parts = (promql.tagged(f"avg by ({kept}) (avg_over_time({s}[{span}]))", m) for m, s in selectors.items())
        averages += _of_own_gpus(batch, client.query(" or ".join(parts), end), own)
    return outlier(averages, end)


def _of_own_gpus(batch: Batch, found: list[Series], own: Collection[str]) -> Iterator[Average]:
    by_node = defaultdict(list)
    for series in found:
        by_node[series.labels.get(batch.label)].append(series)
    for node in batch.nodes:
        pod_labels = exporter.PodLabels((series.labels for series in by_node[node]), own)
        for series in by_node[node]:
            labels = series.labels
            if (pod := pod_labels.pod(labels)) in own and exporter.identity(labels):
                gpu, model = exporter.gpu_of(labels), labels.get("modelName", "")
                yield Average(labels.get("tag", ""), series.value, node, gpu, pod, model)


def outlier(averages: list[Average], at: float) -> Outlier | None:
    """None if the GPUs are of several models, or if more than one stands out."""
    if len({average.model for average in averages}) > 1:
        return None
    found = [each for measure in _STANDS_OUT for each in _outliers(averages, measure, at)]
    return found[0] if len({(each.node, each.gpu) for each in found}) == 1 else None


def _outliers(averages: list[Average], measure: Measure, at: float) -> Iterator[Outlier]:
    once_each = {(each.node, each.gpu): each for each in averages if each.measure == measure}
    ranked = sorted(once_each.values(), key=lambda average: average.value)
    if len(ranked) <= FEWEST_PEERS:
        return
    for one, peers in ((ranked[0], ranked[1:]), (ranked[-1], ranked[:-1])):
        lowest, highest = peers[0].value, peers[-1].value
        if _STANDS_OUT[measure](one.value, lowest, highest):
            yield Outlier(
                node=one.node,
                gpu=one.gpu,
                pod=one.pod,
                at=at,
                measure=measure,
                value=round(one.value),
                peers=len(peers),
                lowest=round(lowest),
                highest=round(highest),
            )
