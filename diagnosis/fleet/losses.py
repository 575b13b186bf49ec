"""The GPU time that one job lost. No second of a GPU is counted twice.

Time held while restarting, waiting or stalled is certainly lost. Time in an attempt that failed is lost only back to
the last checkpoint. These bounds need no log. Where one shows the steps, `diagnosis.goodput` has the loss itself.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import inf
from typing import Literal, NamedTuple

from diagnosis.categories import Category
from diagnosis.fleet.exposure import Interval, Lanes, joined
from diagnosis.verdict import Incident, Verdict

Kind = Literal["restarting", "waiting", "stalled", "failed_attempt"]
Cause = Category | Literal["slow_start", "stall"]

CANNOT_START: tuple[Category, ...] = ("unschedulable", "admission", "image_pull", "config_error")
ORDINARY_START = 60  # seconds that replicas may wait for each other before it is a loss


class Loss(NamedTuple):
    kind: Kind
    cause: Cause
    start: float
    end: float
    gpus: float  # held on average, from start to end


class _Slice(NamedTuple):
    """A period in which nothing changed."""

    start: float
    end: float
    running: int  # GPUs
    idle: int  # GPUs of pods that had a node, and whose trainer was not running
    partial: bool  # a replica had no node, or some ran while another was starting


class _Outage(NamedTuple):
    start: float
    end: float
    cause: Category
    total: bool  # no replica can have been training


_Account = tuple[Kind, Cause, float]  # with the start of its outage, wait or stall


def losses(verdict: Verdict, lanes: Lanes, gpus: Mapping[str, int], stalls: list[Interval]) -> Iterator[Loss]:
    """The job's losses. `gpus` is by replica."""
    outages = [(each, outage) for each in verdict.incidents if (outage := _outage(each, verdict))]
    if _trains_together(verdict, lanes):
        yield from _of_gang(lanes, gpus, [outage for _, outage in outages], stalls)
        return
    own = defaultdict(list)
    for incident, outage in outages:
        for replica in _replicas(incident):
            own[replica].append(outage)
    for replica, pieces in lanes.items():
        if own[replica] or stalls:
            yield from _of_gang({replica: pieces}, gpus, own[replica], stalls)


def _replicas(incident: Incident) -> set[str]:
    return {incident.first_failure.replica or "", *(each.replica for each in incident.victims + incident.torn_down)}


def _trains_together(verdict: Verdict, lanes: Lanes) -> bool:
    """Whether the replicas depend on each other. That is assumed unless something shows otherwise."""
    per_index = any("of index" in budget.name for budget in verdict.retries.budgets)
    if per_index or verdict.kind.startswith("Ray") or len(lanes) > verdict.replicas:
        return False
    if verdict.state == "succeeded" and any(all(p.kind != "running" for p in pieces) for pieces in lanes.values()):
        return False
    if verdict.kind != "Job":  # a plain Job may as well be a sweep
        return True
    crashes = [each for each in verdict.incidents if each.first_failure.category not in CANNOT_START]
    return not crashes or any(len(_replicas(each)) > 1 or not each.first_failure.replica for each in crashes)


def _outage(incident: Incident, verdict: Verdict) -> _Outage | None:
    if incident.began_at is None:
        return None
    cause, end = incident.first_failure.category, incident.recovered_at
    # An elastic job may go on for days without the replica that it lost.
    still_down = incident is verdict.incidents[-1] and (
        verdict.state in ("failed", "restarting", "pending") or (cause in CANNOT_START and verdict.state != "succeeded")
    )
    return _Outage(incident.began_at.timestamp(), end.timestamp() if end else inf, cause, bool(end) or still_down)


def _of_gang(lanes: Lanes, gpus: Mapping[str, int], outages: list[_Outage], stalls: list[Interval]) -> list[Loss]:
    """The losses of replicas that train together: one for each unbroken period, so that any part can be prorated."""
    outages, stalls = sorted(outages), joined(stalls, 0)
    cuts = [at for each in outages for at in (each.start, each.end)] + [at for each in stalls for at in each]
    slices = list(_slices(lanes, gpus, cuts))
    waits = joined(((each.start, each.end) for each in slices if each.partial and each.running + each.idle), 0)
    waits = [each for each in waits if each.end - each.start > ORDINARY_START]
    found: list[Loss] = []
    latest: dict[_Account, int] = {}
    for each in slices:
        for account, held in _charges(each, outages, stalls, waits):
            if not held:
                continue
            if account in latest and (so_far := found[latest[account]]).end == each.start and each.end < inf:
                seconds = so_far.gpus * (so_far.end - so_far.start) + held * (each.end - each.start)
                found[latest[account]] = so_far._replace(end=each.end, gpus=seconds / (each.end - so_far.start))
            else:
                latest[account] = len(found)
                found.append(Loss(account[0], account[1], each.start, each.end, held))
    return found


def _charges(
    now: _Slice, outages: list[_Outage], stalls: list[Interval], waits: list[Interval]
) -> Iterator[tuple[_Account, int]]:
    held = now.running + now.idle
    if stall := _during(stalls, now.start):
        yield ("stalled", "stall", stall.start), held
        return
    begun = bisect_right(outages, now.start, key=lambda each: each.start)
    if begun and now.start < (outage := outages[begun - 1]).end:
        down = held if outage.total else now.idle
        yield ("waiting" if outage.cause in CANNOT_START else "restarting", outage.cause, outage.start), down
        held -= down
    elif wait := _during(waits, now.start):
        ends_in = outages[begun].cause if begun < len(outages) and outages[begun].start <= wait.end else None
        yield ("waiting", ends_in if ends_in and ends_in in CANNOT_START else "slow_start", wait.start), held
        return
    if begun < len(outages):
        yield ("failed_attempt", outages[begun].cause, outages[begun].start), held


def _during(intervals: list[Interval], at: float) -> Interval | None:
    begun = bisect_right(intervals, at, key=lambda each: each.start)
    return intervals[begun - 1] if begun and at < intervals[begun - 1].end else None


def _slices(lanes: Lanes, gpus: Mapping[str, int], cuts: list[float]) -> Iterator[_Slice]:
    changes: dict[float, list[tuple[str, int, int]]] = defaultdict(list, {at: [] for at in cuts})
    for replica, pieces in lanes.items():
        for piece in pieces:
            changes[piece.start].append((piece.kind, 1, gpus[replica]))
            changes[piece.end].append((piece.kind, -1, gpus[replica]))
    pods: dict[str, int] = defaultdict(int)
    held: dict[str, int] = defaultdict(int)
    for start, end in pairwise(sorted(changes)):
        for kind, sign, size in changes[start]:
            pods[kind] += sign
            held[kind] += sign * size
        partial = bool(pods["pending"] or (pods["starting"] and pods["running"]))
        yield _Slice(start, end, held["running"], held["starting"] + held["backoff"], partial)
