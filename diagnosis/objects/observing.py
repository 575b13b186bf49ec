"""Turns one sighting of a Kubernetes object into a fact."""

from collections.abc import Mapping
from typing import Any

import msgspec

from diagnosis import kinds
from diagnosis.facts import Change, ControllerFact, EventFact, Fact, Ref
from diagnosis.kinds.base import value_at
from diagnosis.objects import common, nodes, pods, pruning, schema
from diagnosis.times import latest, seconds

_CORE: dict[str, type[schema.Object]] = {
    "Pod": schema.Pod, "Node": schema.Node, "ResourceSlice": schema.ResourceSlice, "Event": schema.Event,
}  # fmt: skip
# These add nothing to a pod's status, and make up most events.
_ROUTINE_EVENTS = frozenset({
    "Scheduled", "Pulled", "Created", "Started", "SuccessfulCreate", "SuccessfulCreatePod", "SuccessfulCreateService",
    "SuccessfulDeleteService", "ExitedWithCode", "SettedPodTemplateRestartPolicy",
})  # fmt: skip
# What controllers overwrite in place, and whose history we need.
_CHANGING = (
    "failed", "restarts", "restartsCountTowardsMax", "retryCount", "jobDeploymentStatus", "reason", "message",
)  # fmt: skip


class Malformed(ValueError):
    """The object is not what its kind promises."""


class Observation(msgspec.Struct):
    type: str  # ADDED, MODIFIED or DELETED
    at: float | None  # the time of receipt, where known
    object: bytes  # pruned and masked, as JSON
    fact: Fact
    heartbeat: float | None = None  # a node's latest, read only from files. It is not a change, so no fact holds it


def observe(
    type: str, raw: bytes | msgspec.Raw | Mapping[str, Any], at: float | None, *, kind: str = "", api_version: str = ""
) -> Observation | None:
    """Returns None for an object of no interest. Give `kind` and `api_version` where known: list items lack them."""
    try:
        if not kind:
            header = _decode(raw, schema.Reference)
            kind, api_version = header.kind, header.api_version
        if not (kind in _CORE or kinds.name_of(kind, api_version)):
            return None
        obj = _decode(raw, _CORE.get(kind, schema.Controller))
        if isinstance(obj, schema.Event) and obj.reason in _ROUTINE_EVENTS:
            return None
        obj.kind, obj.api_version = kind, api_version
        if isinstance(obj, schema.Controller):
            obj.spec = kinds.current().kind(kinds.name_of(kind, api_version) or "").kept_spec(obj.spec)
        pruning.prune(obj)
        fact = _fact(obj, at)
        pruned = msgspec.json.encode(obj)
    except (msgspec.MsgspecError, UnicodeError, RecursionError, OverflowError, TypeError) as error:
        raise Malformed(f"{kind or 'object'}: {error}") from error
    if fact is None:
        return None
    if type == "DELETED" and not isinstance(fact, EventFact):  # an event only expires
        fact.gone_seen = fact.seen
    return Observation(type, at, pruned, fact)


def _decode(raw: bytes | msgspec.Raw | Mapping[str, Any], shape: type[Any]) -> Any:
    if isinstance(raw, bytes | msgspec.Raw):
        try:
            return msgspec.json.decode(raw, type=shape, strict=False)
        except msgspec.ValidationError:
            raw = msgspec.json.decode(raw)
    return msgspec.convert(pruning.without_nulls(raw), shape, strict=False)


def _fact(obj: schema.Object, at: float | None) -> Fact | None:
    if isinstance(obj, schema.Pod):
        return pods.pod_fact(obj, at)
    if isinstance(obj, schema.Node):
        return nodes.node_fact(obj, at)
    if isinstance(obj, schema.ResourceSlice):
        return nodes.slice_fact(obj, at)
    if isinstance(obj, schema.Event):
        return _event(obj, at)
    assert isinstance(obj, schema.Controller)
    return _controller(obj, at)


def _event(event: schema.Event, at: float | None) -> EventFact | None:
    target = event.involved_object or event.regarding
    if target is None:
        raise Malformed("Event: it is about no object")
    kind = target.kind if target.kind in ("Pod", "Node") else kinds.name_of(target.kind, target.api_version)
    if not kind:
        return None
    stamps = (event.event_time, event.first_timestamp, event.last_timestamp, event.metadata.creation_timestamp)
    first = next(filter(None, map(seconds, stamps)), at or 0.0)
    last = latest(first, seconds(event.last_timestamp), seconds(event.series and event.series.last_observed_time))
    event.metadata.name = event.metadata.name or f"{target.name}.{event.reason}.{first:.0f}"
    event.metadata.namespace = event.metadata.namespace or target.namespace
    return EventFact(
        **common.fields(event, [], at or last),
        about=Ref(kind, target.name, "" if kind == "Node" else target.uid),  # the kubelet gives a node's name as UID
        at=first,
        last_at=last or first,
        reason=event.reason,
        message=event.message,
        warning=event.type == "Warning",
        source=event.source.component or event.reporting_component or event.reporting_controller,
        count=event.series.count if event.series else event.count,
        related=f"{event.related.namespace}/{event.related.name}" if event.related else "",
    )


def _controller(obj: schema.Controller, at: float | None) -> ControllerFact:
    conditions = msgspec.convert(obj.status.get("conditions", []), list[schema.Condition], strict=False)
    for condition in conditions:
        if not condition.type:  # Volcano lists its phases this way
            condition.type, condition.status = str(condition.status), "True"
    stamps = [seconds(obj.status.get(key)) for key in ("startTime", "completionTime", "endTime")]
    fields = common.fields(obj, conditions, at, stamps)
    values = {key: obj.status[key] for key in _CHANGING if isinstance(obj.status.get(key), str | int)}
    name = kinds.name_of(obj.kind, obj.api_version) or obj.kind
    kind = kinds.current().kind(name)
    own = {path: value_at(obj.spec, obj.status, path) for path in kind.tracked_fields}
    values |= {path: value for path, value in own.items() if isinstance(value, str | int)}
    policy = obj.spec.get("runPolicy")
    if obj.spec.get("suspend") or (isinstance(policy, dict) and policy.get("suspend")):
        values["suspend"] = True
    return ControllerFact(
        **fields,
        kind=name,
        description=kind.described(),
        api_version=obj.api_version,
        spec=obj.spec,
        status={key: value for key, value in obj.status.items() if key != "conditions"},
        changes=[Change(fields["version"], fields["seen"], values)],
    )
