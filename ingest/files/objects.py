"""Finds the Kubernetes objects in what kubectl or a watch printed."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from diagnosis.objects.observing import Malformed, Observation, observe
from diagnosis.times import latest, seconds
from ingest.files import limits, parsing
from ingest.files.limits import Unreadable, too_deep


class _WatchEvent(NamedTuple):
    object: dict[str, Any]
    type: str = "ADDED"
    at: float | None = None


def observations(file: str, text: str, warn: Callable[[str], None]) -> list[Observation]:
    errors = limits.ParseErrors(file)
    found, readable = [], False
    for value in parsing.values(file, text, errors.add):
        readable = readable or (isinstance(value, dict) and value.get("items") == [] and not errors)
        for event in _watch_events(file, value, 0):
            try:
                found.append(_observed(event))
                readable = True
            except Malformed as error:
                errors.add(f"skipped {_name(event.object)} ({error})")
    if not readable:
        raise Unreadable(file, errors[0] if errors else "it holds no Kubernetes object")
    for cause in errors:
        warn(f"{file}: {cause}")
    return [observation for observation in found if observation]


def _observed(event: _WatchEvent) -> Observation | None:
    observation = observe(event.type, event.object, event.at)
    if observation and event.object["kind"] == "Node":
        conditions = (event.object.get("status") or {}).get("conditions") or []
        observation.heartbeat = latest(*(seconds(each.get("lastHeartbeatTime")) for each in conditions if each))
    return observation


def _watch_events(file: str, value: Any, depth: int) -> Iterator[_WatchEvent]:
    if depth > limits.MAX_NESTING:
        raise too_deep(file)
    if isinstance(value, list):
        for item in value:
            yield from _watch_events(file, item, depth + 1)
    elif not isinstance(value, dict):
        return
    elif isinstance(value.get("items"), list):
        # The items of a PodList do not say that they are Pods.
        kind = str(value.get("kind") or "").removesuffix("List")
        header = {"kind": kind, "apiVersion": value.get("apiVersion", "")} if kind else {}
        items = [{**header, **item} for item in value["items"] if isinstance(item, dict)]
        yield from _watch_events(file, items, depth + 1)
    elif isinstance(value.get("object"), dict):
        if value.get("type") in ("ADDED", "MODIFIED", "DELETED"):
            for event in _watch_events(file, value["object"], depth + 1):
                yield _WatchEvent(event.object, value["type"], seconds(value.get("at")))
    elif value.get("kind"):
        yield _WatchEvent(value)


def _name(obj: dict[str, Any]) -> str:
    metadata = obj.get("metadata")
    return str(metadata.get("name", "an object"))[:253] if isinstance(metadata, dict) else "an object"
