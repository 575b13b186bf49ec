"""Finds the GPUs whose memory was mostly taken before a pod started on them."""

from diagnosis.health.dcgm import HeldMemory
from ingest.prometheus import promql
from ingest.prometheus.client import Client, Series
from ingest.prometheus.exporter import MEMORY_FREE, MEMORY_USED
from ingest.prometheus.nodes import Batch
from ingest.prometheus.readings import Readings, by_gpu

# Seconds on each side of the start. The exporter's values may be 30 s old, so the pod before this one still shows
# for a while after it has gone.
AROUND = 120.0
SHORTEST_HOLD = 60.0
MOST_GPUS = 8
_MIB = 1 << 20


def find(client: Client, batch: Batch, pod: str, started: float, failed: float) -> list[HeldMemory]:
    """`batch` holds only the pod's node."""
    end = min(started + AROUND, failed)
    selector = batch.select(client, MEMORY_USED, MEMORY_FREE)
    series = client.query(f"{selector}[{promql.span(end - started + AROUND)}]", end)
    return read(batch.nodes[0], series, pod, started)


def read(node: str, series: list[Series], pod: str, started: float) -> list[HeldMemory]:
    whole_gpus = [each for each in series if "GPU_I_ID" not in each.labels]  # each MIG slice has memory of its own
    found = (_held(node, gpu, pod, started) for gpu in by_gpu(whole_gpus, {pod}))
    return [held for held in found if held][:MOST_GPUS]


def _held(node: str, gpu: Readings, pod: str, started: float) -> HeldMemory | None:
    used, free = gpu[MEMORY_USED], gpu[MEMORY_FREE]
    if not (used and free and used[0].at <= started - SHORTEST_HOLD and used[-1].at > started):
        return None
    pods_before = {reading.pod for reading in used if reading.at <= started - SHORTEST_HOLD} - {""}
    pods_after = {reading.pod for reading in used if reading.at == used[-1].at}
    has_changed_hands = pod in pods_before or not pods_before <= pods_after
    least, total = min(reading.value for reading in used), used[0].value + free[0].value
    if pod not in pods_after or has_changed_hands or least <= total / 2:
        return None
    return HeldMemory(
        node=node,
        gpu=used[-1].gpu,
        pod=pod,
        at=started,
        bytes_used=int(least) * _MIB,
        bytes_total=int(total) * _MIB,
        is_shared=bool(pods_before),
    )
