"""A RayJob whose program died with its head, and that KubeRay still calls Running."""

from diagnosis.detectors.ray_head import is_loss_of_head
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.pods import main_runs
from diagnosis.signals import step
from diagnosis.tolerances import CONTROLLER_GIVING_UP
from diagnosis.verdict import Finding, Severity
from diagnosis.words import count


def dead_but_running(job: DiagnosedJob) -> Finding | None:
    """A new head does not know the old head's program, and only a new submitter would start it again."""
    context = job.context
    if job.verdict.kind != "RayJob" or not job.is_live or not context.kind.reports_running:
        return None
    submitter = next((pod for pod in context.current if context.kind.is_launcher(pod)), None)
    runs = main_runs(submitter) if submitter else []
    if submitter is None or not runs:
        return None
    submitted = context.started_at(submitter, runs[-1])
    signals = (signal for analysis in job.analyses for signal in analysis.group.signals)
    loss = next((signal for signal in signals if is_loss_of_head(signal) and signal.at > submitted), None)
    if loss is None:
        return None
    held = job.gpus_held
    exited = context.finished_at(submitter, runs[-1])
    patience = CONTROLLER_GIVING_UP if exited else context.patience.pending
    severity: Severity = "critical" if held else "warning"
    if not job.has_lasted(max(loss.at, exited or 0), patience):
        severity = "info"
    holding = f", holding {count(held, 'GPU')}" if held else ""
    evidence = [step("condition", f"The head was lost: {loss.message}", loss.at, loss.pod)]
    if exited:
        evidence.append(step("exit", f"The submitter exited with code {runs[-1].exit_code}.", exited, submitter))
    return Finding(
        code="replica_dead_job_running",
        severity=severity,
        message=f"The program ended with the Ray head and was not submitted again, but the job reads Running{holding}.",
        advice="Delete the job to free what it holds, and submit it again. activeDeadlineSeconds bounds such a wait.",
        fix=job.delete_command,
        evidence=evidence,
    )
