"""`diagnose` alone, and what ten times the replicas, incidents or log costs. Time is CPU time."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from benchmarks import workload
from benchmarks.rig import MIB, Figure
from diagnosis.assembly import assemble
from diagnosis.diagnose import diagnose
from diagnosis.facts import JobFacts, LogFact
from diagnosis.logs.reader import summarize
from diagnosis.masking import mask
from diagnosis.objects.observing import observe
from diagnosis.times import moment
from tests.diagnosis.log_parts import prefixed, rank, torchrun, traceback

RUNS = 7
RANKS = 8
Work = Callable[[], None]


def measure() -> Iterator[Figure]:
    cases = (
        ("replicas", _replicas, 2048),
        ("pods of 8 ranks, of which one hangs", _ranks, 2048),
        ("incidents", _incidents, 500),
        ("log lines", _log, 200_000),
    )
    for what, prepare, size in cases:
        (small_time, small_memory), (seconds, memory) = _cost(prepare(round(size / 10))), _cost(prepare(size))
        ratios = seconds / small_time, memory / small_memory
        reached = seconds < 1 if prepare in (_replicas, _ranks) else None
        yield Figure(f"{size:,} {what}", f"{seconds:.3f} s, {memory / MIB:.0f} MiB", reached)
        yield Figure("  against a tenth: time, memory", "{:.1f}×, {:.1f}×".format(*ratios), max(ratios) <= 12)


def _cost(work: Work) -> tuple[float, int]:
    times = []
    for _ in range(RUNS):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def _replicas(count: int) -> Work:
    job = workload.job(workload.recorded(workload.FAILING), 0, count, start=time.time() - 18)
    return partial(_diagnose, _facts(job.events), [job.culprit])


def _ranks(count: int) -> Work:
    """No log shows a cause, so every rank's outcome must be weighed."""
    job = workload.job(workload.recorded(workload.FAILING), 0, count, start=time.time() - 18)
    facts = _facts(job.events)
    hung = next(number for number, log in enumerate(facts.logs) if log.pod == job.culprit) * RANKS + 5
    timed_out = traceback("RuntimeError: Timed out waiting 1800000ms for recv operation to complete")
    stamp = f"{moment(time.time() - 5).isoformat()} "
    for number, log in enumerate(facts.logs):
        first = number * RANKS
        lines = [rank(each, timed_out) for each in range(first, first + RANKS) if each != hung]
        text = "\n".join([*lines, torchrun(first, (0, 1), stopped=range(1, RANKS))])
        facts.logs[number] = replace(log, summary=summarize(prefixed(stamp, text)))

    def find_the_rank() -> None:
        first = diagnose(facts, time.time()).verdict.first_failure
        assert first is not None
        assert (first.pod, first.rank, first.category) == (job.culprit, hung, "hang")

    return find_the_rank


def _incidents(count: int) -> Work:
    """A job whose four pods fail and are replaced once a minute."""
    attempts, events = [], []
    for number in range(count):
        ago = 60 * (count - number)
        model = workload.recorded(workload.FAILING, ago)
        attempts.append(workload.job(model, 0, 4, start=time.time() - ago - 18, attempt=number))
        events += workload.of_kind("Pod", attempts[-1].events)
    created = attempts[0].events[0].edited(b'"backoffLimit":0', b'"backoffLimit":100000')
    return partial(_diagnose, _facts([created, *events]), [attempt.culprit for attempt in attempts])


def _facts(events: list[workload.Event]) -> JobFacts:
    seen = (observe(event.line.type, event.object(version), event.at) for version, event in enumerate(events, 1))
    pods = ((pod.blanks, summarize(pod.log.decode())) for pod in workload.of_kind("Pod", workload.latest(events)))
    logs = [
        LogFact(
            pod=pod[b"pod"].decode(), pod_uid=pod[b"pod_uid"].decode(), container="main", restart=0, summary=summary
        )
        for pod, summary in pods
    ]
    return assemble((each.fact for each in seen if each), logs)[0]


def _diagnose(facts: JobFacts, culprits: list[str]) -> None:
    assert [incident.first_failure.pod for incident in diagnose(facts, time.time()).verdict.incidents] == culprits


def _log(lines: int) -> Work:
    job = workload.job(workload.recorded(workload.FAILING), 0, 1)
    ending = workload.of_kind("Pod", job.events)[-1].log.decode()
    stamp = ending.partition(" ")[0]
    text = "".join(f"{stamp} step {step} rank 0 loss {1 / (step + 1):.4f}\n" for step in range(lines)) + ending

    def read() -> None:
        assert "cannot be multiplied" in summarize(mask(text)).failed_attempts[-1].logged_error.message

    return read
