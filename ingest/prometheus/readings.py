"""Groups one node's series by GPU.

A GPU's metric moves to a new series whenever a label changes: with its pod, its Xid, or the exporter's own pod. So
one series alone does not show a GPU's history.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from diagnosis.logs.summary import Gpu
from ingest.prometheus import exporter
from ingest.prometheus.client import Series


class Reading(NamedTuple):
    at: float
    value: float
    gpu: Gpu
    pod: str  # the pod that had the GPU, as namespace/name
    target: str  # the exporter that was scraped


Readings = dict[str, list[Reading]]  # of one GPU, by metric, oldest first


def by_gpu(of_node: list[Series], own: Collection[str]) -> list[Readings]:
    """`own` names the job's pods."""
    pod_labels = exporter.PodLabels((series.labels for series in of_node), own)
    gpus: dict[str, Readings] = defaultdict(lambda: defaultdict(list))
    for labels, samples in of_node:
        if identity := exporter.identity(labels):
            about = exporter.gpu_of(labels), pod_labels.pod(labels), labels.get("instance", "")
            gpus[identity][labels.get("__name__", "")] += (Reading(at, value, *about) for at, value in samples)
    for readings in gpus.values():
        for of_metric in readings.values():
            of_metric.sort(key=lambda reading: reading.at)
    return list(gpus.values())
