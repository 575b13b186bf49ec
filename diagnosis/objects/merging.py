"""Merges two sightings of an object. Order and repetition do not matter, and nothing that was known is lost."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from diagnosis.facts import (
    Change,
    Condition,
    ContainerRun,
    ControllerFact,
    DeviceHealth,
    Fact,
    NodeFact,
    NodeState,
    PodFact,
    SliceFact,
    Wait,
)
from diagnosis.health import xids
from diagnosis.times import earliest

MAX_NODE_HISTORY = 200
MADE_UP_EXIT = "ContainerStatusUnknown"  # the kubelet's reason for a container that it cannot find

Sighted = TypeVar("Sighted", Condition, Wait, DeviceHealth)
Versioned = TypeVar("Versioned", Change, NodeState)


def merge(one: Fact, other: Fact) -> Fact:
    old, new = sorted((one, other), key=lambda fact: (fact.version, fact.seen))
    fact = replace(
        new,
        seen=min(old.seen, new.seen),
        owner=new.owner or old.owner,  # an orphaned pod still belongs to its job
        conditions=sorted(
            _first_sightings(old.conditions + new.conditions, _of_node if isinstance(new, NodeFact) else _identity),
            key=lambda c: (c.time, c.seen, c.type),
        ),
        deleting=earliest(old.deleting, new.deleting),  # the final delete rewrites the time
        deleting_seen=earliest(old.deleting_seen, new.deleting_seen),
        gone_seen=earliest(old.gone_seen, new.gone_seen),
        vanished=old.vanished or new.vanished,
    )
    if isinstance(fact, PodFact) and isinstance(old, PodFact):
        _merge_pod(fact, old)
    elif isinstance(fact, ControllerFact) and isinstance(old, ControllerFact):
        fact.changes = _changes(old.changes + fact.changes, lambda change: change.values)
    elif isinstance(fact, NodeFact | SliceFact) and isinstance(old, NodeFact | SliceFact):
        states = _changes(old.states + fact.states, lambda state: replace(state, version=0, seen=0, dated=True))
        fact.states, fact.conditions = states[-MAX_NODE_HISTORY:], fact.conditions[-MAX_NODE_HISTORY:]
    return fact


def differs(before: Fact, after: Fact) -> bool:
    """Whether a merge changed anything but the version."""
    return replace(after, version=before.version) != before


def is_only_a_progress_report(before: Fact, after: Fact) -> bool:
    """Whether only a TrainJob's progress changed, within the same percent. It may report that every few seconds."""
    if not (isinstance(before, ControllerFact) and isinstance(after, ControllerFact)):
        return False
    old, new = before.status.get("trainerStatus"), after.status.get("trainerStatus")
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    is_same_percent = old.get("progressPercentage") == new.get("progressPercentage")
    return is_same_percent and not differs(before, replace(after, status=after.status | {"trainerStatus": old}))


def _identity(condition: Condition) -> Hashable:
    return condition.type, condition.status, condition.at, condition.reason


def _of_node(condition: Condition) -> Hashable:
    """Identifies a node's condition. A second fault may show only in the message, but a changing counter is ignored."""
    message = condition.message
    return _identity(condition), message.count(";"), tuple(xids.named_in(message, is_about_xids=True))


def _merge_pod(pod: PodFact, old: PodFact) -> None:
    pod.ip = pod.ip or old.ip
    pod.running_seen = earliest(pod.running_seen, old.running_seen)
    pod.ended_seen = earliest(pod.ended_seen, old.ended_seen)
    pod.deleted_alive = pod.deleted_alive or old.deleted_alive
    pod.runs = _runs(old.runs + pod.runs)
    pod.waits = _first_sightings(old.waits + pod.waits, lambda wait: (wait.container, wait.restart, wait.reason))
    pod.devices = _first_sightings(old.devices + pod.devices, lambda device: (device.id, device.health))


def _first_sightings(items: Iterable[Sighted], key: Callable[[Sighted], Hashable]) -> list[Sighted]:
    firsts: dict[Hashable, Sighted] = {}
    for item in sorted(items, key=lambda item: item.seen):
        firsts.setdefault(key(item), item)
    return list(firsts.values())


def _changes(items: list[Versioned], content: Callable[[Versioned], object]) -> list[Versioned]:
    kept: list[Versioned] = []
    for item in sorted(items, key=lambda item: (item.version, item.seen)):
        if not kept or content(kept[-1]) != content(item):
            kept.append(item)
    return kept


def _runs(runs: list[ContainerRun]) -> list[ContainerRun]:
    merged: dict[tuple[str, int], ContainerRun] = {}
    for run in sorted(runs, key=lambda run: (run.container, run.restart, run.seen)):
        before = merged.get((run.container, run.restart - 1))
        if before and run.exit_code is not None and _same_exit(before, run):
            continue  # the restart count rose before the next run began
        known = merged.setdefault((run.container, run.restart), run)
        if known is not run:
            best = min(known, run, key=lambda r: (r.exit_code is None, r.reason == MADE_UP_EXIT, r.finished_seen or 0))
            merged[run.container, run.restart] = replace(best, seen=known.seen, started=known.started or run.started)
    return list(merged.values())


def _same_exit(before: ContainerRun, run: ContainerRun) -> bool:
    if run.reason == MADE_UP_EXIT:
        return before.reason == MADE_UP_EXIT
    return bool(run.id) and run.id == before.id and (run.started, run.finished) == (before.started, before.finished)
