"""Reads a node, and a ResourceSlice of its devices."""

from diagnosis.digits import whole
from diagnosis.facts import DeviceCount, NodeFact, NodeState, SliceFact, Taint
from diagnosis.objects import common, schema
from diagnosis.times import seconds


def node_fact(node: schema.Node, at: float | None) -> NodeFact:
    fields = common.fields(node, node.status.conditions, at)
    state = NodeState(
        fields["version"],
        fields["seen"],
        labels=fields.pop("labels"),
        taints=tuple(sorted({taint.key for taint in node.spec.taints})),
        cordoned=node.spec.unschedulable,
        whole_taints=tuple(_taint(taint) for taint in node.spec.taints),
        devices=_devices(node.status),
        dated=at is not None,
        conditions=tuple(sorted(condition.type for condition in node.status.conditions)),
    )
    return NodeFact(**fields, states=[state])


def slice_fact(resource_slice: schema.ResourceSlice, at: float | None) -> SliceFact | None:
    """None if the slice's devices do not belong to one node."""
    spec = resource_slice.spec
    if not spec.node_name:
        return None
    # A taint with the effect None is only information, such as an Xid that an application caused.
    taints = [_taint(each, device) for device in spec.devices for each in device.taints if each.effect != "None"]
    fields = common.fields(resource_slice, [], at, [taint.added for taint in taints])
    state = NodeState(fields["version"], fields["seen"], whole_taints=tuple(taints), dated=at is not None)
    return SliceFact(**fields, node=spec.node_name, states=[state])


def _taint(taint: schema.Taint, device: schema.Device | None = None) -> Taint:
    uuid = device.attributes.uuid.string if device and device.attributes.uuid else ""
    on = f"on {device.name} {uuid}".strip() if device else ""
    return Taint(taint.key, str(taint.value), seconds(taint.time_added), on)


def _devices(status: schema.NodeStatus) -> dict[str, DeviceCount]:
    counts = {}
    for name, text in status.capacity.items():
        capacity, allocatable = whole(str(text)), whole(str(status.allocatable.get(name, text)))
        if capacity and allocatable is not None:
            counts[name] = DeviceCount(capacity, allocatable)
    return counts
