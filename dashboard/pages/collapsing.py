"""Chooses the rows of a timeline: the first failure on top, and similar lanes folded into one row."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from diagnosis.categories import CATEGORIES
from diagnosis.verdict import Incident, Lane, Mark, Span, Timeline
from diagnosis.words import ROLES, claim, count, replica_label

FOLD_ABOVE = 16  # a job with more lanes than this is folded
SMALLEST_FOLD = 4
MOST_FOUND = 20
MOST_OPENED = 500
_ORDER = ["first", "cause", "unexplained", "victim", "torn_down", ""]
_GROUPS = {"cause": "other cause", "unexplained": "unexplained exit", "victim": "victim"}
_SPAN_STATES = {"pending": "pending", "starting": "starting", "running": "running", "backoff": "backing off"}


class MarkGroup(Struct):
    """The marks of one kind and incident across a fold's lanes, drawn as one."""

    mark: Mark  # the earliest
    until: datetime
    count: int


class TimelineRow(Struct, omit_defaults=True):
    key: str
    label: str
    note: str
    role: str
    spans: list[Span]
    marks: list[Mark] = []
    pod: str = ""  # the UID of the pod whose evidence the row leads to
    bursts: list[MarkGroup] = []
    size: int = 0  # how many lanes the row stands for, if it is a fold
    opened: int = 0  # how many of those are shown below it
    inside: bool = False  # it is one of an opened fold's lanes


def rows(timeline: Timeline, incident: Incident | None, *, find: str, opened: Mapping[str, int]) -> list[TimelineRow]:
    roles, folded = _roles(incident), len(timeline.lanes) > FOLD_ABOVE
    notes = ROLES | ({"first": claim(incident.first_failure)} if incident else {})
    groups: dict[tuple[str, str], list[TimelineRow]] = defaultdict(list)
    for lane in timeline.lanes:
        role, detail, pod = roles.get(lane.replica) or ("", _current_state(lane), "")
        pod = pod or next((span.pod_uid for span in reversed(lane.spans) if span.pod_uid), "")
        note = notes.get(role, detail if folded else "")
        row = TimelineRow(f"lane:{lane.replica}", replica_label(lane.replica), note, role, lane.spans, lane.marks, pod)
        if role == "first" or not find or _matches(lane, find.lower()):
            groups[role, detail].append(row)
    ordered = sorted(groups.items(), key=lambda group: (_ORDER.index(group[0][0]), len(group[1])))
    if find:
        found = [row for _, members in ordered for row in members]
        found.sort(key=lambda row: (row.role != "first", row.label != replica_label(find.lower())))
        return found[:MOST_FOUND] + _more_matches(found[MOST_FOUND:], opened)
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


def _roles(incident: Incident | None) -> dict[str, tuple[str, str, str]]:
    """Each replica's role in the incident, its symptom, and its pod at the time."""
    if incident is None:
        return {}
    roles = {each.replica: ("torn_down", "", each.pod_uid or "") for each in incident.torn_down}
    for each in reversed(incident.victims):
        roles[each.replica] = (each.role, CATEGORIES[each.category].title, each.pod_uid or "")
    if (failure := incident.first_failure).replica:
        roles[failure.replica] = ("first", "", failure.pod_uid or "")
    return roles


def _current_state(lane: Lane) -> str:
    if lane.spans and lane.spans[-1].end is None:
        return _SPAN_STATES.get(lane.spans[-1].kind, "waiting")
    return "succeeded" if lane.marks and lane.marks[-1].kind == "succeeded" else "ended"


def _matches(lane: Lane, text: str) -> bool:
    names = {replica_label(lane.replica), *(name for span in lane.spans for name in (span.pod, span.node) if name)}
    return any(text in name.lower() for name in names)


def _label(role: str, size: int) -> str:
    return f"{size:,} torn down" if role == "torn_down" else count(size, _GROUPS.get(role, "replica"))


def _more_matches(members: list[TimelineRow], opened: Mapping[str, int]) -> list[TimelineRow]:
    label = count(len(members), "more match", "more matches")
    return _fold("found", label, "", "", members, opened) if members else []


def _fold(
    key: str, label: str, note: str, role: str, members: list[TimelineRow], opened: Mapping[str, int]
) -> list[TimelineRow]:
    alike: dict[tuple[str, str | None], list[Mark]] = defaultdict(list)
    for member in members:
        for mark in member.marks:
            alike[mark.kind, mark.incident].append(mark)
    bursts = [
        MarkGroup(min(marks, key=lambda mark: mark.at), max(mark.at for mark in marks), len(marks))
        for marks in alike.values()
    ]
    shown = members[: min(opened.get(key, 0), MOST_OPENED)]
    for member in shown:
        member.inside = True
    # The fold shows the lane with the median number of spans, so that one odd replica does not stand for all.
    typical = sorted(members, key=lambda member: len(member.spans))[len(members) // 2]
    return [
        TimelineRow(key, label, note, role, typical.spans, bursts=bursts, size=len(members), opened=len(shown)),
        *shown,
    ]
