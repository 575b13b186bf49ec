"""Finds the replica of each job that prints training progress, and periodically fetches its new lines."""

import random
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from diagnosis.progress import divergence, resumption, slowdown, stall
from diagnosis.progress.series import Series
from history.evidence import LogKey
from ingest.capture.runs import Run

SAMPLES_A_SECOND = 5  # over all jobs of a shard. With more jobs, each is asked less often
LONGEST_SEARCH_PAUSE = 1800  # seconds between two fetches for a job that prints no progress
SEARCH_SLOWS_BY = 5  # the pause between fetches is the time searched so far, divided by this
CHECKPOINTS_EVERY = 8  # samples. Where the last rank prints the steps, the first may print the checkpoints
# Rate limits on the diagnoses caused by samples that change no finding: for the shard, and for one job.
DIAGNOSES_A_SECOND = 1
PODS_A_SECOND = 8
# With more than MANY_JOBS jobs, a job that makes progress has its whole tail sampled once in TAIL_EVERY turns.
MANY_JOBS, TAIL_EVERY = 300, 6


class ProgressRequest(NamedTuple):
    run: Run
    since: float | None = None  # the timestamp of the last line that was read


@dataclass
class _JobState:
    due: float
    searching_since: float | None
    marked_at: float = 0
    printer: LogKey | None = None
    rank_order: tuple[int, ...] | None = None  # of the printer, so that its replacement is tried first
    since: float | None = None
    is_stepping: bool = False
    first_rank_since: float | None = None
    turns: int = 0
    symptoms: "_Symptoms | None" = None
    stepped_at: float = 0
    starts_at_last_tail: int = 1
    tail_turns: int = field(default_factory=lambda: random.randrange(TAIL_EVERY))


class ProgressSampler:
    def __init__(self, interval: float, silence: float) -> None:
        """An `interval` of 0 turns sampling off."""
        self._interval, self._silence = interval, silence
        self._jobs: dict[int, _JobState] = {}

    def due(self, running: dict[int, dict[LogKey, Run]]) -> list[ProgressRequest]:
        if not self._interval:
            return []
        now, interval = time.time(), max(self._interval, len(running) / SAMPLES_A_SECOND)
        if running.keys() != self._jobs.keys():
            self._jobs = {
                job_id: self._jobs.get(job_id) or _JobState(now + interval * random.uniform(0.2, 1), now)
                for job_id in running
            }
        requests = []
        for job_id, job in self._jobs.items():
            runs = running[job_id]
            if job.printer and job.printer not in runs:  # the printer has ended, so search again
                job.printer, job.searching_since, job.turns = None, now, 0
            if now >= job.due:
                searched = now - (job.searching_since or now)
                job.due = now + max(interval, min(searched / SEARCH_SLOWS_BY, LONGEST_SEARCH_PAUSE))
                requests += self._requests(job, runs)
                job.turns += 1
        return requests

    def record(self, job_id: int, series: Series, running: dict[LogKey, Run]) -> bool:
        """Records a job's series after one of its logs was read. Returns whether the job needs a new diagnosis."""
        job, now = self._jobs.get(job_id), time.time()
        if job is None or not series.segments:
            return False
        latest = series.segments[-1]
        key = LogKey(job_id, latest.pod, latest.pod_uid, latest.container, latest.restart)
        symptoms = _symptoms(series, self._silence)
        if key in running and latest.cursor:
            if job.printer is None:
                job.due = min(job.due, now + max(self._interval, len(self._jobs) / SAMPLES_A_SECOND))
            job.printer, job.rank_order, job.searching_since = key, running[key].rank_order, None
            job.since, job.stepped_at = latest.cursor.read_until, latest.last.at or 0
            job.is_stepping = not (symptoms.stalled or latest.cursor.signs.is_announced)
        pause = max(len(self._jobs) / DIAGNOSES_A_SECOND, len(running) / PODS_A_SECOND)
        is_due = symptoms != job.symptoms or now >= job.marked_at + pause
        job.symptoms, job.marked_at = symptoms, now if is_due else job.marked_at
        return is_due

    def can_skip_tail(self, job_id: int) -> bool:
        """Call it when a job's tail is due. Recent steps may already show that it has not stalled or restarted."""
        job = self._jobs.get(job_id)
        if job is None or job.symptoms is None or len(self._jobs) <= MANY_JOBS:
            return False
        is_recent = time.time() - job.stepped_at < min(2 * len(self._jobs) / SAMPLES_A_SECOND, self._silence / 2)
        has_restarted = job.symptoms.starts != job.starts_at_last_tail
        job.tail_turns, job.starts_at_last_tail = job.tail_turns + 1, job.symptoms.starts
        is_healthy = job.printer is not None and job.is_stepping and is_recent and not has_restarted
        return is_healthy and job.tail_turns % TAIL_EVERY != 0

    def _requests(self, job: _JobState, runs: dict[LogKey, Run]) -> list[ProgressRequest]:
        if job.printer is None:
            return [ProgressRequest(_candidate(job, runs))]
        requests = [ProgressRequest(runs[job.printer], job.since)]
        if not job.is_stepping and job.turns % 3 == 0:  # an elastic job may have given rank 0 to another pod
            requests.append(ProgressRequest(_candidate(job, runs, job.turns // 3)))
        elif job.turns % CHECKPOINTS_EVERY == 0:
            requests.append(ProgressRequest(min(runs.values(), key=lambda run: run.rank_order), job.first_rank_since))
            job.first_rank_since = job.since
        return requests[:1] if requests[-1].run.key == job.printer else requests


def _candidate(job: _JobState, runs: dict[LogKey, Run], turn: int | None = None) -> Run:
    """Cycles through the likeliest printer, the last rank, the first rank and one of the others."""
    ordered = sorted(runs.values(), key=lambda run: (run.rank_order, run.key))
    likeliest = next((run for run in ordered if run.rank_order == job.rank_order), ordered[0])
    cycle, place = divmod(job.turns if turn is None else turn, 4)
    return (likeliest, ordered[-1], ordered[0], ordered[(cycle + 1) % len(ordered)])[place]


class _Symptoms(NamedTuple):
    """What findings and alerts depend on. A change in any of these is diagnosed at once."""

    starts: int
    stalled: bool
    slowed_down: bool
    diverged: bool
    not_resumed: bool


def _symptoms(series: Series, silence: float) -> _Symptoms:
    return _Symptoms(
        sum(segment.dropped_before + 1 for segment in series.segments),
        stall.find(series, silence) is not None,
        slowdown.find(series) is not None,
        divergence.find(series) is not None,
        resumption.find(series) is not None,
    )
