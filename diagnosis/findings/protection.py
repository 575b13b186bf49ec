"""Evictions that an annotation would have prevented."""

from diagnosis.detectors import actors
from diagnosis.findings.diagnosed_job import DiagnosedJob, incident_steps
from diagnosis.verdict import Finding
from diagnosis.words import count

ANNOTATIONS = {
    actors.CLUSTER_AUTOSCALER: ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    actors.KARPENTER: ("karpenter.sh/do-not-disrupt", "true"),
}


def unprotected_from_scale_down(job: DiagnosedJob) -> Finding | None:
    analyses, needed = [], {}
    for analysis in job.analyses:
        failure, pod = analysis.cause.signal, analysis.cause.pod
        preventable = failure.advice != actors.FORCED.advice and not failure.ambiguous
        if failure.category == "autoscaler" and preventable and pod and failure.actor:
            key, value = ANNOTATIONS[failure.actor]
            if pod.annotations.get(key) != value:
                analyses.append(analysis)
                needed[key] = value
    if not analyses:
        return None
    kind = job.context.kind
    who = " and ".join(sorted({analysis.cause.signal.actor or "" for analysis in analyses}))
    return Finding(
        code="unprotected_from_scale_down",
        severity="warning",
        message=f"{who} removed {count(len(analyses), 'running pod')} of this job, which nothing told it to keep.",
        advice="Put this annotation on the pod template.",
        fix=job.yaml(kind.template_fix(kind.roles, {"metadata": {"annotations": needed}})),
        evidence=incident_steps(analyses),
    )
