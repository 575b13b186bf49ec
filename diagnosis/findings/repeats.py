"""Findings about a failure that keeps coming back, so that another retry will not help."""

import re
from typing import Any

from diagnosis.categories import EVICTIONS
from diagnosis.findings import commands
from diagnosis.findings.diagnosed_job import DiagnosedJob, incident_steps
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.kinds.fix import Fix
from diagnosis.verdict import Finding

_QUANTITY = re.compile(r"(\d{1,15})([A-Za-z]*)")


def repeated_failure(job: DiagnosedJob) -> Finding | None:
    """Looks only at the latest error, since an older one no longer predicts what a retry will do."""
    own = [analysis for analysis in job.analyses if not _is_eviction(analysis)]
    if not own or job.verdict.state == "succeeded":
        return None
    last = own[-1].incident.first_failure
    alike = [analysis for analysis in own if analysis.incident.first_failure.fingerprint == last.fingerprint]
    if len(alike) < 2 or last.category == "unknown":
        return None
    times = "twice" if len(alike) == 2 else f"{len(alike)} times"
    times = f"at least {times}" if any(compacted.incidents for compacted in job.context.facts.folds) else times
    advice, fix = _remedy(job, alike)
    retry = "a retry there" if last.retry == "elsewhere" else "another retry"
    return Finding(
        code="repeated_failure",
        severity="warning",
        message=f"The same failure has happened {times}, so {retry} is unlikely to help: {last.message}",
        advice=advice,
        fix=fix,
        evidence=incident_steps(alike),
    )


def _is_eviction(analysis: IncidentAnalysis) -> bool:
    """An eviction does not predict the next attempt. A kubelet's rejection does, so it is not included here."""
    return analysis.incident.first_failure.category in EVICTIONS or analysis.cause.signal.actor == "Kueue"


def _remedy(job: DiagnosedJob, alike: list[IncidentAnalysis]) -> tuple[str, str]:
    last, context = alike[-1].incident.first_failure, job.context
    if (
        last.blame == "cluster"
        and last.node
        and all(analysis.incident.first_failure.node == last.node for analysis in alike)
    ):
        cordon = commands.kubectl(context.facts, ["cordon", last.node])
        return f"Each time it was on {last.node}: keep work off that node.", cordon
    if last.category == "host_oom" and (more := _more_memory(job, alike[-1])):
        return "Give the container more memory, or make it use less.", job.yaml(more)
    if job.is_live and context.kind.serves:  # its other pods may be serving well
        return "Mend the cause: its controller will go on restarting it.", ""
    if job.is_live:
        return "Stop the job until the cause is mended.", job.delete_command
    least = int(any(counter.ends_on_reaching for counter in context.tally.counters[:1]))
    if context.tally.counters and (fix := job.fix_for_limit(least)):
        return "Mend the cause before you resubmit. While you debug it, fail at once.", job.yaml(fix)
    return "Mend the cause before you resubmit.", ""


def _more_memory(job: DiagnosedJob, analysis: IncidentAnalysis) -> Fix | None:
    """Doubles the memory limit. A request equal to the limit is doubled too, so that the node has that much room."""
    pod, name = analysis.cause.pod, analysis.cause.signal.attempt.container
    container = next((container for container in pod.containers if container.name == name), None) if pod else None
    limit = _QUANTITY.fullmatch(container.memory_limit) if container else None
    if not (pod and container and limit):
        return None
    role, group = job.role_of(pod), "containers" if container.role == "regular" else "initContainers"
    declared = role.container(name, group) if role else {}
    if declared is None:
        return None  # it was injected, so the manifest has no entry to change
    memory = {"memory": f"{int(limit[1]) * 2}{limit[2]}"}
    resources = {"limits": memory, "requests": memory} if _requests_its_limit(declared) else {"limits": memory}
    return job.context.kind.resources_fix(role, group, name, resources)


def _requests_its_limit(container: dict[str, Any]) -> bool:
    resources = container.get("resources", {})
    request = resources.get("requests", {}).get("memory")
    return request is not None and request == resources.get("limits", {}).get("memory")
