"""Asks a Prometheus whether it has what we need, for the status page and for `doctor`."""

import time
from typing import NamedTuple

from ingest.prometheus import exporter, promql
from ingest.prometheus.client import Client

ERROR_METRICS = (exporter.XID, *exporter.COUNTERS.values())


class Probe(NamedTuple):
    gpus: int
    names_nodes: bool
    names_pods: bool
    missing: list[str]  # of the ERROR_METRICS

    @property
    def lack(self) -> str:
        """Says which essential metric or label is missing, or "" if none is."""
        if not self.gpus:
            return f"It has no {exporter.MEMORY_USED}. Check that it scrapes dcgm-exporter."
        if not self.names_nodes:
            return f"Its DCGM metrics name no node. Put the node's name in one of {', '.join(exporter.NODE_LABELS)}."
        return ""


def probe(client: Client) -> Probe:
    def count(metric: str, *matchers: str) -> str:
        return f"count({client.select(promql.equals('__name__', metric), *matchers)})"

    def with_any(conditions: list[list[str]]) -> str:
        return " or ".join(count(exporter.MEMORY_USED, *matchers) for matchers in conditions)

    parts = {
        "gpus": count(exporter.MEMORY_USED),
        "nodes": with_any([[f'{label}!=""'] for label in exporter.NODE_LABELS]),
        "pods": with_any([[f'{label}!=""', f'{label}!~".*dcgm.*"'] for _, label in exporter.POD_LABELS]),
        **{metric: count(metric) for metric in ERROR_METRICS},
    }
    query = " or ".join(promql.tagged(part, tag) for tag, part in parts.items())
    counts = {series.labels.get("tag"): int(series.value) for series in client.query(query, time.time())}
    missing = [metric for metric in ERROR_METRICS if metric not in counts]
    return Probe(counts.get("gpus", 0), "nodes" in counts, "pods" in counts, missing)
