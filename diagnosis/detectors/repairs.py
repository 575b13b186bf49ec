"""A drain that a health agent asked for."""

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.signals import Signal, step
from diagnosis.stages import REVISIONS


@REVISIONS.rule("drained-for-repair")
def drained_for_repair(signals: list[Signal], context: JobContext) -> list[Signal]:
    """If a node was drained while a health agent was repairing it, the drain is attributed to that agent. The advice is
    to let the repair go ahead.
    """
    return [_as_repair(signal, context) or signal for signal in signals]


def _as_repair(signal: Signal, context: JobContext) -> Signal | None:
    pod = signal.pod
    repair = context.repair_of(pod, signal.at) if pod and signal.category in ("drain", "autoscaler") else None
    if pod is None or repair is None:
        return None
    return replace(
        signal,
        category="drain",
        message=f"Evicted because {repair.source} took {pod.node} out of service",
        actor=repair.source,
        advice="Let the repair go ahead, and resume from a checkpoint.",
        steps=[*signal.steps[:1], step("node", f"{repair.source} was repairing {pod.node}.", repair.start, pod)],
        doubt="",
    )
