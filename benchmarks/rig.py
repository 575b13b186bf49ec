"""One installation of firstfault under measurement, with a view into its database and its processes."""

import contextlib
import os
import re
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from benchmarks.replay import KINDS, Replay
from benchmarks.workload import Job
from firstfault import queues
from tests.support.product import Product
from tests.support.servers import Postgres, Redis
from tests.support.waiting import eventually

MODES = ("postgres", "embedded")
MIB = 2**20


class Figure(NamedTuple):
    what: str
    value: str
    reached: bool | None = None  # None where there is no target


class Rig:
    def __init__(self, mode: str, scale: float, stack: contextlib.ExitStack) -> None:
        self.mode, self._scale = mode, scale
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="firstfault-bench-")))
        self.replay = stack.enter_context(Replay())
        self.database_url, env = "", {}
        self._servers: dict[str, Any] = {}
        if mode == "postgres":
            postgres, redis = stack.enter_context(Postgres(fsync=True)), stack.enter_context(Redis())
            self._servers = {"Postgres": postgres, "Redis": redis}
            self.database_url = postgres.new_database()
            env = {"DATABASE_URL": self.database_url, "REDIS_URL": redis.url}
        self.product = Product(self.folder, FIRSTFAULT_API_REQUESTS_PER_MINUTE=10**6, **env)
        self._stack = stack
        stack.callback(self.product.close)

    def scaled(self, size: int) -> int:
        return max(round(size * self._scale), 1)

    def serve(self, kubeconfig: Path | None = None, *, wait: bool = True) -> None:
        """With default settings. With Postgres that is one Celery worker for the watch, and two for all else."""
        self.product.env["KUBECONFIG"] = str(kubeconfig or self.replay.kubeconfig(self.folder))
        self.product.serve()
        if self.database_url:
            second = self.product.spawn("celery", "-A", "firstfault", "worker", "-n", "second", "-X", queues.WATCH)
            second.wait_for(lambda: "[queues]" in second.output)
        self._database: Any = (
            psycopg.connect(self.database_url, autocommit=True)
            if self.database_url
            else sqlite3.connect(self.product.home / "firstfault.sqlite3", timeout=60, isolation_level=None)
        )
        self._stack.callback(self._database.close)
        if wait:
            self.until(lambda: self.one("SELECT count(*) FROM ingest_stream WHERE state = 'watching'") >= len(KINDS))
            # wait until the listed nodes have been read
            self.until(lambda: not self.one("SELECT count(*) FROM fleet_nodechange"))

    def execute(self, statement: str) -> Any:
        return self._database.execute(statement)

    def rows(self, query: str) -> list[Any]:
        return list(self.execute(query))

    def one(self, query: str) -> Any:
        return self.rows(query)[0][0]

    def until(self, check: Callable[[], object]) -> float:
        """Waits for `check` to pass, and returns the time at which it did."""
        try:
            eventually(check, timeout=240, every=0.05)
        except AssertionError as error:
            raise SystemExit(f"{error}\n{self.product.output[-4000:]}") from None
        return time.monotonic()

    def stored(self) -> bool:
        """Whether every event that was published has been committed."""
        versions = dict(self.rows("SELECT resource, resource_version FROM ingest_stream"))
        stored = {KINDS.get(name.partition(".")[0]): version for name, version in versions.items() if version}
        return all(int(stored.get(kind, 0)) >= sent[-1][0] for kind, sent in self.replay.history.items() if sent)

    def diagnosed(self) -> bool:
        return self.stored() and not self.one(
            "SELECT count(*) FROM history_job WHERE diagnosed_version < facts_version"
        )

    def right(self, jobs: Sequence[Job]) -> bool:
        """Whether each job's stored verdict is the recording's truth: its state, one incident, the pod, the cause."""
        found = self.rows(
            "SELECT uid, state, replicas, pod, i.category, confidence "
            "FROM history_job j LEFT JOIN history_incident i ON i.job_id = j.id"
        )
        uids = {job.uid for job in jobs}
        causes = {job.uid: (job.culprit, "user_error", "high") if job.culprit else (None,) * 3 for job in jobs}
        wanted = sorted((job.uid, job.state, job.replicas, *causes[job.uid]) for job in jobs)
        # one error in several teams is an outbreak, which lowers confidence
        if sum(bool(job.culprit) for job in jobs) >= 3:
            found = [(*row[:-1], "high" if row[-1] == "medium" else row[-1]) for row in found]
        wrong = set(wanted) ^ {tuple(row) for row in found if row[0] in uids}
        assert not wrong, sorted(wrong, key=str)[:4]
        return True

    def settle(self, jobs: Sequence[Job]) -> float:
        """Waits for every pod's final log, and checks that the verdicts are still right with all of them in."""
        pods = sum(job.replicas for job in jobs)
        self.until(lambda: self.one("SELECT count(*) FROM history_log WHERE missing = '' AND checked IS NULL") >= pods)
        settled = self.until(self.diagnosed)
        self.right(jobs)
        assert self.one("SELECT count(*) FROM history_fact WHERE type = 'pod' AND job_id IS NOT NULL") == pods
        return settled

    def stored_bytes(self) -> int:
        if self.database_url:
            return int(self.one("SELECT pg_database_size(current_database())"))
        return int(self.one("PRAGMA page_count") * self.one("PRAGMA page_size"))

    @property
    def watcher(self) -> int:
        """The id of the process that watches: the Celery worker, or the whole embedded server."""
        return int(self.one("SELECT holder FROM ingest_shard").rpartition(":")[2])

    @property
    def web_server(self) -> int:
        return int(self.product.processes[0].child.pid)

    @property
    def pids(self) -> list[int]:
        """The ids of firstfault's own processes."""
        return [pid for process in self.product.processes for pid in process_tree(process.child.pid)]

    def mebibytes(self, field: str = "VmRSS", pid: int = 0) -> float:
        status = Path(f"/proc/{pid or self.watcher}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        return process_cpu_seconds(self.watcher)

    def cpu_by_process(self) -> dict[str, float]:
        """Seconds so far. The benchmark's own process is also the stand-in for the API server."""
        used, watcher = defaultdict(float, benchmark=time.process_time()), self.watcher
        for pid in self.pids:
            used["watcher" if pid == watcher else "our other processes"] += process_cpu_seconds(pid)
        for name, server in self._servers.items():
            used[name] = sum(map(process_cpu_seconds, process_tree(server.process.child.pid)))
        return used


def process_tree(pid: int) -> list[int]:
    children = defaultdict(list)
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            children[int(path.read_text().rpartition(")")[2].split()[1])].append(int(path.parent.name))
    family = [pid]
    for member in family:
        family += children[member]
    return family


def process_cpu_seconds(pid: int) -> float:
    """The CPU time of a process and of its children that have ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return 0


@contextlib.contextmanager
def rig(mode: str, scale: float) -> Iterator[Rig]:
    with contextlib.ExitStack() as stack:
        yield Rig(mode, scale, stack)


def cpu_figures(before: dict[str, float], after: dict[str, float]) -> Iterator[Figure]:
    """The CPU used between two readings of `Rig.cpu_by_process`."""
    for name, seconds in after.items():
        yield Figure(f"  CPU of {name}", f"{seconds - before.get(name, 0):.1f} s")


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
