"""The first list of a cluster with 150,000 pods, a tenth of which belong to running training jobs."""

import time
from collections.abc import Iterator

from benchmarks import workload
from benchmarks.rig import Figure, Rig

REPLICAS = 20


def measure(rig: Rig) -> Iterator[Figure]:
    model = workload.recorded(workload.HEALTHY)
    jobs = [workload.job(model, number, REPLICAS) for number in range(rig.scaled(750))]
    running = workload.latest(workload.while_running(workload.stream(jobs))[0])
    ours = len(jobs) * REPLICAS
    everything = sorted(running + workload.foreign_pods(9 * ours), key=lambda event: event.blanks[b"job_uid"])
    rig.replay.publish(workload.nodes() + everything)
    rig.serve(wait=False)
    began = time.monotonic()
    seconds = rig.until(rig.diagnosed) - began
    assert rig.right([job._replace(state="running") for job in jobs])
    assert rig.one("SELECT count(*) FROM history_fact WHERE type = 'pod'") == ours
    peak = rig.mebibytes("VmHWM")
    yield Figure(f"{10 * ours:,} pods: watcher's peak memory", f"{peak:.0f} MiB", peak < 250)
    yield Figure(f"to the verdicts of {len(jobs)} jobs", f"{seconds:.1f} s")
