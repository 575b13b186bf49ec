"""Diagnoses dirty jobs, and saves their verdicts."""

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from django.conf import settings
from django.db import DatabaseError, transaction
from django.utils import timezone
from msgspec.structs import replace

from diagnosis import compaction, versions
from diagnosis.corrections import records
from diagnosis.corrections.amending import amended
from diagnosis.decoding import decode
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.facts import JobFacts
from diagnosis.owners import owner_of
from diagnosis.patience import Patience
from diagnosis.times import moment
from diagnosis.verdict import Diagnosis, Timeline, Verdict
from history import bulk, claiming, digest, dirty, reading, remasking, staleness
from history.models import Incident, Job, SavedVerdict, encode, storable
from history.search import search_text
from history.signals import verdict_saved

logger = logging.getLogger(__name__)

BATCH = 12  # jobs that are read together and saved in one transaction, for which the watch may have to wait
GATHER_SECONDS = 0.1
RECENT = timedelta(days=1)
AFTER_A_BUG = timedelta(minutes=5)
REST_FOR_500_PODS = timedelta(seconds=0.125)
REST_FOR_100_LOGS = timedelta(seconds=0.2)  # counts logs not yet fetched. Reading them takes at least this long


class _Outcome(NamedTuple):
    """A diagnosis that is yet to be saved."""

    as_read: Job
    facts: JobFacts
    diagnosis: Diagnosis
    uncorrected: Diagnosis | None
    is_kept: bool


def run_once() -> int:
    """Diagnoses one batch, in the background. Returns 0 when no job is due."""
    began = time.monotonic()
    if jobs := claiming.claim(BATCH, debounce=True):
        _try_to_refresh(jobs)
    elif not Job.objects.filter(due_at__lte=timezone.now()).exists():
        return 0
    # Each batch has a fixed cost, so wait for more jobs. This also polls for debounced jobs, which send no signal.
    if len(jobs) < BATCH:
        time.sleep(max(began + GATHER_SECONDS - time.monotonic(), 0))
    return 1


def refresh_due(limit: int = 50) -> int:
    """Returns how many jobs it took. Safe in several processes at once."""
    taken = 0
    while taken < limit and (jobs := claiming.claim(min(limit - taken, BATCH))):
        _try_to_refresh(jobs)
        taken += len(jobs)
    return taken


def _try_to_refresh(jobs: list[Job]) -> None:
    """One job that we cannot read or save must not hold up the others."""
    try:
        refresh(*jobs)
    except Exception as error:
        if len(jobs) > 1:
            for job in jobs:
                _try_to_refresh([job])
        elif isinstance(error, DatabaseError):
            _postpone(jobs[0], dirty.LONGEST_REST)  # retry it after the rest of its batch
            raise
        elif _postpone(job := jobs[0], AFTER_A_BUG):  # False if the job has been deleted
            logger.exception("Cannot diagnose %s/%s (%s)", job.namespace, job.name, job.uid)


def _postpone(job: Job, wait: timedelta) -> bool:
    return bool(Job.objects.filter(id=job.id).update(due_at=timezone.now() + wait))


def refresh(*jobs: Job) -> None:
    """Diagnoses the jobs now. Each row is loaded before its facts, so a fact that arrives meanwhile leaves it dirty."""
    _diagnose(jobs, is_redo=False)


def redo(job: Job) -> None:
    """As `refresh`, for a stale job whose evidence has been read again. It is then no longer stale."""
    _diagnose([job], is_redo=True)


@transaction.atomic
def mask_again(job_id: int) -> None:
    """Masks the saved verdict and all that was copied from it, and reads no fact."""
    job = Job.objects.diagnosed().select_for_update(no_key=True).get(id=job_id)
    job.saved.verdict_data = remasking.texts(job.saved.verdict_data)
    job.saved.timeline_data = remasking.texts(job.saved.timeline_data)
    job.saved.uncorrected_data = job.saved.uncorrected_data and remasking.texts(job.saved.uncorrected_data)
    job.saved.save()
    verdict = job.saved.verdict
    job.digest_data, job.search = encode(digest.digest(verdict)), search_text(job, verdict)
    job.version, job.updated_at = job.version + 1, timezone.now()
    job.save(update_fields=["digest_data", "search", "version", "updated_at"])
    _save_incidents(job, verdict, None)
    verdict_saved.send(Job, job=job, verdict=verdict, previous=verdict, revised=False, redone_before=staleness.ALL_TIME)


def _diagnose(jobs: Sequence[Job], *, is_redo: bool) -> None:
    outcomes = []
    for job, facts in zip(jobs, reading.facts_of(jobs), strict=True):
        if not staleness.keeps_its_verdict(job, facts):
            outcomes.append(_Outcome(job, facts, *_afresh(job, facts), is_kept=False))
        elif job.made_by <= versions.of_verdicts():  # saving a newer release's verdict would drop values unknown to us
            outcomes.append(_Outcome(job, facts, *_kept(job.saved, facts), is_kept=True))
    _save_all(outcomes, is_redo=is_redo)


def _afresh(job: Job, facts: JobFacts) -> tuple[Diagnosis, Diagnosis | None]:
    """Returns the diagnosis and, for a corrected job that has ended, also the diagnosis without corrections."""
    now = last_evidence(facts) if job.imported else timezone.now().timestamp()
    patience = Patience(pending=settings.PENDING_AFTER, silence=settings.STALLED_AFTER)
    diagnosis = diagnose(facts, now, patience)
    if not (diagnosis.verdict.corrections and (job.imported or diagnosis.verdict.ended_at)):
        return diagnosis, None
    others = [each for each in facts.attachments if each.source != records.SOURCE]
    return diagnosis, diagnose(replace(facts, attachments=others), now, patience)


def _kept(saved: SavedVerdict, facts: JobFacts) -> tuple[Diagnosis, Diagnosis | None]:
    """As `_afresh`, but reuses the saved verdict: masks it again, and applies any change in its corrections."""
    verdict, timeline = remasking.texts(saved.verdict_data), remasking.texts(saved.timeline_data)
    diagnosis = uncorrected = Diagnosis(decode(verdict, Verdict), decode(timeline, Timeline))
    if diagnosis.verdict.corrections:
        uncorrected = decode(remasking.texts(saved.uncorrected_data), Diagnosis)
    active = {each.id for each in records.active(facts.attachments)}
    if active != _correction_ids(diagnosis.verdict):
        diagnosis = amended(uncorrected, facts)
    return diagnosis, uncorrected if active else None


def _correction_ids(verdict: Verdict) -> set[str]:
    return {each.id for each in verdict.corrections}


@transaction.atomic
def _save_all(outcomes: list[_Outcome], *, is_redo: bool) -> None:
    ids = [outcome.as_read.id for outcome in outcomes]
    # Locked in the order that history.dirty uses, so that no two writers deadlock.
    jobs = {job.id: job for job in Job.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True)}
    saved = {row.job_id: row for row in SavedVerdict.objects.filter(job__in=ids)}
    for outcome in outcomes:
        if (job := jobs.get(outcome.as_read.id)) and not _is_superseded(outcome.as_read, job):
            _save(job, saved.get(job.id), outcome, is_redo=is_redo)


def _save(job: Job, old: SavedVerdict | None, outcome: _Outcome, *, is_redo: bool) -> None:
    as_read, facts, diagnosis, uncorrected, is_kept = outcome
    verdict = diagnosis.verdict
    new = SavedVerdict(job=job, verdict_data=encode(verdict), timeline_data=encode(diagnosis.timeline))
    new.uncorrected_data = encode(Diagnosis(uncorrected.verdict, uncorrected.timeline)) if uncorrected else ""
    # a real change, not the upgrade's
    is_amended = is_kept and old and _correction_ids(old.verdict) != _correction_ids(verdict)
    redone_before = staleness.redone_before(job, is_redo=is_redo) if old and not is_amended else None
    made_by = versions.of_verdicts() if is_redo else min(staleness.made_by(job), versions.of_verdicts())
    was = vars(job).copy()
    _copy_columns(job, facts, verdict)
    revised = old is None or (old.verdict_data, old.timeline_data) != (new.verdict_data, new.timeline_data)
    # Events and logs are shown too, so new or newly masked facts are a new version even under the same verdict.
    has_new_facts = is_redo or job.diagnosed_version < as_read.facts_version
    changed = revised or has_new_facts or job.attention != was["attention"]
    job.diagnosed_version = as_read.facts_version
    job.foldable = not (job.imported or is_kept) and compaction.is_due(facts, diagnosis)
    if job.facts_version == as_read.facts_version:
        job.due_at, job.urgent = _next_due(job, diagnosis), False
    else:
        job.due_at = timezone.now() + _rest(facts)
    if changed:
        job.version += 1
        job.updated_at = timezone.now()
    job.made_by, job.stamped_version, job.verdict_kept = made_by, job.version, is_kept
    if redone_before and (revised or is_redo):
        job.redone_at = timezone.now()
    if revised or (old and old.uncorrected_data != new.uncorrected_data):
        new.save(force_insert=old is None)
    job.save(update_fields=[name for name, value in was.items() if getattr(job, name) != value])
    if changed:
        previous = (old.verdict if revised else verdict) if old else None
        _save_incidents(job, verdict, previous)
        details = {"revised": revised or is_redo, "redone_before": redone_before}
        verdict_saved.send(Job, job=job, verdict=verdict, previous=previous, **details)


def _is_superseded(as_read: Job, job: Job) -> bool:
    """Whether another worker has since saved a verdict of newer facts or code, or has begun to delete the job."""
    is_being_deleted = as_read.version > 0 and job.version == 0
    return job.diagnosed_version > as_read.facts_version or job.made_by > as_read.made_by or is_being_deleted


def _save_incidents(job: Job, verdict: Verdict, previous: Verdict | None) -> None:
    before = {incident.id: incident.first_failure for incident in previous.incidents} if previous else {}
    now = {incident.id: incident.first_failure for incident in verdict.incidents}
    if withdrawn := before.keys() - now.keys():
        job.incidents.filter(incident_id__in=withdrawn).delete()
    rows = [
        Incident(
            job=job, incident_id=id, at=first.at or job.created_at, category=first.category, blame=first.blame,
            confidence=first.confidence, actor=first.actor or "", pod=storable(first.pod or ""),
            node=storable(first.node or ""), message=storable(first.message), fingerprint=first.fingerprint,
            unrecognised=first.unrecognised, corrected_by=first.correction.by if first.correction else "",
            said_confidence=first.correction.said.confidence if first.correction else "",
        )
        for id, first in now.items()
        if first != before.get(id)
    ]  # fmt: skip
    revised = ["at", "category", "blame", "confidence", "actor", "pod", "node", "message", "fingerprint"]
    revised += ["unrecognised", "corrected_by", "said_confidence"]
    bulk.insert(rows, unique=["job_id", "incident_id"], update=revised)


def _rest(facts: JobFacts) -> timedelta:
    """The pause before the next verdict. A large job must leave time for its logs to be read, and for other jobs."""
    final = {log.pod_uid for log in facts.logs if log.checked is None}
    unread = sum(pod.uid not in final and any(run.exit_code for run in pod.runs) for pod in facts.pods)
    rest = max(len(facts.pods) // 500 * REST_FOR_500_PODS, unread // 100 * REST_FOR_100_LOGS)
    return min(rest, dirty.LONGEST_REST)


def _next_due(job: Job, diagnosis: Diagnosis) -> datetime | None:
    if job.attention == digest.Attention.RECENTLY_FAILED and (job.imported or diagnosis.recheck_at is None):
        return job.active_at + RECENT
    return None if job.imported else moment(diagnosis.recheck_at)


def _copy_columns(job: Job, facts: JobFacts, verdict: Verdict) -> None:
    failure, run = verdict.latest_failure, verdict.run
    job.state, job.replicas, job.gpus = verdict.state, min(verdict.replicas, 2**31 - 1), min(verdict.gpus, 2**31 - 1)
    job.ended_at = verdict.ended_at
    job.active_at = verdict.ended_at or (failure and failure.at) or job.created_at
    job.attention = digest.attention(verdict, recent=timezone.now() < job.active_at + RECENT)
    job.category, job.blame = (failure.category, failure.blame) if failure else ("", "")
    job.labels = {storable(key): storable(value) for key, value in facts.root.labels.items()}
    job.owner = storable(owner_of(facts, settings.OWNER_KEYS))
    job.run_id = sha256(f"{job.cluster}/{job.namespace}/{run.key}".encode()).hexdigest()[:20] if run and run.key else ""
    job.attempt = run.attempt if run else None
    job.digest_data = encode(digest.digest(verdict))
    job.search = search_text(job, verdict)
