"""A correction as it is stored. It never changes: a new one gets a new id, and undoing one stores a marker."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from diagnosis.categories import CATEGORIES, SYMPTOMS, Category
from diagnosis.facts import Attachment
from diagnosis.shortening import one_line
from diagnosis.times import moment
from diagnosis.verdict import Confidence, Correction, FirstFailure, Incident, OriginalAnswer

SOURCE = "correction"
UNDONE = "correction-undone"  # keyed by the correction's id, so that importing an older export does not bring it back
LONGEST_NOTE = 500
CAUSES: tuple[Category, ...] = tuple(category for category in CATEGORIES if category not in SYMPTOMS)

# An export may have been edited, so a record is checked whenever it is read.
_Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{0,320}\Z")]
_Time = Annotated[float, Meta(ge=0, le=2**37)]


class PodRef(NamedTuple):
    name: str
    uid: str


class Anchor(Struct, frozen=True, kw_only=True):
    """Identifies an incident by its pods and its time, since its id may change."""

    pod_uids: list[_Name]  # a few of the pods that failed in it, the corrected one first
    began: _Time
    until: _Time  # when it recovered, or the time of the correction if it was still open


class StoredCorrection(Struct, frozen=True, kw_only=True):
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{1,32}\Z")]
    by: _Name
    at: _Time
    pod: _Name | None
    pod_uid: _Name | None
    category: Category
    note: str
    anchor: Anchor
    said_pod: _Name | None
    said_category: Category
    said_confidence: Confidence

    def agrees_with(self, failure: FirstFailure) -> bool:
        return (self.pod_uid, self.category) == (failure.pod_uid, failure.category)

    @property
    def public(self) -> Correction:
        return Correction(
            id=self.id,
            by=self.by,
            at=moment(self.at),
            pod=self.pod,
            category=self.category,
            note=one_line(self.note, LONGEST_NOTE),
            said=OriginalAnswer(self.said_pod, self.said_category, self.said_confidence),
        )


def record(
    incident: Incident, pod: PodRef | None, category: Category, note: str, *, id: str, by: str, at: float
) -> StoredCorrection:
    ours = incident.diagnosed or incident.first_failure
    involved = pods_in(incident)
    likely = (pod and pod.uid, ours.pod_uid, *sorted(involved)[:2])
    anchor = Anchor(
        pod_uids=[uid for uid in dict.fromkeys(likely) if uid and uid in involved],
        began=incident.began_at.timestamp() if incident.began_at else 0,
        until=incident.recovered_at.timestamp() if incident.recovered_at else at,
    )
    return StoredCorrection(
        id=id,
        by=one_line(by, 200),
        at=at,
        pod=pod.name if pod else None,
        pod_uid=pod.uid if pod else None,
        category=category,
        note=one_line(note, LONGEST_NOTE),
        anchor=anchor,
        said_pod=ours.pod,
        said_category=ours.category,
        said_confidence=ours.confidence,
    )


def pods_in(incident: Incident) -> set[str]:
    """The UIDs of the pods that failed in the incident, by our own diagnosis."""
    ours = incident.diagnosed or incident.first_failure
    uids = (ours.pod_uid, *(each.pod_uid for each in incident.victims + incident.torn_down))
    return {uid for uid in uids if uid}


def active(attachments: Iterable[Attachment]) -> list[StoredCorrection]:
    """The corrections that were not undone, oldest first. Any that cannot be read is skipped."""
    found, undone = {}, set()
    for each in attachments:
        if each.source == UNDONE:
            undone.add(each.key)
        elif each.source == SOURCE:
            with suppress(msgspec.ValidationError):
                found[each.key] = msgspec.convert(each.data, StoredCorrection)
    kept = (each for key, each in found.items() if key == each.id and key not in undone)
    return sorted(kept, key=lambda each: (each.at, each.id))
