"""Findings about how Flyte reports failures."""

from diagnosis.assembly import LOOSE
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.kinds.fix import Entry, Fix, nest, together
from diagnosis.pods import main_container
from diagnosis.state import hidden_failure
from diagnosis.verdict import Finding, Step

PROPELLER = "FlytePropeller's configuration"
_PER_POD = ("_F_DES", "FLYTE_INTERNAL_DIST_ERROR_STRATEGY")
_FAIL_ON_ERROR = "FLYTE_FAIL_ON_ERROR"


def failed_but_reported_succeeded(job: DiagnosedJob) -> Finding | None:
    failure = hidden_failure(job.context, job.analyses)
    if failure is None:
        return None
    advice, fix = "Do not use its outputs.", ""
    if not _is_flyte_2(job):
        fix = job.yaml(_fail_on_error(job))
        advice += (
            f" Set {_FAIL_ON_ERROR} only if Kubernetes must see the failure too: Flyte then no longer reads the"
            " task's error document, so it shows no traceback and retries even errors that are not recoverable."
        )
    return Finding(
        code="failed_but_reported_succeeded",
        severity="critical",
        message=f"The {job.verdict.kind} reads Succeeded, but it failed: a Flyte task exits 0 after an error.",
        advice=advice,
        fix=fix,
        evidence=failure.steps,
    )


def _is_flyte_2(job: DiagnosedJob) -> bool:
    """Flyte 2 runs tasks without flytekit, so flytekit's settings do not apply."""
    return job.verdict.run is not None and "action" in job.verdict.run.ids


def _fail_on_error(job: DiagnosedJob) -> Fix:
    kind, fixes = job.context.kind, []
    places = {(role.name if (role := job.role_of(pod)) else ""): (role, pod) for pod in job.context.current}
    if len(places) > 1:
        places.pop("", None)  # a pod whose template is not in the manifest
    for role, pod in places.values():
        variable = ("spec", "containers", Entry(main_container(pod) or "main"), "env", Entry(_FAIL_ON_ERROR))
        fixes.append(kind.template_fix([role] if role else [], nest(variable, {"value": "true"})))
    if not fixes:
        fixes.append(Fix(nest(("env", Entry(_FAIL_ON_ERROR)), {"value": "true"}), where="the task's container"))
    if _restarts_without_end(job) and isinstance(limit := job.fix_for_limit(0), Fix):
        fixes.append(limit.noting("Without the limit, a task that now exits 1 would restart for ever."))
    return together(fixes).noting(
        f'In flytekit, add "{_FAIL_ON_ERROR}": "true" to the environment of the @task.',
        "Flyte will then report only that the job failed, and spend the task's retries on every error.",
    )


def _restarts_without_end(job: DiagnosedJob) -> bool:
    return any(counter.unlimited and counter.field == "backoffLimit" for counter in job.context.tally.counters)


def errors_overwritten(job: DiagnosedJob) -> Finding | None:
    context = job.context
    if _is_flyte_2(job):  # in Flyte 2 only rank 0 writes an error document
        return None
    sharing = {
        context.replica_of[pod.uid] for pod in context.pods if pod.output_prefix and not any(map(pod.env.get, _PER_POD))
    }
    shared = [document for document in context.facts.documents if document.name == "error.pb"]
    writers = len(sharing) if any(pod.output_prefix for pod in context.pods) else len(context.replicas) * bool(shared)
    if writers < 2:
        return None
    has_failed = bool(shared) or job.verdict.state == "failed"
    advice, fix = _way_to_keep_errors(job)
    if not (fix or has_failed):
        return None
    return Finding(
        code="errors_overwritten",
        severity="warning" if has_failed else "info",
        message=f"{writers} pods write to one error.pb, so Flyte shows whichever failed last, most often a victim.",
        advice=advice,
        fix=fix,
        evidence=[
            Step(source="document", text="error.pb is the only name in use.", document=d.name) for d in shared[:1]
        ],
    )


def _way_to_keep_errors(job: DiagnosedJob) -> tuple[str, str]:
    """Only Flyte's PyTorch plugin has the setting. Pods whose job is unknown may belong to a PyTorchJob."""
    if job.verdict.kind not in ("PyTorchJob", LOOSE):
        return "Go by the first failure found here. Flyte can keep each pod's error only for a PyTorchJob.", ""
    fix = Fix({"plugins": {"k8s": {"enable-distributed-error-aggregation": True}}}, where=PROPELLER)
    advice = f"Have each worker write its own, with this in {PROPELLER}."
    return advice, fix.text("It needs Flyte 1.14.1 or later, and acts only on the workers of new PyTorchJobs.")
