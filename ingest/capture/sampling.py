"""Periodically samples running logs, to notice a stalled job and failures that torchrun hides."""

import random
import time
from dataclasses import dataclass, field

from history.evidence import LogKey
from ingest.capture.runs import Run

LONGEST_INTERVAL = 300


@dataclass
class _SamplingPass:
    due: float
    last_active: LogKey | None = None  # the run that last proved the job alive
    asked: Run | None = None
    left: list[Run] = field(default_factory=list)


class Sampler:
    """Samples a job's replicas one by one, and stops at the first that still prints."""

    def __init__(self, stalled_after: float) -> None:
        self._stalled_after = stalled_after
        self._interval = min(stalled_after / 4, LONGEST_INTERVAL)
        self._passes: dict[int, _SamplingPass] = {}

    def due(self, running: dict[int, dict[LogKey, Run]]) -> list[Run]:
        """The first run to sample of each job that is due."""
        if not self._stalled_after:
            return []
        now, first = time.time(), []
        self._passes = {
            job_id: self._passes.get(job_id) or _SamplingPass(now + self._interval * random.uniform(0.2, 1))
            for job_id in running
        }
        for job_id, turn in self._passes.items():
            if now >= turn.due:
                runs = list(running[job_id].values())
                # A job without accelerators is never reported as stalled, so one sample is enough.
                runs = runs if any(run.shows_progress for run in runs) else runs[:1]
                turn.left = sorted(
                    runs, key=lambda run: (run.key == turn.last_active, run.shows_progress, -(run.started or 0))
                )
                first.append(self._ask(turn))
        return first

    def record(self, run: Run, last_line: float | None) -> Run | None:
        """Records a sample's result, and returns the next run to sample, if any."""
        turn = self._passes.get(run.key.job_id)
        if turn is None or turn.asked is None or turn.asked.key != run.key:
            return None
        turn.asked = None
        silent_at = max(last_line or 0, run.started or 0) + self._stalled_after
        if run.shows_progress and time.time() <= silent_at:
            turn.last_active, turn.left, turn.due = run.key, [], min(turn.due, silent_at + 1)
        return self._ask(turn) if turn.left else None

    def _ask(self, turn: _SamplingPass) -> Run:
        """If the log cannot be fetched, no result comes and the job is not reported as stalled in this pass."""
        turn.due = time.time() + self._interval
        turn.asked = turn.left.pop()
        return turn.asked
