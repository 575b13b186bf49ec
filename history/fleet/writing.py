"""Keeps a job's rows in step with its verdict. It runs on every change of every job, so it writes only the difference.

Most verdicts change no row. Each process caches a checksum of the rows that it last wrote, to see that without a query.
"""

import logging
import re
from collections.abc import Collection
from datetime import datetime
from functools import partial
from hashlib import sha256
from math import inf
from typing import Any, NamedTuple

from django.db import InterfaceError, OperationalError, transaction

from diagnosis.diagnose import last_evidence
from diagnosis.facts import PodFact
from diagnosis.fleet import compacted, evictions, exposure, faulty, losses, stalls, strikes, time_use
from diagnosis.verdict import FINISHED, Timeline, Verdict
from history import reading
from history.fleet import changes, job_rows, models
from history.models import Fact, Job, decode_fact, storable

logger = logging.getLogger(__name__)

MOST_ROLES = 500
MOST_REMEMBERED = 20_000
_INDEX = re.compile(r"\d+")

_Rows = dict[Any, list[Any]]  # by model


class _Written(NamedTuple):
    checksum: bytes | None  # None if the next rows depend on the stored ones
    gpus: dict[str, int]  # by pod UID. A pod's GPU count never changes


# Keyed by job and version, so an entry misses once another process has saved a verdict. The job is identified by its
# UID and when it was noticed, since a restored database reuses ids.
_written: dict[tuple[str, datetime, int], _Written] = {}


def on_verdict(
    job: Job, verdict: Verdict, previous: Verdict | None, revised: bool = True, redone_before: object = None, **_: Any
) -> None:
    written = _written.pop((job.uid, job.noticed_at, job.version - 1), None)
    try:
        if revised or job.imported:  # an imported job's figures also depend on the time of its last evidence
            is_live = redone_before is None
            written = _write(job, verdict, previous, written if is_live and not job.imported else None, is_live=is_live)
    except (OperationalError, InterfaceError):
        raise  # a temporary error: the verdict and its rows are saved on the next try
    except Exception:  # a bug would recur, and the job would never get a verdict
        logger.exception("Cannot add %s/%s (%s) to the fleet's figures", job.namespace, job.name, job.uid)
    else:
        if written:
            transaction.on_commit(partial(_remember, (job.uid, job.noticed_at, job.version), written))


def _remember(key: tuple[str, datetime, int], written: _Written) -> None:
    if len(_written) >= MOST_REMEMBERED:
        _written.clear()
    _written[key] = written


def _write(job: Job, verdict: Verdict, previous: Verdict | None, last: _Written | None, *, is_live: bool) -> _Written:
    timeline = job.saved.timeline
    lanes = exposure.lanes_of(timeline, _horizon(job, verdict) if timeline.lanes else 0)
    has_gpus = bool(verdict.gpus or (previous and previous.gpus))
    asked = _asked_gpus(job, timeline, last.gpus if last else {}) if has_gpus else {}
    can_trust_checksum = last is not None and last.checksum is not None and not job.folds
    stored = job_rows.read(job.id) if previous and not can_trust_checksum else {}
    wanted = _rows(job, verdict, lanes)
    if has_gpus:
        gpus = _gpus(verdict, timeline, asked)
        wanted[models.Loss] = _losses(job, verdict, previous, lanes, gpus, stored.get(models.Loss, {}).values())
        wanted[models.TimeUse] = list(time_use.time_uses(verdict, timeline, lanes, gpus, job.folds))
    checksum = sha256(repr(list(wanted.values())).encode()).digest()
    if not (last and can_trust_checksum):
        _mirror(job, stored, wanted, is_live=is_live)
    elif checksum != last.checksum:
        _mirror(job, job_rows.read(job.id), wanted, is_live=is_live)
    has_stalled = any(each.kind == "stalled" for each in wanted.get(models.Loss, ()))
    return _Written(None if has_stalled or job.folds else checksum, asked)


def _rows(job: Job, verdict: Verdict, lanes: exposure.Lanes) -> _Rows:
    rows: _Rows = {
        models.NodeUsage: list(exposure.node_usage(lanes)),
        models.RunInterval: exposure.run_intervals(lanes),
        models.Strike: list(strikes.strikes(verdict)),
        models.Eviction: [each._replace(pool=storable(each.pool)) for each in evictions.evictions(verdict)],
    }
    if not job.imported:  # an import says nothing about the node's present state
        rows[models.JobFault] = list(faulty.job_faults(verdict, lanes))
    return rows


def _mirror(job: Job, stored: dict[Any, dict[int, Any]], wanted: _Rows, *, is_live: bool) -> None:
    differences = {model: job_rows.difference(stored.get(model, {}), rows) for model, rows in wanted.items()}
    if not (changed := {model: each for model, each in differences.items() if any(each)}):
        return
    with transaction.atomic():
        for model, difference in changed.items():
            job_rows.write(job.id, model, difference)
        if faults := changed.get(models.JobFault):
            touched: list[Any] = [*(stored[models.JobFault][id] for id in faults.stale), *faults.missing]
            changes.mark(job.cluster, (each.node for each in touched), is_live)


def _losses(
    job: Job,
    verdict: Verdict,
    previous: Verdict | None,
    lanes: exposure.Lanes,
    gpus: dict[str, int],
    known: Collection[Any],
) -> list[losses.Loss]:
    """Stalls, and losses inside a compacted range, are carried over from the `known` rows."""
    stalled = (exposure.Interval(each.start, each.end) for each in known if each.kind == "stalled")
    seen = losses.losses(verdict, compacted.outside(lanes, job.folds), gpus, stalls.stalls(verdict, previous, stalled))
    return [*seen, *(loss for compacted_range in job.folds for loss in compacted.carried(known, compacted_range))]


def _horizon(job: Job, verdict: Verdict) -> float:
    if verdict.state in FINISHED:
        return verdict.ended_at.timestamp() if verdict.ended_at else 0
    return last_evidence(reading.job_facts(job)) if job.imported else inf


def _samples(timeline: Timeline) -> dict[str, str]:
    """The UID of one pod for each role. Pods of a role have the same GPUs, but a launcher may have none."""
    return {_INDEX.sub("", lane.replica): lane.spans[-1].pod_uid or "" for lane in timeline.lanes if lane.spans}


def _asked_gpus(job: Job, timeline: Timeline, known: dict[str, int]) -> dict[str, int]:
    """The GPUs that each role's sample pod requested, by its UID."""
    uids = [uid for uid in _samples(timeline).values() if uid][:MOST_ROLES]
    asked = {uid: known[uid] for uid in uids if uid in known}
    if unread := [uid for uid in uids if uid not in known]:
        rows = Fact.objects.filter(cluster=job.cluster, uid__in=unread).values_list("data", flat=True)
        asked |= {pod.uid: pod.gpus for pod in map(decode_fact, rows) if isinstance(pod, PodFact)}
    return asked


def _gpus(verdict: Verdict, timeline: Timeline, asked: dict[str, int]) -> dict[str, int]:
    """The GPUs of each replica."""
    samples, even = _samples(timeline), verdict.gpus // max(verdict.replicas, 1)
    return {lane.replica: asked.get(samples.get(_INDEX.sub("", lane.replica), ""), even) for lane in timeline.lanes}
