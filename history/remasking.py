"""Masks stored JSON by today's rules."""

from typing import Any

import msgspec

from diagnosis.masking import mask
from diagnosis.objects import pruning, schema
from diagnosis.objects.observing import Malformed, observe
from history.models import decode_fact, encode

# These fields link rows and pages, so they are never masked, even if a value looks like a token.
_IDENTIFIERS = frozenset({
    "id", "uid", "name", "namespace", "pod", "pod_uid", "replica", "node", "container", "incident", "document",
    "hostname", "tied_with",
})  # fmt: skip


def texts(data: str) -> str:
    """For a verdict, a timeline or a summary."""
    stored = msgspec.json.decode(data)
    masked = _masked(stored)
    return data if masked == stored else encode(masked)


def snapshot(data: str) -> str:
    """Prunes the object as if the watch had just seen it."""
    try:
        observation = observe("MODIFIED", data.encode(), None)
    except Malformed:
        observation = None
    return observation.object.decode() if observation else texts(data)


def fact(data: str) -> str:
    """Prunes the parts that were copied from the object, and masks its messages."""
    stored = msgspec.json.decode(data)
    pruned = _with_pruned_parts(stored)
    masked = _masked({key: value for key, value in pruned.items() if key not in ("spec", "status")})
    if (pruned := pruned | masked) == stored:
        return data
    return encode(decode_fact(encode(pruned)))


def _with_pruned_parts(stored: dict[str, Any]) -> dict[str, Any]:
    metadata = schema.Metadata(labels=stored.get("labels", {}), annotations=stored.get("annotations", {}))
    parts = schema.Controller(metadata=metadata, spec=stored.get("spec", {}), status=stored.get("status", {}))
    pruning.prune(parts)
    pruned = {
        "labels": metadata.labels,
        "annotations": metadata.annotations,
        "spec": parts.spec,
        "status": parts.status,
        "states": [_with_pruned_parts(state) for state in stored.get("states", [])],  # a node's labels are in these
    }
    return {key: pruned.get(key, value) for key, value in stored.items()}


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key in _IDENTIFIERS else _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return mask(value) if isinstance(value, str) else value
