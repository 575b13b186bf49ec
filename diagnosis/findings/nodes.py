"""A live job on a node that reports a fault."""

from diagnosis.findings import commands
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.health.exposure import Exposure, exposures
from diagnosis.pods import scheduled_at
from diagnosis.signals import step
from diagnosis.tolerances import FAULT_TO_REPAIR
from diagnosis.verdict import Finding
from diagnosis.words import count

_MOST_SHOWN = 5


def on_faulty_node(job: DiagnosedJob) -> Finding | None:
    context = job.context
    if not job.is_live:
        return None
    pods = (pod for node in context.faults for pod in context.pods_on(node) if pod.alive and not pod.deleting)
    found = [each for pod in pods for each in exposures(context, pod) if _is_current(job, each)]
    if not found:
        return None
    first = min(found, key=lambda each: (each.may_be_another_jobs_gpu, each.fault.start))
    by_node = {each.pod.node: each for each in reversed(found)}
    others = f" So did {count(len(by_node) - 1, 'more node')} of this job." if len(by_node) > 1 else ""
    shared = " The GPU may be another job's." if first.may_be_another_jobs_gpu else ""
    return Finding(
        code="on_faulty_node",
        severity="warning" if first.may_be_another_jobs_gpu else "critical",
        message=f"{first.report}, and {first.pod.name} is there.{shared}{others}",
        advice="If the job has stopped training, keep new pods off the node and restart it from its last checkpoint.",
        fix=commands.kubectl(context.facts, ["cordon", *sorted(by_node)]),
        evidence=[
            step("node", each.quotation, each.fault.start if each.fault.dated else None, each.pod)
            for each in list(by_node.values())[:_MOST_SHOWN]
        ],
    )


def _is_current(job: DiagnosedJob, exposure: Exposure) -> bool:
    """A condition from long before the pod was scheduled is probably stale. An event counts for FAULT_TO_REPAIR."""
    fault = exposure.fault
    if not fault.sure or (fault.dated and fault.start < (scheduled_at(exposure.pod) or 0) - FAULT_TO_REPAIR):
        return False
    if fault.is_only_an_event:
        return not job.has_lasted(fault.last_event or 0, FAULT_TO_REPAIR)
    return fault.end is None
