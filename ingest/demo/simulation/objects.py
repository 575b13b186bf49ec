"""The parts that all made-up Kubernetes objects share."""

import uuid
from datetime import UTC, datetime
from typing import Any, NamedTuple

Manifest = dict[str, Any]

MINUTE, HOUR, DAY = 60, 3600, 24 * 3600


class WatchEvent(NamedTuple):
    at: float
    type: str  # ADDED, MODIFIED or DELETED
    object: Manifest


def timestamp(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def new_object(api_version: str, kind: str, namespace: str, name: str, created: float, **metadata: Any) -> Manifest:
    uid = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}/{namespace}/{name}/{created}"))
    metadata |= {"name": name, "namespace": namespace, "uid": uid, "creationTimestamp": timestamp(created)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def watch_event(at: float, type: str, base: Manifest, /, *, deleted: float | None = None, **fields: Any) -> WatchEvent:
    """The object at one time: `base` with these top-level fields. Later times get higher resource versions."""
    metadata = base["metadata"] | {"resourceVersion": str(round(at * 1000))}
    if deleted:
        metadata["deletionTimestamp"] = timestamp(deleted)
    return WatchEvent(at, type, base | fields | {"metadata": metadata})


def reference(target: Manifest) -> Manifest:
    metadata = target["metadata"]
    return {key: (target | metadata)[key] for key in ("apiVersion", "kind", "namespace", "name", "uid")}


def condition(type: str, status: bool, since: float, reason: str = "", message: str = "") -> Manifest:
    changed = timestamp(since)
    return {"type": type, "status": str(status), "lastTransitionTime": changed, "reason": reason, "message": message}


def event(at: float, target: Manifest, component: str, reason: str, message: str, type: str = "Normal") -> WatchEvent:
    about = reference(target)
    base = new_object("v1", "Event", about["namespace"] or "default", f"{about['name']}.{round(at * 1e9):x}", at)
    return watch_event(
        at, "ADDED", base, involvedObject=about, type=type, reason=reason, message=message,
        source={"component": component}, firstTimestamp=timestamp(at), lastTimestamp=timestamp(at),
    )  # fmt: skip
