"""What a made-up training script prints, and what torchrun prints when one of its ranks fails."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random

from ingest.demo.simulation.failures import Failure
from ingest.demo.simulation.nodes import GPUS

Line = tuple[float, str]

STARTUP_SECONDS = 70
SLOWDOWN = 1.9
_SAVE_SECONDS = 18
_LAUNCHER = "site-packages/torch/distributed/elastic/multiprocessing/api.py"


def stamped(lines: list[Line]) -> str:
    """The lines as `kubectl logs --timestamps` prints them."""
    return "".join(f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S.%fZ} {text}\n" for at, text in lines)


@dataclass
class Trainer:
    """Rank 0's output. The trainer keeps its last checkpoint from one attempt to the next."""

    random: Random
    total_steps: int
    seconds_per_step: float
    log_every: int
    save_every: int  # a multiple of log_every
    slow_from: float | None = None  # the time from which steps take SLOWDOWN times as long
    checkpoint: int = field(default=0, init=False)

    def train(self, start: float, stop: float) -> Iterator[Line]:
        """Goes on from the last checkpoint, until the last step or the time `stop`."""
        at, step = start + STARTUP_SECONDS, self.checkpoint
        if step and at < stop:
            yield at, f"Resumed from checkpoint at step {step}"
        while step < self.total_steps:
            pace = self.seconds_per_step * self.random.uniform(0.98, 1.03)
            if self.slow_from and at >= self.slow_from:
                pace *= SLOWDOWN
            at, step = at + pace * self.log_every, step + self.log_every
            if at >= stop:
                return
            yield at, f"step {step}/{self.total_steps} | loss {self._loss(step):.4f} | {pace:.2f} s/step"
            if step % self.save_every == 0 and at + _SAVE_SECONDS < stop:
                yield at + 0.1, f"Saving checkpoint at step {step}"
                at, self.checkpoint = at + _SAVE_SECONDS, step
                yield at, f"Saved checkpoint at step {step}"

    def _loss(self, step: int) -> float:
        return float(1.6 + 5 / (1 + 60 * step / self.total_steps) ** 0.7 + self.random.gauss(0, 0.025))


def startup(at: float, pod: str, replica: int, replicas: int) -> list[Line]:
    first = replica * GPUS
    return [
        (at + 4, f"{pod}:71:71 [0] NCCL INFO NCCL version 2.26.2+cuda12.8"),
        (at + 9, f"Ranks {first} to {first + GPUS - 1} of {replicas * GPUS} are ready on {pod}"),
    ]


def crash(at: float, pod: str, replica: int, failure: Failure) -> list[Line]:
    """One rank's traceback, and torchrun's report of it a second later."""
    local_rank = failure.local_rank
    rank, pid, reported = replica * GPUS + local_rank, 71 + local_rank, datetime.fromtimestamp(at + 1, UTC)
    traceback = ["Traceback (most recent call last):"]
    for frame in failure.frames:
        traceback += [f'  File "{frame.file}", line {frame.line}, in {frame.function}', f"    {frame.code}"]
    report = [
        f"E{reported:%m%d %H:%M:%S.%f} 1 {_LAUNCHER}:874] failed (exitcode: 1) local_rank: {local_rank} (pid: {pid}) "
        "of binary: /opt/conda/bin/python",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
        "=" * 60,
        "/workspace/train.py FAILED",
        "-" * 60,
        "Root Cause (first observed failure):",
        "[0]:",
        f"  time      : {reported:%Y-%m-%d_%H:%M:%S}",
        f"  host      : {pod}",
        f"  rank      : {rank} (local_rank: {local_rank})",
        f"  exitcode  : 1 (pid: {pid})",
        "=" * 60,
    ]
    warning = [(at - 0.5, f"{pod}:{pid}:412 [{local_rank}] {failure.warning}")] if failure.warning else []
    raised = [(at, f"[rank{rank}]: {text}") for text in (*traceback, failure.error)]
    return warning + raised + [(at + 1, text) for text in report]
