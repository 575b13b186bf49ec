"""What the demo shows, and when."""

import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from history import verdicts
from history.fleet import nodes
from history.outbreaks import regrouping
from ingest.demo.disguise import disguised
from ingest.demo.player import Player
from ingest.demo.simulation.feed import Feed, store_objects
from ingest.demo.simulation.objects import HOUR, MINUTE
from ingest.demo.simulation.scenario import Scenario
from ingest.files.importing import import_recordings
from ingest.files.reading import read
from ingest.files.recording import Recording

CLUSTER = "demo"
RECORDINGS = Path(__file__).parent / "recordings"
LABELS = {"evidence": "recorded"}
TICK = 0.25
REPEAT_AFTER = 3 * MINUTE
MOST_REPEATS = 60


class RecordedJob(NamedTuple):
    recording: str
    namespace: str
    name: str = ""  # empty where Flyte or Metaflow named the job
    ago: int = 0  # seconds since it began


RECORDED = (
    RecordedJob("pytorch-healthy", "speech", "asr-distill", 47 * MINUTE),
    RecordedJob("pytorch-exitcode-loop", "recsys", "ranker-daily", MINUTE),
    RecordedJob("job-child-oom", "vision", "vit-finetune", 12 * MINUTE),
    RecordedJob("pytorch-flyte-error-documents", "forecasting", ago=35 * MINUTE),
    RecordedJob("job-spot-reclaim", "vision", "clip-pretrain", 95 * MINUTE),
    RecordedJob("job-node-lost", "llm", "reward-model", 3 * HOUR),
    RecordedJob("jobset-drain-then-bug", "llm", "moe-ablation", 7 * HOUR),
    RecordedJob("mpijob-rank-segfaults", "speech", "tts-vocoder", 20 * HOUR),
    RecordedJob("job-autoscaler-metaflow", "recsys", ago=30 * HOUR),
    RecordedJob("job-rank-hangs", "llm", "long-context", 52 * HOUR),
    RecordedJob("accelerate-rank-raises", "llm", "instruct-tune", 22 * MINUTE),
)
LIVE = RecordedJob("pytorch-one-crash-spends-backoff", "llm", "chat-sft", 4)


def store_recordings() -> None:
    """Imports them, so that each job's clock stops with its recording, and no bucket is asked for its documents."""
    import_recordings([_recording(job, number) for number, job in enumerate(RECORDED)], CLUSTER)


class Simulation:
    """The made-up cluster. Its jobs are stored as watched ones, since an import makes no node faulty."""

    def __init__(self, now: float) -> None:
        self._scenario = Scenario(now)
        self._featured = [Feed(CLUSTER, job) for job in self._scenario.featured]
        history = (Feed(CLUSTER, job) for job in self._scenario.history)
        self._backlog = deque(sorted(history, key=lambda feed: feed.ends))

    def store_featured(self) -> None:
        """Stores and diagnoses the nodes and the jobs of the tour, so that the first page has them."""
        store_objects(CLUSTER, [each for node in self._scenario.cluster.nodes.values() for each in node.watch_events()])
        self.play(time.time())
        while verdicts.refresh_due() + nodes.read_changed() + regrouping.run_once():
            pass

    def play(self, until: float) -> None:
        """Adds the new lines of the jobs that are still training."""
        for feed in self._featured:
            feed.play(until)
        self._featured = [feed for feed in self._featured if feed.ends > until]

    def store_some_history(self) -> bool:
        """Stores the next few finished jobs, and returns False if there were none."""
        feeds = [self._backlog.popleft() for _ in range(min(len(self._backlog), 4))]
        for feed in feeds:
            with transaction.atomic():  # or the job would be diagnosed once before its logs are there
                feed.play(feed.ends)
        return bool(feeds)


def run(simulation: Simulation, stopping: threading.Event) -> None:
    """Runs beside the server. It stores the history, and replays one failure in real time, again every few minutes."""
    repeats, player = 0, None
    while not stopping.wait(0.02 if simulation.store_some_history() else TICK):
        now = time.time()
        if player is None or (now > player.ends + REPEAT_AFTER and repeats < MOST_REPEATS):
            job = LIVE._replace(name=f"{LIVE.name}-{repeats + 1}")
            repeats, player = repeats + 1, Player(CLUSTER, _recording(job, len(RECORDED) + repeats))
        player.play(now)
        simulation.play(now)


def _recording(job: RecordedJob, number: int) -> Recording:
    recording = read([RECORDINGS / f"{job.recording}.tar.gz"])
    begins = time.time() - job.ago
    return disguised(recording, begins=begins, namespace=job.namespace, name=job.name, number=number, labels=LABELS)
