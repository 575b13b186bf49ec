"""Applies corrections to a saved diagnosis whose evidence has expired, where diagnosing again would say less."""

from msgspec.structs import replace

from diagnosis.categories import SYMPTOMS
from diagnosis.context import JobContext
from diagnosis.corrections.applying import agreed, corrected_failure, detached, with_correction
from diagnosis.corrections.matching import matched
from diagnosis.corrections.records import StoredCorrection, active
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.facts import JobFacts
from diagnosis.incidents.fingerprint import error_fingerprint
from diagnosis.patience import DEFAULT_PATIENCE
from diagnosis.verdict import (
    Affected,
    AffectedRole,
    Diagnosis,
    FirstFailure,
    Incident,
    Lane,
    Mark,
    Retries,
    Timeline,
)


def amended(ours: Diagnosis, facts: JobFacts) -> Diagnosis:
    """Applies the corrections in `facts` to `ours`, which has none. Only those incidents and their totals change."""
    verdict, timeline, now = ours.verdict, ours.timeline, last_evidence(facts)
    records = matched(active(facts.attachments), verdict.incidents, facts.folds)
    context = JobContext(facts, now, DEFAULT_PATIENCE)
    incidents = [
        _amended(context, each, records[each.id]) if each.id in records else each for each in verdict.incidents
    ]
    verdict = replace(verdict, incidents=incidents, detached_corrections=detached(facts, incidents))
    if records:
        verdict.first_failure, verdict.latest_failure = incidents[0].first_failure, incidents[-1].first_failure
        # A finding may rest on the answer that was corrected.
        still_found = {finding.code for finding in diagnose(facts, now).verdict.findings}
        verdict.findings = [finding for finding in verdict.findings if finding.code in still_found]
    for incident in incidents:
        if incident.diagnosed and not records[incident.id].agrees_with(incident.diagnosed):
            verdict.retries = _recharged(verdict.retries, incident, incident.diagnosed)
            timeline = _with_mark_moved(timeline, incident)
    return Diagnosis(verdict, timeline)


def _amended(context: JobContext, incident: Incident, record: StoredCorrection) -> Incident:
    ours = incident.first_failure
    if record.agrees_with(ours):
        return with_correction(agreed(incident, record), record, ours)
    is_our_pod = record.pod_uid == ours.pod_uid
    victims = [each for each in incident.victims if each.pod_uid != record.pod_uid]
    overruled = replace(
        incident,
        first_failure=_failure(context, incident, record),
        victims=victims if is_our_pod else [*_as_affected(ours), *victims],
        torn_down=[each for each in incident.torn_down if each.pod_uid != record.pod_uid],
        rank_groups=[],
    )
    return with_correction(overruled, record, ours)


def _failure(context: JobContext, incident: Incident, record: StoredCorrection) -> FirstFailure:
    """The corrected first failure. It quotes the pod's own error, if that fits the correction."""
    ours = incident.first_failure
    is_our_pod = record.pod_uid == ours.pod_uid
    at = ours.at if is_our_pod else incident.began_at
    failure, _ = corrected_failure(context, record, at.timestamp() if at else 0)
    if is_our_pod:
        failure.exit_code = ours.exit_code
        if ours.unrecognised:
            failure.message, failure.fingerprint, failure.unrecognised = ours.message, ours.fingerprint, True
    elif own := next((each for each in incident.victims if each.pod_uid == record.pod_uid), None):
        failure.exit_code = own.exit_code
        if own.role == "cause" and own.category == record.category:
            failure.message, failure.fingerprint = own.message, error_fingerprint(own.category, own.message)
    return failure


def _as_affected(ours: FirstFailure) -> list[Affected]:
    if not (ours.pod and ours.replica):
        return []
    same = {name: getattr(ours, name) for name in ("pod_uid", "node", "category", "message", "at", "exit_code")}
    role: AffectedRole = "victim" if ours.category in SYMPTOMS else "cause"
    return [Affected(pod=ours.pod, replica=ours.replica, role=role, **same)]


def _recharged(retries: Retries, incident: Incident, ours: FirstFailure) -> Retries:
    """Moves the retries that the incident spent to its new blame."""
    by_blame, blame = dict(retries.by_blame), incident.first_failure.blame
    moved = min(incident.counted, by_blame.get(ours.blame, 0))
    by_blame[ours.blame] = by_blame.get(ours.blame, 0) - moved
    by_blame[blame] = by_blame.get(blame, 0) + moved
    return replace(retries, by_blame={each: spent for each, spent in sorted(by_blame.items()) if spent})


def _with_mark_moved(timeline: Timeline, incident: Incident) -> Timeline:
    """Moves the mark of the incident's first failure to the corrected pod."""
    first = incident.first_failure

    def marks_of(replica: str | None, marks: list[Mark]) -> list[Mark]:
        kept = [
            replace(mark, first=False) if mark.incident == incident.id else mark
            for mark in marks
            if mark.incident != incident.id or mark.pod_uid not in (None, first.pod_uid)
        ]
        if first.at and replica == first.replica:
            star = Mark(kind="cause", at=first.at, text=first.message, first=True, category=first.category)
            kept.append(replace(star, incident=incident.id, pod=first.pod, pod_uid=first.pod_uid))
        return sorted(kept, key=lambda mark: mark.at)

    lanes = [Lane(lane.replica, lane.spans, marks_of(lane.replica, lane.marks)) for lane in timeline.lanes]
    return replace(timeline, lanes=lanes, marks=marks_of(None, timeline.marks))
