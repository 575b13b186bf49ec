"""Made-up GPU nodes: their labels, what happens to them, and which are free."""

import uuid
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from ingest.demo.simulation.objects import MINUTE, Manifest, WatchEvent, condition, event, new_object, watch_event

GPUS = 8  # of each node
_PCI_BUSES = ("18", "2a", "3a", "5d", "9a", "ab", "ba", "db")
_XID_CHECK = "SysLogsXIDError"  # NVSentinel's condition


class Pool(NamedTuple):
    name: str
    size: int
    gpu_model: str
    capacity_type: str = "on-demand"


class Node:
    """Changes may be added in any order. Each gives the node's whole state from then on, so they must not overlap."""

    def __init__(self, pool: Pool, number: int, created: float) -> None:
        self.name, self.pool = f"{pool.name}-{number:02}", pool
        self.bookings: list[tuple[float, float]] = []
        self._labels = {
            "kubernetes.io/hostname": self.name,
            "karpenter.sh/nodepool": pool.name,
            "karpenter.sh/capacity-type": pool.capacity_type,
            "topology.kubernetes.io/zone": "zone-a" if number <= pool.size / 2 else "zone-b",
            "nvidia.com/gpu.product": pool.gpu_model,
            "nvidia.com/cuda.driver-version.full": "570.124.06",
        }
        self._changes: list[tuple[float, str, Manifest, list[Manifest]]] = [(created, "ADDED", {}, [])]
        self._events: list[tuple[float, str, str, str, str]] = []

    def is_free(self, start: float, end: float) -> bool:
        return all(end <= since or until <= start for since, until in self.bookings)

    def report_xid(self, at: float, code: int, gpu: int, *, cleared: float | None) -> None:
        gpu_uuid = uuid.uuid5(uuid.NAMESPACE_URL, f"{self.name}/{gpu}")
        message = (
            f"ErrorCode:{code} GPU:{gpu} PCI:0000:{_PCI_BUSES[gpu]}:00 GPU_UUID:GPU-{gpu_uuid} "
            "Recommended Action=RESTART_BM;"
        )
        self._changes.append(
            (at, "MODIFIED", {}, [condition(_XID_CHECK, True, at, f"{_XID_CHECK}IsNotHealthy", message)])
        )
        if cleared:
            healthy = condition(_XID_CHECK, False, cleared, f"{_XID_CHECK}IsHealthy", "No Health Failures")
            self._changes.append((cleared, "MODIFIED", {}, [healthy]))

    def cordon(self, at: float, until: float) -> None:
        self._changes += [(at, "MODIFIED", {"unschedulable": True}, []), (until, "MODIFIED", {}, [])]

    def add_event(self, at: float, component: str, reason: str, message: str, type: str = "Normal") -> None:
        self._events.append((at, component, reason, message, type))

    def replace(self, at: float, taint: str) -> None:
        """The node is tainted and then deleted, and a new machine takes its name."""
        spec = {"taints": [{"key": taint, "effect": "NoSchedule"}]}
        self._changes += [(at, "MODIFIED", spec, []), (at + 2 * MINUTE, "DELETED", spec, [])]
        self._changes.append((at + 20 * MINUTE, "ADDED", {}, []))

    def watch_events(self) -> list[WatchEvent]:
        states = []
        for at, type, spec, conditions in sorted(self._changes, key=lambda change: change[0]):
            if type == "ADDED":
                base = new_object("v1", "Node", "", self.name, at, labels=self._labels)
                ready = condition("Ready", True, at, "KubeletReady", "kubelet is posting ready status")
            gpus = {"nvidia.com/gpu": str(GPUS)}
            status = {"capacity": gpus, "allocatable": gpus, "conditions": [ready, *conditions]}
            states.append(watch_event(at, type, base, spec=spec, status=status))
        events = [
            event(at, next(state.object for state in reversed(states) if state.at <= at), *details)
            for at, *details in self._events
        ]
        return states + events


class Cluster:
    def __init__(self, pools: Sequence[Pool], created: float) -> None:
        nodes = [Node(pool, number + 1, created) for pool in pools for number in range(pool.size)]
        self.nodes = {node.name: node for node in nodes}
        self._random = Random("scheduler")

    def book(self, pool: Pool, count: int, start: float, end: float) -> list[Node]:
        """Reserves nodes, so that no two jobs hold one at once."""
        free = [node for node in self.nodes.values() if node.pool == pool and node.is_free(start, end)]
        chosen = self._random.sample(free, count)
        for node in chosen:
            node.bookings.append((start, end))
        return chosen
