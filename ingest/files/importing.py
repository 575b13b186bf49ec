"""Adds recordings to the stored history."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from django.conf import settings
from django.db import transaction

from diagnosis import facts, tracking
from diagnosis.objects.merging import differs, merge
from diagnosis.objects.observing import Observation
from diagnosis.outbreaks.inputs import attach_shared_errors
from diagnosis.times import moment
from history import dirty, evidence, ownership, verdicts
from history.models import INPUT_TIME, Fact, Gap, Job, Log, Snapshot, encode, storable
from history.outbreaks import regrouping
from history.recording import row_for, save
from ingest.files.recording import Recording

LONGEST_NAME = 253  # as in Kubernetes
MOST_RESTARTS = 2**31 - 1
EXPIRED = "It had been removed before the job was exported."


class Refused(Exception):
    """Says why a job cannot be stored."""


def import_recordings(recordings: Sequence[Recording], cluster: str) -> list[Job]:
    """Stores all of the jobs or none, and diagnoses them. Importing a job again adds whatever is new."""
    to_store = []
    for recording in recordings:
        jobs = recording.jobs()
        attach_shared_errors(jobs, settings.OWNER_KEYS)
        to_store += [(recording, job) for job in jobs]
    with transaction.atomic():
        ids = dict.fromkeys(_store(cluster, recording, job) for recording, job in to_store)
    for job_id in ids:
        verdicts.refresh(Job.objects.get(id=job_id))
    regrouping.settle_imports(cluster)
    return [Job.objects.get(id=job_id) for job_id in ids]


def _store(cluster: str, recording: Recording, job_facts: facts.JobFacts) -> int:
    parts: list[facts.Fact] = [
        job_facts.root,
        *job_facts.controllers,
        *job_facts.pods,
        *job_facts.events,
        *job_facts.nodes,
        *job_facts.slices,
    ]
    _check(job_facts, parts)
    if recording.undated:
        raise Refused(
            f"Cannot import {job_facts.root.name}: its events have ages and no dates. Save them with `-o yaml`."
        )
    job = ownership.create_job(cluster, job_facts.root, imported=True)
    rows = {fact.uid: _row(job, fact) for fact in parts}
    known = {row.uid: row for row in Fact.objects.filter(cluster=cluster, uid__in=[r.uid for r in rows.values()])}
    if not job.imported or any(row.job_id != job.id for row in known.values()):
        raise Refused(
            f"Cluster {cluster} already holds {job.name}, or a part of it, from elsewhere. Choose another --cluster."
        )
    for fact in parts:
        if stored := known.get(rows[fact.uid].uid):
            real = [one for one in (stored.fact, fact) if one.version]  # a placeholder has nothing to add
            rows[fact.uid] = _row(job, reduce(merge, real or [fact]))
            rows[fact.uid].made_by = min(rows[fact.uid].made_by, stored.made_by)
    save(rows.values())
    _store_snapshots(job, rows, recording.observations)
    _store_logs(job, job_facts, recording)
    for document in job_facts.documents:
        evidence.save_document(job.id, document)
    for each in job_facts.attachments:
        if each.source != INPUT_TIME:  # only an edited export has it here, and its value may not be a time
            evidence.attach(job.id, each.source, each.key, each.data)
    for gap in job_facts.gaps:
        Gap.objects.get_or_create(
            cluster=cluster, namespace=job.namespace, start=moment(gap.start), end=moment(gap.end), lost=gap.lost
        )
    if job_facts.folds:
        Job.objects.filter(id=job.id).update(folds_data=encode(job_facts.folds))
    if job_facts.saved_at:
        evidence.save_input_time(job.id, job_facts.saved_at)
    dirty.mark([job.id])
    return job.id


def _check(job_facts: facts.JobFacts, parts: list[facts.Fact]) -> None:
    """Refuses names that no API server would accept, and that would break a database index or a URL."""
    names = [name for fact in parts for name in (fact.uid, fact.namespace, fact.name, tracking.parent_uid(fact))]
    names += [name for event in job_facts.events for name in (event.about.name, event.about.uid)]
    names += [name for log in job_facts.logs for name in (log.pod_uid, log.container)]
    names += [name for each in job_facts.attachments for name in (each.source, each.key)]
    in_urls = [job_facts.root.uid, *(pod.node for pod in job_facts.pods), *(node.name for node in job_facts.nodes)]
    wrong = [name for name in names + in_urls if len(name) > LONGEST_NAME or "\0" in name]
    wrong += [name for name in in_urls if "/" in name or name in (".", "..")]
    if wrong:
        raise Refused(
            f"Cannot import {job_facts.root.name[:80]}: {wrong[0][:80]!r} cannot be a Kubernetes name or UID."
        )
    if not all(0 <= (log.restart or 0) <= MOST_RESTARTS for log in job_facts.logs):
        raise Refused(f"Cannot import {job_facts.root.name}: a container's restart count is out of range.")


def _row(job: Job, fact: facts.Fact) -> Fact:
    """Gives an imported job its own copies of nodes and events, under keys that no other job looks up."""
    row = row_for(job.cluster, fact, job.id)
    if isinstance(fact, facts.NodeFact | facts.SliceFact | facts.EventFact):
        row.uid = f"{job.uid}/{fact.uid}"
    if row.type in Fact.OF_NODES:
        row.name = row.uid
    return row


def _store_snapshots(job: Job, rows: dict[str, Fact], observations: Sequence[Observation]) -> None:
    stored = set(Snapshot.objects.filter(fact__job=job).values_list("type", "at", "object"))
    by_uid = defaultdict(list)
    for observation in observations:
        if observation.fact.uid in rows:
            by_uid[observation.fact.uid].append(observation)
    Snapshot.objects.bulk_create(
        Snapshot(fact_id=rows[uid].id, type=o.type, at=o.at, object=o.object.decode())
        for uid, own in by_uid.items()
        for o in _meaningful(own)
        if (o.type, o.at, o.object.decode()) not in stored
    )


def _meaningful(observations: list[Observation]) -> list[Observation]:
    """Keeps the observations of one object that change what is known of it."""
    kept, known = observations[:1], observations[0].fact
    for observation in observations[1:]:
        if differs(known, merged := merge(known, observation.fact)):
            kept.append(observation)
            known = merged
    return kept


def _store_logs(job: Job, job_facts: facts.JobFacts, recording: Recording) -> None:
    texts = recording.lazy_texts(job_facts)
    logs = [
        Log(
            job=job, pod=storable(log.pod), pod_uid=log.pod_uid, container=storable(log.container),
            restart=log.restart or 0, compressed_text=texts.compressed((log.pod_uid, log.container, log.restart or 0)),
            summary_data=encode(log.summary), missing=EXPIRED if log.expired else storable(log.missing),
            expired=log.expired, checked=log.checked,
        )
        for log in job_facts.logs
    ]  # fmt: skip
    evidence.save_logs(logs)
