"""Removes from a decoded object, in place, whatever may hold a secret."""

from functools import lru_cache
from typing import Any

import msgspec

from diagnosis.masking import mask, mask_arguments, names_a_secret
from diagnosis.objects import schema
from diagnosis.objects.pods import is_accelerator

HARMLESS_VARIABLES = frozenset({
    "RANK", "NODE_RANK", "WORLD_SIZE", "PET_NODE_RANK", "PET_NNODES", "PET_NPROC_PER_NODE", "PET_MAX_RESTARTS",
    "FLYTE_ATTEMPT_NUMBER", "FLYTE_INTERNAL_DIST_ERROR_STRATEGY", "_F_DES",
})  # fmt: skip
MAX_ANNOTATION = 256
MAX_TEXT = 8192
MAX_DEPTH = 32
# Where controllers keep an environment or credentials outside a pod template.
PRIVATE_FIELDS = frozenset({
    "env", "envFrom", "runtimeEnv", "runtimeEnvYAML", "rayStartParams", "serveConfigV2", "gcsFaultToleranceOptions",
    "rdzvConf", "httpHeaders", "volumes", "metadata", "podSets",
})  # fmt: skip


def prune(obj: schema.Object) -> None:
    _prune_metadata(obj.metadata)
    if isinstance(obj, schema.Pod):
        _prune_pod(obj)
    elif isinstance(obj, schema.Node):
        _prune_node(obj)
    elif isinstance(obj, schema.ResourceSlice):
        obj.spec.devices = [device for device in obj.spec.devices if device.taints]
        _prune_taints([taint for device in obj.spec.devices for taint in device.taints])
    elif isinstance(obj, schema.Event):
        obj.message, obj.note = _text(obj.message or obj.note), ""
    elif isinstance(obj, schema.Controller):
        obj.spec, obj.status = _pruned(obj.spec, 0), _pruned(obj.status, 0)


def without_nulls(value: Any, depth: int = 0) -> Any:
    """Removes nulls, which clients other than kubectl write for unset fields."""
    if depth > MAX_DEPTH:
        return None
    if isinstance(value, dict):
        return {key: without_nulls(item, depth + 1) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item, depth + 1) for item in value if item is not None]
    return value


def _text(text: str) -> str:
    return mask(text)[:MAX_TEXT] if text else text


def _prune_metadata(metadata: schema.Metadata) -> None:
    metadata.labels = _harmless(metadata.labels)
    metadata.annotations = _harmless(metadata.annotations)


def _harmless(pairs: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in pairs.items() if len(value) <= MAX_ANNOTATION and _is_harmless(key, value)}


@lru_cache(maxsize=8192)
def _is_harmless(key: str, value: str) -> bool:
    # kubectl, Argo and others copy the manifest, environment and all, into an annotation as JSON.
    return "{" not in value and "\n" not in value and not names_a_secret(key) and mask(value) == value


@lru_cache(maxsize=256)  # all pods of a job have one command
def _arguments(arguments: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(argument[:MAX_TEXT] for argument in mask_arguments(arguments))


def _prune_pod_spec(spec: schema.PodSpec) -> None:
    for container in spec.init_containers + spec.containers:
        container.env = [variable for variable in container.env if variable.name in HARMLESS_VARIABLES]
        container.command, container.args = _command_line(container.command, container.args)


def _command_line(command: list[str], args: list[str]) -> tuple[list[str], list[str]]:
    """Masked as one list: a flag may end the command, and its value begin the arguments."""
    words = list(_arguments((*command, *args)))
    return words[: len(command)], words[len(command) :]


def _mask_messages(conditions: list[schema.Condition]) -> None:
    for condition in conditions:
        condition.message = _text(condition.message)


def _prune_node(node: schema.Node) -> None:
    node.metadata.annotations = {}
    node.metadata.labels = {k: v for k, v in node.metadata.labels.items() if not k.startswith("feature.node.")}
    _prune_taints(node.spec.taints)
    status = node.status
    status.capacity = {name: count for name, count in status.capacity.items() if is_accelerator(name)}
    status.allocatable = {name: count for name, count in status.allocatable.items() if is_accelerator(name)}
    _mask_messages(status.conditions)


def _prune_taints(taints: list[schema.Taint]) -> None:
    for taint in taints:
        taint.value = _harmless({taint.key: str(taint.value)}).get(taint.key, "")


def _prune_pod(pod: schema.Pod) -> None:
    _prune_pod_spec(pod.spec)
    pod.status.message = _text(pod.status.message)
    _mask_messages(pod.status.conditions)
    for status in pod.status.init_container_statuses + pod.status.container_statuses:
        for detail in (status.state.waiting, status.state.terminated, status.last_state.terminated):
            if detail:
                detail.message = _text(detail.message)
        for device in (device for each in status.allocated_resources_status for device in each.resources):
            device.message = _text(device.message)


def _pruned(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        return None
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            return list(_arguments(tuple(value)))
        return [_pruned(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("spec"), dict) and "containers" in value["spec"]:
        template = msgspec.convert(without_nulls(value), schema.Pod, strict=False)
        prune(template)
        return msgspec.to_builtins(template)
    if isinstance(value.get("command"), list) and isinstance(value.get("args"), list):
        command, args = _command_line([*map(str, value["command"])], [*map(str, value["args"])])
        value = {**value, "command": command, "args": args}
    return {
        key: _pruned(item, depth + 1)
        for key, item in value.items()
        if item is not None and key not in PRIVATE_FIELDS and not names_a_secret(str(key))
    }
