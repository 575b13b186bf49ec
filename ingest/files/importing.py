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
from history import dirty, evidence, placing, verdicts
from history.compression import compress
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
    found = []
    for recording in recordings:
        jobs = recording.jobs()
        attach_shared_errors(jobs, settings.OWNER_KEYS)
        found += [(recording, job) for job in jobs]
    with transaction.atomic():
        ids = dict.fromkeys(_store(cluster, recording, job) for recording, job in found)
    for job_id in ids:
        verdicts.refresh(Job.objects.get(id=job_id))
    regrouping.settle_imports(cluster)
    return [Job.objects.get(id=job_id) for job_id in ids]


def _store(cluster: str, recording: Recording, found: facts.JobFacts) -> int:
    parts: list[facts.Fact] = [found.root, *found.controllers, *found.pods, *found.events, *found.nodes, *found.slices]
    _check(found, parts)
    if recording.undated:
        raise Refused(f"Cannot import {found.root.name}: its events have ages and no dates. Save them with `-o yaml`.")
    job = placing.create_job(cluster, found.root, imported=True)
    rows = {fact.uid: _row(job, fact) for fact in parts}
    known = {row.uid: row for row in Fact.objects.filter(cluster=cluster, uid__in=[r.uid for r in rows.values()])}
    if not job.imported or any(row.job_id != job.id for row in known.values()):
        raise Refused(
            f"Cluster {cluster} already holds {job.name}, or a part of it, from elsewhere. Choose another --cluster."
        )
    for fact in parts:
        if stored := known.get(rows[fact.uid].uid):
            real = [one for one in (stored.fact, fact) if one.version]  # a stand-in has nothing to add
            rows[fact.uid] = _row(job, reduce(merge, real or [fact]))
            rows[fact.uid].made_by = min(rows[fact.uid].made_by, stored.made_by)
    save(rows.values())
    _store_snapshots(job, rows, recording.observations)
    _store_logs(job, found, recording)
    for document in found.documents:
        evidence.save_document(job.id, document)
    for each in found.attachments:
        if each.source != INPUT_TIME:  # no export has it here, and an edited one might give what is no time
            evidence.attach(job.id, each.source, each.key, each.data)
    for gap in found.gaps:
        Gap.objects.get_or_create(
            cluster=cluster, namespace=job.namespace, start=moment(gap.start), end=moment(gap.end), lost=gap.lost
        )
    if found.folds:
        Job.objects.filter(id=job.id).update(folds_data=encode(found.folds))
    if found.saved_at:
        evidence.save_input_time(job.id, found.saved_at)
    dirty.mark([job.id])
    return job.id


def _check(found: facts.JobFacts, parts: list[facts.Fact]) -> None:
    """A file may hold what no API server would let through, and what an index or a URL cannot hold."""
    names = [name for fact in parts for name in (fact.uid, fact.namespace, fact.name, tracking.parent_uid(fact))]
    names += [name for event in found.events for name in (event.about.name, event.about.uid)]
    names += [name for log in found.logs for name in (log.pod_uid, log.container)]
    names += [name for each in found.attachments for name in (each.source, each.key)]
    in_urls = [found.root.uid, *(pod.node for pod in found.pods), *(node.name for node in found.nodes)]
    wrong = [name for name in names + in_urls if len(name) > LONGEST_NAME or "\0" in name]
    wrong += [name for name in in_urls if "/" in name or name in (".", "..")]
    if wrong:
        raise Refused(f"Cannot import {found.root.name[:80]}: {wrong[0][:80]!r} cannot be a Kubernetes name or UID.")
    if not all(0 <= (log.restart or 0) <= MOST_RESTARTS for log in found.logs):
        raise Refused(f"Cannot import {found.root.name}: a container's restart count is out of range.")


def _row(job: Job, fact: facts.Fact) -> Fact:
    """Jobs share nodes and events. Each import has its own copies, under names by which no other job finds them."""
    row = row_for(job.cluster, fact, job.id)
    if isinstance(fact, facts.NodeFact | facts.SliceFact | facts.EventFact):
        row.uid = f"{job.uid}/{fact.uid}"
    if row.type in Fact.OF_NODES:
        row.name = row.uid
    return row


def _store_snapshots(job: Job, rows: dict[str, Fact], observations: Sequence[Observation]) -> None:
    stored = set(Snapshot.objects.filter(fact__job=job).values_list("type", "at", "object"))
    sightings = defaultdict(list)
    for observation in observations:
        if observation.fact.uid in rows:
            sightings[observation.fact.uid].append(observation)
    Snapshot.objects.bulk_create(
        Snapshot(fact_id=rows[uid].id, type=o.type, at=o.at, object=o.object.decode())
        for uid, own in sightings.items()
        for o in _meaningful(own)
        if (o.type, o.at, o.object.decode()) not in stored
    )


def _meaningful(sightings: list[Observation]) -> list[Observation]:
    kept, known = sightings[:1], sightings[0].fact
    for observation in sightings[1:]:
        if differs(known, merged := merge(known, observation.fact)):
            kept.append(observation)
            known = merged
    return kept


def _store_logs(job: Job, found: facts.JobFacts, recording: Recording) -> None:
    texts = recording.texts(found)
    logs = [
        Log(
            job=job, pod=storable(log.pod), pod_uid=log.pod_uid, container=storable(log.container),
            restart=log.restart or 0, compressed_text=compress(texts[log.pod_uid, log.container, log.restart or 0]),
            summary_data=encode(log.summary), missing=EXPIRED if log.expired else storable(log.missing),
            expired=log.expired, checked=log.checked,
        )
        for log in found.logs
    ]  # fmt: skip
    evidence.save_logs(logs)
