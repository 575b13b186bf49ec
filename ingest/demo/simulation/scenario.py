"""What happens in the made-up cluster. docs/jobs/demo.md is a tour of it."""

from collections.abc import Sequence
from math import inf
from random import Random

from ingest.demo.simulation import failures
from ingest.demo.simulation.failures import REPAIR_SECONDS, Failure
from ingest.demo.simulation.jobs import SimulatedJob, Workload, name_suffix
from ingest.demo.simulation.logs import Trainer
from ingest.demo.simulation.nodes import Cluster, Node, Pool
from ingest.demo.simulation.objects import DAY, HOUR, MINUTE

DAYS = 28

H100 = Pool("h100", 32, "NVIDIA-H100-80GB-HBM3")
A100 = Pool("a100", 16, "NVIDIA-A100-SXM4-80GB")
SPOT = Pool("spot", 12, "NVIDIA-A100-SXM4-80GB", "spot")

BROKEN_GPU_NODE, FLAKY_LINK_NODE = "h100-07", "h100-21"

PRETRAIN = Workload("llm", "base-70b", "pretraining", H100, 8, hours=30)
MIXTURE = Workload("llm", "moe-16b", "pretraining", H100, 4, hours=26, retries=True)
CAPTIONER = Workload("vision", "captioner", "multimodal", H100, 2, hours=3, arguments=("--max-image-size=336",))
ABLATION = Workload("llm", "data-ablation", "pretraining", H100, 4, hours=14, retries=True)
PREFERENCE = Workload("llm", "preference-tune", "post-training", H100, 2, hours=7)
DIFFUSION = Workload("vision", "diffusion", "image-generation", H100, 4, hours=20, retries=True)
DETECTOR = Workload("vision", "detector", "perception", SPOT, 2, hours=9, retries=True)
TRANSCRIBER = Workload("speech", "transcriber", "speech-recognition", A100, 3, hours=12)
RETRIEVAL = Workload("recsys", "two-tower", "ranking", SPOT, 3, hours=6, retries=True)
DEMAND = Workload("forecasting", "demand", "supply-planning", A100, 2, hours=4)

# Each routine workload: how many times it runs, and the failures that some of those runs meet.
ROUTINE: dict[Workload, tuple[int, list[Failure]]] = {
    ABLATION: (18, [failures.PREEMPTION] * 3 + [failures.GPU_MEMORY_ERROR, failures.DRAIN]),
    PREFERENCE: (22, [failures.GPU_OUT_OF_MEMORY] * 3 + [failures.MISSING_COLUMN] * 2),
    DIFFUSION: (14, [failures.GPU_MEMORY_ERROR, failures.DRAIN, failures.IN_HOUSE_ERROR]),
    DETECTOR: (16, [failures.SPOT_RECLAIM] * 5),
    TRANSCRIBER: (16, [failures.IN_HOUSE_ERROR] * 2 + [failures.OOM_KILL, failures.GPU_OUT_OF_MEMORY]),
    RETRIEVAL: (20, [failures.SPOT_RECLAIM] * 4 + [failures.OOM_KILL]),
    DEMAND: (20, [failures.SCALE_DOWN] * 3 + [failures.MISSING_COLUMN] * 2),
}


class Scenario:
    """The few `featured` jobs are stored before the demo opens, and one trains on after `now`. `history` follows."""

    def __init__(self, now: float) -> None:
        self._now, self._random = now, Random("scenario")
        self.cluster = Cluster([H100, A100, SPOT], created=now - (DAYS + 2) * DAY)
        # Booked first, so that they are free for the jobs that are to fail on them.
        self.cluster.nodes[BROKEN_GPU_NODE].bookings.append((now - 12 * HOUR, inf))
        flaky_times = [now - days * DAY for days in (1.4, 4.2, 9.7, 15.3, 22.6)]
        self.cluster.nodes[FLAKY_LINK_NODE].bookings += [(at, at + DAY) for at in flaky_times]

        self.featured = [self._gpu_falls_off_the_bus(), self._slows_down(), *self._new_bug(), *self._hub_outage()]
        self.history = [*self._flaky_link(flaky_times), *self._file_server_outage(), *self._routine()]

    def _gpu_falls_off_the_bus(self) -> SimulatedJob:
        created, lasts = self._now - 9.5 * HOUR, 9.35 * HOUR
        trainer = Trainer(
            Random(PRETRAIN.name), total_steps=48_000, seconds_per_step=3.6, log_every=20, save_every=1000
        )
        job = SimulatedJob(PRETRAIN, PRETRAIN.name, created, trainer)
        job.attempt(self._nodes(PRETRAIN, created, lasts, BROKEN_GPU_NODE), failures.GPU_OFF_THE_BUS, after=lasts)
        return job.finish()

    def _slows_down(self) -> SimulatedJob:
        """It is preempted, resumes from a checkpoint, and later slows down. It trains on while the demo runs."""
        created = self._now - 5 * HOUR
        trainer = Trainer(Random(MIXTURE.name), total_steps=30_000, seconds_per_step=2.1, log_every=10, save_every=500)
        trainer.slow_from = self._now - 50 * MINUTE
        job, nodes = SimulatedJob(MIXTURE, MIXTURE.name, created, trainer), self._nodes(MIXTURE, created, 2 * DAY)
        job.attempt(nodes, failures.PREEMPTION, after=2 * HOUR)
        job.attempt(nodes)
        return job.finish()

    def _new_bug(self) -> list[SimulatedJob]:
        """A good run, and then one with a new image and a new argument, in which one rank raises."""
        changed = CAPTIONER._replace(version="1.9.0", arguments=("--max-image-size=448",))
        return [
            self._run(CAPTIONER, self._now - 26 * HOUR, name="captioner-tr7x4"),
            self._run(changed, self._now - 58 * MINUTE, failures.SHAPE_MISMATCH, 40 * MINUTE, name="captioner-wq9z2"),
        ]

    def _hub_outage(self) -> list[SimulatedJob]:
        """For some minutes, every job that starts fails to download its tokenizer."""
        began, workloads = self._now - 4 * HOUR, [PREFERENCE, TRANSCRIBER, DEMAND, PREFERENCE, DEMAND]
        return [self._run(each, began + 80 * n, failures.HUB_DOWN, 25) for n, each in enumerate(workloads)]

    def _file_server_outage(self) -> list[SimulatedJob]:
        at, workloads = self._now - 11 * DAY, [ABLATION, DIFFUSION, TRANSCRIBER, RETRIEVAL, PREFERENCE, DETECTOR]
        ages = [self._random.uniform(1, 4) * HOUR for _ in workloads]
        return [
            self._run(each, at - age, failures.STALE_MOUNT, age + self._random.uniform(0, 90))
            for each, age in zip(workloads, ages, strict=True)
        ]

    def _flaky_link(self, times: Sequence[float]) -> list[SimulatedJob]:
        """One node's InfiniBand link drops now and then, and no health agent reports it."""
        workloads = [PREFERENCE, ABLATION, DIFFUSION, PREFERENCE, ABLATION]
        return [
            self._run(each, at, failures.LINK_DOWN, self._random.uniform(1, 5) * HOUR, on=FLAKY_LINK_NODE)
            for each, at in zip(workloads, times, strict=True)
        ]

    def _routine(self) -> list[SimulatedJob]:
        """Each workload's runs are spread over the weeks, and all have ended by now."""
        jobs = []
        for workload, (runs, its_failures) in ROUTINE.items():
            outcomes = self._random.sample([*its_failures, *[None] * (runs - len(its_failures))], runs)
            first, last = self._now - DAYS * DAY, self._now - _longest(workload)
            for number, failure in enumerate(outcomes):
                created = first + (last - first) * (number + self._random.random()) / runs
                after = self._random.uniform(0.1, 0.7) * workload.hours * HOUR
                wait = self._random.choice([0, 0, 0, 0, 0, 4 * MINUTE, 9 * MINUTE])
                jobs.append(self._run(workload, created, failure, after, wait=wait))
        return jobs

    def _run(
        self,
        workload: Workload,
        created: float,
        failure: Failure | None = None,
        after: float = inf,
        *,
        name: str = "",
        on: str = "",
        wait: float = 0,
    ) -> SimulatedJob:
        """One run, which meets the failure `after` seconds, `on` that node. If it retries, it then succeeds."""
        name = name or f"{workload.name}-{name_suffix(self._random)}"
        random, steps = Random(name), round(workload.hours) * 1200
        pace = random.uniform(2.6, 3.2)
        trainer = Trainer(random, steps, pace, log_every=steps // 100, save_every=steps // 10)
        job = SimulatedJob(workload, name, created, trainer)
        lasts = after if failure and not workload.retries else _longest(workload)
        nodes = self._nodes(workload, created, lasts + (REPAIR_SECONDS if failure and failure.on_node else 0), on)
        culprit = 1 if on else random.randrange(workload.replicas)
        job.attempt(nodes, failure, after=after if failure else inf, culprit=culprit, wait=wait)
        if failure and workload.retries:
            if failure.on_node or on:
                [nodes[culprit]] = self.cluster.book(workload.pool, 1, created + after, created + lasts)
            job.attempt(nodes)
        return job.finish()

    def _nodes(self, workload: Workload, start: float, lasts: float, second: str = "") -> list[Node]:
        """A node for each replica. `second` names the node of replica 1, which is booked already."""
        nodes = self.cluster.book(workload.pool, workload.replicas - bool(second), start, start + lasts + HOUR / 2)
        if second:
            nodes.insert(1, self.cluster.nodes[second])
        return nodes


def _longest(workload: Workload) -> float:
    """The most seconds that a run takes, with its slowest pace and a retry."""
    return 1.25 * workload.hours * HOUR + HOUR / 2
