"""As `storm`, with logs of 234 KB from eight ranks a pod. The cause lies before the tail, which shows only victims."""

from collections.abc import Iterator
from datetime import datetime

from benchmarks import large_logs, workload
from benchmarks.rig import Figure, Rig
from benchmarks.rows.storm import fail

NOISE = 2000  # lines between the cause and the first timeout


def measure(rig: Rig) -> Iterator[Figure]:
    job = workload.job(workload.recorded(workload.FAILING), 0, rig.scaled(2048))
    exits = [event for event in workload.latest(job.events) if event.exited]
    began = datetime.fromisoformat(exits[0].log.split()[0].decode()).timestamp()
    victim, culprit = (_template(began, has_cause=has_cause) for has_cause in (False, True))

    def log_of(pod: workload.Event) -> bytes:
        if not pod.exited:
            return victim.partition(b"\n")[0] + b"\n"
        first = int(pod.blanks[b"index"]) * large_logs.RANKS
        ranks = {b"%d" % local: first + local for local in range(large_logs.RANKS)}
        return (culprit if pod.blanks[b"pod"].decode() == job.culprit else victim) % ranks

    rig.replay.log_of = log_of
    rig.replay.publish(workload.nodes())
    rig.serve()
    named, right, settled = fail(rig, [job])
    yield Figure(f"logs of {len(victim) / 1000:.0f} KB: pod and cause", f"{named:.1f} s")
    yield Figure("  at high confidence", f"{right:.1f} s", right < 10)
    yield Figure(f"  on all {job.replicas:,} logs", f"{settled:.1f} s")
    peak = max(rig.mebibytes("VmHWM", pid) for pid in rig.pids)
    yield Figure("peak memory of any process", f"{peak:.0f} MiB", peak < 300)
    yield Figure("stored for each pod", f"{rig.stored_bytes() / job.replicas / 1000:.0f} KB")


def _template(began: float, *, has_cause: bool) -> bytes:
    ranks = [f"%({local})d" for local in range(large_logs.RANKS)]
    lines = large_logs.lines(ranks, steps=20, noise=NOISE, has_cause=has_cause)
    return b"".join(large_logs.stamped(lines, began, 0.002))
