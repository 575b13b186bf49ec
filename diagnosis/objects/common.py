"""The fields that the facts of all kinds of object share."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from diagnosis import kinds
from diagnosis.digits import whole
from diagnosis.facts import Condition, Ref
from diagnosis.objects import schema
from diagnosis.times import latest, seconds


def placeholder_uid(*names: str) -> str:
    """A placeholder UID, for an object that was saved without one or that we know only by name."""
    return placeholder_uid_of(names)


def placeholder_uid_of(names: Iterable[str]) -> str:
    checksum = sha256()
    for place, name in enumerate(names):
        checksum.update(b"/" * bool(place) + name.encode(errors="replace"))
    return "x" + checksum.hexdigest()[:31]


def fields(
    obj: schema.Object, conditions: list[schema.Condition], at: float | None, stamps: Iterable[float | None] = ()
) -> dict[str, Any]:
    """The common fields of a fact. With no time of receipt, the object counts as seen at its newest timestamp."""
    meta = obj.metadata
    created = seconds(meta.creation_timestamp)
    deadline = seconds(meta.deletion_timestamp)
    deleting = deadline and deadline - meta.deletion_grace_period_seconds
    changed = [seconds(condition.last_transition_time) for condition in conditions]
    seen = at or latest(created, deleting, *changed, *stamps) or 0.0
    return {
        "uid": meta.uid or placeholder_uid(obj.kind, meta.namespace, meta.name),
        "name": meta.name or obj.kind.lower(),
        "namespace": meta.namespace,
        "seen": seen,
        # Versions are numbers on every real API server. Failing that, time orders the sightings.
        "version": whole(meta.resource_version, 18) or int(seen * 1000),
        "created": created,
        "labels": meta.labels,
        "annotations": meta.annotations,
        "owner": _owner(meta.owner_references),
        "conditions": [
            Condition(c.type, str(c.status), seen, time, c.reason, c.message)
            for c, time in sorted(zip(conditions, changed, strict=True), key=lambda pair: pair[1] or seen)
        ],
        "deleting": deleting,
        "deleting_seen": seen if deleting else None,
    }


def _owner(references: list[schema.Reference]) -> Ref | None:
    owner = max(references, key=lambda reference: reference.controller, default=None)
    if owner is None:
        return None
    # The API group keeps another vendor's `Job` from being taken for a kind that we know.
    kind = kinds.name_of(owner.kind, owner.api_version) or f"{owner.kind}.{owner.api_version.rpartition('/')[0]}"
    return Ref(kind, owner.name, owner.uid)
