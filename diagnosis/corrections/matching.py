"""Finds the incident that a correction is about.

An id is not enough: late evidence and new rules split, merge and renumber incidents. The match goes by time and by
pods, and finding none is better than finding another incident.
"""

from math import inf

from diagnosis.corrections.records import Anchor, StoredCorrection, pods_in
from diagnosis.facts import CompactedRange
from diagnosis.verdict import Incident


def matched(
    records: list[StoredCorrection], incidents: list[Incident], ranges: list[CompactedRange]
) -> dict[str, StoredCorrection]:
    """The correction for each incident id. `records` are oldest first, so if two incidents merge the later one wins."""
    return {incident.id: each for each in records if (incident := incident_of(each.anchor, incidents, ranges))}


def incident_of(anchor: Anchor, incidents: list[Incident], ranges: list[CompactedRange]) -> Incident | None:
    """The incident that the anchor identifies. If it was split, this is the part that has the corrected pod."""
    if any(compacted.covers(anchor.began) for compacted in ranges):
        return None
    at_the_time = [(each, pods_in(each)) for each in incidents if _overlaps(anchor, each)]
    by_pod = ([each for each, pods in at_the_time if uid in pods] for uid in anchor.pod_uids)
    unplaced = [each for each, pods in at_the_time if not (pods and anchor.pod_uids)]  # one side names no pod
    possible = next(filter(None, by_pod), unplaced)
    return min(possible, key=lambda each: abs(_began(each) - anchor.began), default=None)


def _began(incident: Incident) -> float:
    return incident.began_at.timestamp() if incident.began_at else 0


def _overlaps(anchor: Anchor, incident: Incident) -> bool:
    began, until = _began(incident), incident.recovered_at.timestamp() if incident.recovered_at else inf
    is_unchanged = began == anchor.began  # a restart may be stamped in the same second as the failure, or before it
    return is_unchanged or (began < anchor.until and anchor.began < until)
