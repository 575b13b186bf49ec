"""1,000 jobs that have trained for two hours go on training. What does it cost to follow them?"""

import json
import math
import os
import time
from collections.abc import Iterator

from benchmarks import workload
from benchmarks.rig import Figure, Rig, process_cpu_seconds, process_tree
from benchmarks.workload import Event

REPLICAS, AGE, PACE = 4, 7200, 2
LONGEST_SEARCH = 900  # seconds
WINDOW = 300  # seconds; long enough for every job to get every kind of sample
LINE = b"%s.250000000Z step %d/100000 | loss %.4f | lr 3.0e-04 | grad norm 0.61 | 6212 tokens/s\n"


def measure(rig: Rig) -> Iterator[Figure]:
    model, began = workload.recorded(workload.HEALTHY, ago=AGE + 60), int(time.time()) - AGE
    jobs = [workload.job(model, number, REPLICAS) for number in range(rig.scaled(1000))]
    lines = [_line(began, step) for step in range((AGE + LONGEST_SEARCH + 2 * WINDOW) // PACE)]

    def log(pod: Event, since: float, until: float) -> list[bytes]:
        """The first rank prints the steps, or in every fourth job the last. The others fall silent."""
        is_fourth = int(pod.blanks[b"job"].removeprefix(b"train")) % 4 == 0
        is_printer = int(pod.blanks[b"index"]) == (REPLICAS - 1 if is_fourth else 0)
        first, end = (max(math.ceil((at - began - 0.25) / PACE), 0) for at in (since, until))
        return lines[first:end] if is_printer else []

    rig.replay.live_log = log
    rig.replay.publish(workload.nodes() + workload.latest(workload.while_running(workload.stream(jobs))[0]))
    rig.serve()
    deadline = time.monotonic() + LONGEST_SEARCH
    # Wait out the first reading of every two-hour log, which is a start-up cost.
    while len(steps := _last_steps(rig)) < len(jobs) or time.time() - began - PACE * min(steps) > WINDOW:
        assert time.monotonic() < deadline, "the steps of some jobs were never found, or stayed old"
        time.sleep(10)
    start, cpu, requests = time.time(), _cpu_seconds(), rig.replay.requests
    time.sleep(WINDOW)
    seconds = time.time() - start
    cores, rate = (_cpu_seconds() - cpu) / seconds, (rig.replay.requests - requests) / seconds
    behind = time.time() - began - PACE * min(_last_steps(rig))
    waiting = rig.one("SELECT count(*) FROM history_job WHERE diagnosed_version < facts_version")
    assert rig.one("SELECT count(*) FROM history_job WHERE state = 'running'") == len(jobs)
    assert not rig.one('SELECT count(*) FROM history_job WHERE digest_data LIKE \'%"code":"stalled%\'')
    yield Figure(f"CPU for {len(jobs):,} running jobs, with the databases", f"{cores:.2f} of a core", cores < 0.25)
    yield Figure("API requests", f"{rate:.1f} a second", rate < 20)
    yield Figure("age of the oldest job's latest step", f"{behind:.0f} s", behind < WINDOW)
    yield Figure("jobs that still wait for a diagnosis", str(waiting), waiting < len(jobs) / 20)


def _line(began: int, step: int) -> bytes:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(began + step * PACE))
    return LINE % (stamp.encode(), step, 2 + 8 * math.exp(-step / 900) + math.sin(step) / 10)


def _last_steps(rig: Rig) -> list[int]:
    stored = rig.rows("SELECT data FROM history_attachment WHERE source = 'progress'")
    return [json.loads(data)["segments"][-1]["samples"][-1][1] for (data,) in stored]


def _cpu_seconds() -> float:
    """The CPU time of all descendants of this process, including those that have ended."""
    return sum(map(process_cpu_seconds, process_tree(os.getpid())[1:]))
