"""An hour's churn, as fast as it is taken: six times over, 2,048 pods start, end and are deleted."""

from collections.abc import Iterator

from benchmarks import workload
from benchmarks.rig import MIB, Figure, Rig

WAVES = 6


def measure(rig: Rig) -> Iterator[Figure]:
    rig.replay.publish(workload.nodes())
    rig.serve()
    rig.until(rig.stored)
    empty, size = rig.stored_bytes(), rig.scaled(128)
    everything, memory = [], []
    for wave in range(WAVES):
        jobs = workload.jobs(range(wave * size, (wave + 1) * size))
        everything += jobs
        events = workload.stream(jobs)
        rig.replay.publish(events)
        rig.settle(everything)
        rig.replay.publish(workload.deletions(events))
        rig.until(rig.stored)
        memory.append(rig.mebibytes())
    rig.settle(everything)
    assert not rig.one("SELECT count(*) FROM history_fact WHERE type = 'pod' AND NOT gone")
    pods, stored = sum(job.replicas for job in everything), rig.stored_bytes() - empty
    flat = memory[-1] < 1.05 * memory[WAVES // 2 - 1]
    yield Figure("watcher's memory after each wave", " ".join(f"{each:.0f}" for each in memory) + " MiB", flat)
    yield Figure(f"stored a pod, of {pods:,}", f"{stored / pods / 1000:.1f} KB ({stored / MIB:.0f} MiB in all)")
