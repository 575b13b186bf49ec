"""A GPU may run out of memory because most of it was in use before the pod started."""

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.health.dcgm import SOURCE, HeldMemory, Report, short_name
from diagnosis.pods import main_runs
from diagnosis.signals import Signal, step
from diagnosis.stages import REVISIONS

_GIB = 2**30


@REVISIONS.rule("gpu-memory-taken-before")
def taken_before(signals: list[Signal], context: JobContext) -> list[Signal] | None:
    """If a GPU ran out of memory, and DCGM shows that most of it was in use before the pod started, the advice is to
    free it or run elsewhere.
    """
    found = [held for report in context.attached(SOURCE, Report) for held in report.held]
    return [_explained(context, signal, found) for signal in signals] if found else None


def _explained(context: JobContext, signal: Signal, found: list[HeldMemory]) -> Signal:
    if signal.category != "gpu_oom" or signal.pod is None or signal.attempt.restart > 0:
        return signal
    pod = context.host_of(signal.pod, signal.peer, signal.place.rank, signal.at) or signal.pod
    held = next((each for each in found if _belongs_to(each, pod) and _fits(each, signal)), None)
    if held is None:
        return signal
    gpu = short_name(held.gpu, held.node)
    amount = f"{held.bytes_used / _GIB:,.1f} of {held.bytes_total / _GIB:,.1f} GiB"
    holder = "Another pod had that GPU too." if held.is_shared else "No pod had that GPU then."
    text = f"DCGM showed {amount} in use on {gpu} before {pod.name} started on it. {holder}"
    if held.is_shared:
        advice = f"Another pod was using {amount} of {gpu}. Ask for a GPU that is not shared, or run elsewhere."
    else:
        advice = f"{amount} of {gpu} was taken before the pod started. End the process left there, or run elsewhere."
    return replace(signal, advice=advice, steps=[*signal.steps, step("node", text, held.at, pod)])


def _belongs_to(held: HeldMemory, pod: PodFact) -> bool:
    """Compares the start time too, since a replacement pod may have the same name."""
    return held.pod == f"{pod.namespace}/{pod.name}" and any(run.started == held.at for run in main_runs(pod)[:1])


def _fits(held: HeldMemory, signal: Signal) -> bool:
    """False if the process had allocated more than was left: then it used another GPU, or the memory was freed."""
    allocated = signal.details.get("bytes_allocated")
    return not isinstance(allocated, int) or allocated <= held.bytes_total - held.bytes_used
