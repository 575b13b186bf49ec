"""The faults of the nodes that a job ran on, from every source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from diagnosis.health import nodes
from diagnosis.health.faults import NodeFault
from diagnosis.health.merging import merged
from diagnosis.logs.details import gpu
from diagnosis.rulebook import RuleSet

if TYPE_CHECKING:
    from diagnosis.context import JobContext

FAULT_SOURCES = RuleSet[["JobContext"], Iterable[NodeFault]]("Who reports a node's faults?")


def faults_by_node(context: "JobContext") -> dict[str, list[NodeFault]]:
    """Each node's faults, oldest first. Several reports of one fault become one."""
    reported = defaultdict(list)
    for found in FAULT_SOURCES.each(context):
        for fault in found:
            reported[fault.node].append(fault)
    return {node: merged(faults) for node, faults in reported.items()}


@FAULT_SOURCES.rule("faults-on-node")
def on_node(context: "JobContext") -> Iterator[NodeFault]:
    """Faults are read from a node's conditions, labels and taints, and from a drop in its allocatable devices."""
    for node in context.facts.nodes:
        yield from nodes.in_status(node)


@FAULT_SOURCES.rule("faults-in-events")
def in_events(context: "JobContext") -> Iterator[NodeFault]:
    """Faults are read from a node's events, since some health agents report only there."""
    return nodes.in_events(event for event in context.facts.events if event.about.kind == "Node")


@FAULT_SOURCES.rule("faults-in-device-taints")
def in_device_taints(context: "JobContext") -> Iterator[NodeFault]:
    """Faults are read from the taints that a DRA driver puts on broken devices in a ResourceSlice."""
    for each in context.facts.slices:
        yield from nodes.in_slice(each)


@FAULT_SOURCES.rule("faults-in-pod-status")
def in_pod_status(context: "JobContext") -> Iterator[NodeFault]:
    """A device is faulty if the kubelet reports it as unhealthy in a pod's status."""
    for pod in context.pods:
        for device in pod.devices:
            if device.health == "Unhealthy":
                yield NodeFault(
                    node=pod.node,
                    source="the kubelet",
                    category="gpu_hardware",
                    summary="an unhealthy device",
                    message=f"{device.id} is Unhealthy. {device.message}".strip(),
                    start=device.seen,
                    dated=device.dated,
                    gpu=gpu(device.id),
                    pod=f"{pod.namespace}/{pod.name}",
                )
