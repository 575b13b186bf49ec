"""Chooses the rows of a timeline: the cause on top, and alike lanes folded into one."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from diagnosis.categories import CATEGORIES
from diagnosis.verdict import Incident, Lane, Mark, Span, Timeline
from diagnosis.words import ROLES, claim, count, replica_label

FOLD_ABOVE = 16  # lanes in the job
SMALLEST_FOLD = 4
MOST_FOUND = 20
MOST_OPENED = 500
_ORDER = ["first", "cause", "unexplained", "victim", "torn_down", ""]
_GROUPS = {"cause": "other cause", "unexplained": "unexplained exit", "victim": "victim"}
_STANDING = {"pending": "pending", "starting": "starting", "running": "running", "backoff": "backing off"}


class Burst(Struct):
    """The like marks of a fold's lanes."""

    mark: Mark  # the earliest
    until: datetime
    count: int


class Row(Struct, omit_defaults=True):
    key: str
    label: str
    note: str
    role: str
    spans: list[Span]
    marks: list[Mark] = []
    pod: str = ""  # the UID of the pod whose evidence the row leads to
    bursts: list[Burst] = []
    size: int = 0  # of a fold
    opened: int = 0  # how many of a fold's lanes follow it
    inside: bool = False


def rows(timeline: Timeline, incident: Incident | None, *, find: str, opened: Mapping[str, int]) -> list[Row]:
    parts, folded = _parts(incident), len(timeline.lanes) > FOLD_ABOVE
    notes = ROLES | ({"first": claim(incident.first_failure)} if incident else {})
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for lane in timeline.lanes:
        role, detail, pod = parts.get(lane.replica) or ("", _standing(lane), "")
        pod = pod or next((span.pod_uid for span in reversed(lane.spans) if span.pod_uid), "")
        note = notes.get(role, detail if folded else "")
        row = Row(f"lane:{lane.replica}", replica_label(lane.replica), note, role, lane.spans, lane.marks, pod)
        if role == "first" or not find or _matches(lane, find.lower()):
            groups[role, detail].append(row)
    ordered = sorted(groups.items(), key=lambda group: (_ORDER.index(group[0][0]), len(group[1])))
    if find:
        found = [row for _, members in ordered for row in members]
        found.sort(key=lambda row: (row.role != "first", row.label != replica_label(find.lower())))
        return found[:MOST_FOUND] + _rest(found[MOST_FOUND:], opened)
    if not folded:
        place = {replica_label(lane.replica): index for index, lane in enumerate(timeline.lanes)}
        every = [row for _, members in ordered for row in members]
        return sorted(every, key=lambda row: (row.role != "first", place[row.label]))
    result = []
    for (role, detail), members in ordered:
        label = _label(role, len(members))
        small = len(members) < SMALLEST_FOLD
        result += members if small else _fold(f"{role}/{detail}", label, detail, role, members, opened)
    return result


def _parts(incident: Incident | None) -> dict[str, tuple[str, str, str]]:
    """Each replica's role in the incident, what befell it, and its pod at the time."""
    if incident is None:
        return {}
    parts = {each.replica: ("torn_down", "", each.pod_uid or "") for each in incident.torn_down}
    for each in reversed(incident.victims):
        parts[each.replica] = (each.role, CATEGORIES[each.category].title, each.pod_uid or "")
    if (failure := incident.first_failure).replica:
        parts[failure.replica] = ("first", "", failure.pod_uid or "")
    return parts


def _standing(lane: Lane) -> str:
    if lane.spans and lane.spans[-1].end is None:
        return _STANDING.get(lane.spans[-1].kind, "waiting")
    return "succeeded" if lane.marks and lane.marks[-1].kind == "succeeded" else "ended"


def _matches(lane: Lane, text: str) -> bool:
    names = {replica_label(lane.replica), *(name for span in lane.spans for name in (span.pod, span.node) if name)}
    return any(text in name.lower() for name in names)


def _label(role: str, size: int) -> str:
    return f"{size:,} torn down" if role == "torn_down" else count(size, _GROUPS.get(role, "replica"))


def _rest(members: list[Row], opened: Mapping[str, int]) -> list[Row]:
    label = count(len(members), "more match", "more matches")
    return _fold("found", label, "", "", members, opened) if members else []


def _fold(key: str, label: str, note: str, role: str, members: list[Row], opened: Mapping[str, int]) -> list[Row]:
    alike: dict[tuple[str, str | None], list[Mark]] = defaultdict(list)
    for member in members:
        for mark in member.marks:
            alike[mark.kind, mark.incident].append(mark)
    bursts = [
        Burst(min(marks, key=lambda mark: mark.at), max(mark.at for mark in marks), len(marks))
        for marks in alike.values()
    ]
    shown = members[: min(opened.get(key, 0), MOST_OPENED)]
    for member in shown:
        member.inside = True
    # One lane's spans stand for all: that of middling length, which no straggler distorts.
    typical = sorted(members, key=lambda member: len(member.spans))[len(members) // 2]
    return [Row(key, label, note, role, typical.spans, bursts=bursts, size=len(members), opened=len(shown)), *shown]
