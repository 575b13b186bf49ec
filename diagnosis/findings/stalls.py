"""Running jobs that make no progress, although nothing reports a failure."""

from typing import NamedTuple

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.findings.sidecars import make_native
from diagnosis.findings.training import is_training, logged
from diagnosis.pods import is_dead_but_running, main_container, main_runs, running_containers
from diagnosis.progress import stall
from diagnosis.signals import step
from diagnosis.times import duration, latest
from diagnosis.tolerances import CLEAR_LEAD, CONTROLLER_GIVING_UP, CONTROLLER_REACTION
from diagnosis.verdict import Finding, Severity
from diagnosis.words import count

# Dumps every Python process in the container. Process 1 is often a shell or an init, not the trainer.
_DUMP_STACKS = (
    "sh",
    "-c",
    "for p in /proc/[0-9]*; do case $(readlink $p/exe) in */python*) py-spy dump --pid ${p#/proc/};; esac; done",
)


def replica_dead_job_running(job: DiagnosedJob) -> Finding | None:
    context = job.context
    if job.verdict.state != "running":
        return None
    for pod in context.current:
        runs, by_sidecar = main_runs(pod), is_dead_but_running(pod)
        independent = any(counter.field == "backoffLimitPerIndex" for counter in context.tally.counters)
        not_replaced = pod.uid in context.tally.abandoned and not independent and context.training
        if not runs or not (by_sidecar or not_replaced):
            continue
        finished_before_its_peers = not runs[-1].exit_code and context.training
        if finished_before_its_peers:
            continue
        died = context.finished_at(pod, runs[-1]) or context.now
        held = sum(other.gpus for other in context.current if other.alive)
        severity: Severity = "critical" if held else "warning"
        # A recent exit is still shown, as info, because no time passes in a saved snapshot.
        if not job.has_lasted(_last_exit(context, pod) or died, _grace(pod)):
            severity = "info"
        sidecars = running_containers(pod)
        others = "its other pods keep the job" if context.kind.needs_pods else "its controller keeps the job"
        keeper = f"container {sidecars[0].name} keeps the pod" if sidecars else others
        advice, fix = "Delete the job to free what it holds.", job.delete_command
        if native := make_native(job, pod):
            advice += f" Then make {sidecars[0].name} a native sidecar, which stops with the trainer."
            fix = job.yaml(native)
        holding = f", holding {count(held, 'GPU')}" if held else ""
        exited = f"The trainer in {pod.name} exited with code {runs[-1].exit_code}"
        return Finding(
            code="replica_dead_job_running", severity=severity, advice=advice, fix=fix,
            message=f"{exited}, but {keeper} Running{holding}.",
            evidence=[step("exit", f"{exited}.", died, pod)],
        )  # fmt: skip
    return None


def _last_exit(context: JobContext, pod: PodFact) -> float | None:
    """When the pod's last ordinary container exited. A workflow stops sidecars only after it has saved the results."""
    ordinary = {container.name for container in pod.containers if container.role == "regular"}
    newest = {run.container: run for run in pod.runs if run.container in ordinary}
    return latest(*(context.finished_at(pod, run) for run in newest.values()))


def _grace(pod: PodFact) -> float:
    """How long to wait before raising the severity. It is longer after a success, as a sidecar may be uploading."""
    hidden_crash = is_dead_but_running(pod) and main_runs(pod)[-1].exit_code
    return CONTROLLER_REACTION if hidden_crash else CONTROLLER_GIVING_UP


def stalled(job: DiagnosedJob) -> Finding | None:
    context = job.context
    holders = [pod for pod in context.training if pod.gpus]
    if job.verdict.state != "running" or not holders or not context.patience.silence:
        return None
    silences = [_silence(context, *output) for output in context.kind.output_containers(context.training)]
    silent = [silence for silence in silences if silence]
    if not silent or len(silent) < len(silences):
        return None
    # If the GPUs are all in sidecars, only a launcher's output was checked.
    trainers = sorted([each for each in silent if each.pod.gpus] or silent, key=lambda each: each.since)
    first = trainers[0]
    advice = "Look at where a trainer is waiting, and compare its peers. If it hangs, restart the job."
    if len(trainers) > 1 and first.since < trainers[1].since - CLEAR_LEAD:
        advice = f"Look at where {first.pod.name} is waiting: it fell silent first. If it hangs, restart the job."
    held = count(sum(pod.gpus for pod in holders), "GPU")
    return Finding(
        code="stalled",
        severity="critical",
        message=f"No replica has logged for over {duration(context.patience.silence)}, while the job holds {held}.",
        advice=advice,
        fix=job.kubectl("exec", first.pod.name, "-c", main_container(first.pod), run=_DUMP_STACKS),
        evidence=[step("log", "The last line from any replica.", max(each.since for each in silent), None)],
    )


def not_stepping(job: DiagnosedJob) -> Finding | None:
    """The second check for `stalled`: the job still logs, but reports no new steps."""
    context = job.context
    found = stall.find(context.series, context.patience.silence)
    if found is None or not is_training(job, found.segment):
        return None
    segment = found.segment
    if context.kind.serves and not segment.total_steps:
        return None  # a long-running cluster outlives its program, which may simply have finished
    since = "" if segment.is_approximate else f" since step {segment.last.step:,}"
    is_long = found.last_line_at - found.since >= context.patience.silence
    can_exec = job.verdict.state == "running"
    return Finding(
        code="stalled",
        severity="critical" if is_long and any(pod.gpus for pod in context.training) else "warning",
        message=f"The job goes on logging, but has done no step{since}.",
        advice=f"Read what {segment.pod} logs now, and look at where it is waiting. If it hangs, restart the job.",
        fix=job.kubectl("exec", segment.pod, "-c", segment.container, run=_DUMP_STACKS) if can_exec else "",
        evidence=[logged(context, segment, "The last report of a step.", found.since)],
    )


class _Silence(NamedTuple):
    pod: PodFact
    since: float


def _silence(context: JobContext, pod: PodFact, container: str) -> _Silence | None:
    """None unless the container has been silent for too long. Silence counts only up to our last check of its log."""
    run = [run for run in pod.runs if run.container == container][-1]
    log = context.logs(pod).get((container, run.restart))
    if log is None or log.missing or (log.summary.lines and log.summary.last_at is None):
        return None
    # A progress bar can redraw one line for hours, and that line has only its first timestamp. So count steps too.
    stepped = (each.last.at for each in context.series.segments[-1:] if each.pod_uid == pod.uid)
    last_output = context.true_time(pod, latest(log.summary.last_at, run.started, *stepped) or run.seen)
    return (
        _Silence(pod, last_output) if (log.checked or context.now) - last_output >= context.patience.silence else None
    )
