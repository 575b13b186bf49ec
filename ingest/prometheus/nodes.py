"""A job's nodes, in batches that one query can name."""

from collections.abc import Sequence
from typing import NamedTuple

from ingest.prometheus import promql
from ingest.prometheus.client import Client
from ingest.prometheus.exporter import MEMORY_USED, NODE_LABELS

BATCH = 128
MOST_NODES = 2048


class Batch(NamedTuple):
    label: str  # the label that holds the node's name in these nodes' series
    nodes: list[str]

    def select(self, client: Client, *metrics: str) -> str:
        names = promql.one_of("__name__", metrics) if metrics[1:] else promql.equals("__name__", metrics[0])
        return client.select(names, promql.one_of(self.label, self.nodes))

    def only(self, node: str) -> "Batch":
        return Batch(self.label, [node])


def reporting(client: Client, nodes: Sequence[str], start: float, end: float) -> list[Batch]:
    """Batches of the nodes whose exporter was scraped between `start` and `end`."""
    nodes = nodes[:MOST_NODES]
    chunks = (list(nodes[first : first + BATCH]) for first in range(0, len(nodes), BATCH))
    return [batch for chunk in chunks for batch in _by_label(client, chunk, start, end)]


def _by_label(client: Client, nodes: list[str], start: float, end: float) -> list[Batch]:
    def scraped(label: str) -> str:
        series = Batch(label, nodes).select(client, MEMORY_USED)
        return f"count by ({label}) (count_over_time({series}[{promql.span(end - start)}]))"

    found = client.query(" or ".join(map(scraped, NODE_LABELS)), end)
    batches, left = [], set(nodes)
    for label in NODE_LABELS:
        if named := left & {series.labels.get(label, "") for series in found}:
            batches.append(Batch(label, sorted(named)))
            left -= named
    return batches
