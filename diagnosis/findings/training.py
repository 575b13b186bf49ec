"""Jobs whose pods are up, but whose training is not going well.

A finding's message holds only what stays true while the problem lasts. Figures that change go in its evidence.
"""

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.health import dcgm_peers
from diagnosis.health.dcgm import short_name
from diagnosis.pods import main_runs
from diagnosis.progress import divergence, resumption, slowdown
from diagnosis.progress.series import Sample, Segment
from diagnosis.progress.slowdown import Slowdown
from diagnosis.signals import PodAttempt, step
from diagnosis.times import duration
from diagnosis.tolerances import CASCADE, POSTING_DELAY
from diagnosis.verdict import Finding, Step
from diagnosis.words import listed

MOST_CHANGES = 3


def slowed_down(job: DiagnosedJob) -> Finding | None:
    context = job.context
    found = slowdown.find(context.series)
    if found is None or not is_training(job, context.series.segments[-1]):
        return None
    times = found.after / found.before
    factor = f"{round(times * 2) / 2:g}" if times < 3 else f"{float(f'{times:.1g}'):g}"
    changes = _what_changed(context, found)
    paces = f"A step took {_seconds(found.before)} before, and takes {_seconds(found.after)} since."
    if found.segment.counts_other_units:
        paces = "The last report before the slow ones."
    advice = "One slow GPU, link or data source holds up every rank. Compare the replicas, and look at the data loader."
    suspects = new_nodes = _new_nodes(context, found)
    if odd := dcgm_peers.in_slowdown(context, found.since.at or 0):
        suspects = [odd.node]
        advice = f"Check {short_name(odd.gpu, odd.node)} first: it differs from the job's other GPUs."
        changes.append(dcgm_peers.evidence(context, odd, f"During the slowdown, {dcgm_peers.comparison(odd)}."))
    elif new_nodes:
        advice = f"Check {listed(new_nodes, 4)} first: one slow GPU or link holds up every rank."
    began = "a restart" if found.earlier_segment else _step_or(found.segment, found.since, "a point in its run")
    onto = f" onto {listed(new_nodes, 4)}" if new_nodes else ""
    return Finding(
        code="slowed_down",
        severity="warning",
        message=f"Steps have taken about {factor} times as long since {began}{onto}.",
        advice=advice,
        fix=job.kubectl("describe", "node", *suspects[:4]) if suspects else "",
        evidence=[logged(context, found.segment, paces, found.since.at), *changes],
    )


def _seconds(pace: float) -> str:
    return f"{pace:.2g} s" if pace < 10 else duration(pace)


def _nodes_at(context: JobContext, at: float | None) -> set[str]:
    pods = (context.pod_of(replica, at) for replica in context.replicas) if at else ()
    return {pod.node for pod in pods if pod and pod.node and (pod.created or 0) <= (at or 0)}


def _new_nodes(context: JobContext, found: Slowdown) -> list[str]:
    if found.earlier_segment is None:
        return []
    return sorted(_nodes_at(context, found.since.at) - _nodes_at(context, found.earlier_segment.last.at))


def _what_changed(context: JobContext, found: Slowdown) -> list[Step]:
    """What happened to the job or its nodes at about that time."""
    since = found.since.at
    if since is None:
        return []
    changes = []
    if found.earlier_segment:
        nodes = _new_nodes(context, found)
        where = f"with {listed(nodes, 4)} among its nodes for the first time" if nodes else "on no new node"
        changes.append(step("condition", f"Training had just started again, {where}.", since))
    on_each_node = {pod.node: pod for pod in context.current}.values()
    events = [(event, pod) for pod in on_each_node for event in context.node_events(pod) if event.warning]
    near = [(event, pod) for event, pod in events if since - POSTING_DELAY <= event.at <= since + CASCADE]
    for event, pod in sorted(near, key=lambda pair: abs(pair[0].at - since))[:MOST_CHANGES]:
        changes.append(step("node", f"{pod.node} reported {event.reason}: {event.message[:200]}", event.at, pod))
    return changes


def loss_diverged(job: DiagnosedJob) -> Finding | None:
    context = job.context
    may_recover = any(is_training(job, segment) for segment in context.series.segments[-1:])
    found = divergence.find(context.series, may_recover=may_recover)
    if found is None:
        return None
    since = _step_or(found.segment, found.first, "a point in its run")
    is_nan = found.best_loss is None
    trouble = "NaN or infinite" if is_nan else "over twice its best"
    if found.checkpoint_step is None or found.segment.is_approximate:
        saved, back_to = "", "a checkpoint from before that"
    else:
        saved, back_to = f" The last good checkpoint is of step {found.checkpoint_step:,}.", "that checkpoint"
    seen = "The first loss that was not a finite number."
    if not is_nan:
        seen = f"The loss rose to {found.first.loss:.4g}, from about {found.best_loss:.3g} at its best."
    return Finding(
        code="loss_diverged",
        severity="critical" if is_nan and job.is_live else "warning",
        message=f"The loss has been {trouble} since {since}.{saved}",
        advice=f"Go back to {back_to}, before newer ones replace it. Then check the learning rate and the data.",
        fix="",
        evidence=[logged(context, found.segment, seen, found.first.at)],
    )


def not_resumed(job: DiagnosedJob) -> Finding | None:
    context = job.context
    found = resumption.find(context.series)
    if found is None or _succeeded(_pod(context, found.before)):
        return None
    before, after, saved = found
    began = f"from step {after.resumed_from:,}" if after.resumed_from else "from the beginning"
    times = (each.finished_at or each.began_at for each in before.checkpoints if each.step == saved)
    return Finding(
        code="not_resumed",
        severity="warning",
        message=f"Training started again {began}, although it had saved a checkpoint at step {saved:,}.",
        advice="Make the script load its latest checkpoint when it starts, from storage that outlives the pod.",
        fix="",
        evidence=[
            logged(context, before, f"The checkpoint of step {saved:,} was saved.", next(times, None)),
            logged(context, after, f"The first step after the restart was {after.first.step:,}.", after.first.at),
        ],
    )


def _succeeded(pod: PodFact | None) -> bool:
    """Whether the pod ran once and succeeded. The next pod then does other work, and is not a restart."""
    runs = main_runs(pod) if pod else []
    return pod is not None and len(runs) == 1 and runs[0].exit_code == 0 and not pod.deleted_alive


def is_training(job: DiagnosedJob, segment: Segment) -> bool:
    """Whether the run that logged the segment is still going, and nothing has failed since its last step."""
    if job.verdict.state not in ("running", "unknown") or segment.is_finished:
        return False
    pod, incidents = _pod(job.context, segment), job.verdict.incidents
    began = incidents[-1].began_at if incidents else None
    if began and segment.last.at and began.timestamp() >= segment.last.at:
        return False
    runs = [run for run in pod.runs if run.container == segment.container] if pod else []
    is_over = bool(runs) and (runs[-1].restart > segment.restart or runs[-1].exit_code is not None)
    return pod is not None and pod.alive and not is_over


def logged(context: JobContext, segment: Segment, text: str, at: float | None) -> Step:
    """A step of evidence from the log that the segment was read from."""
    return step("log", text, at, _pod(context, segment), PodAttempt(segment.container, segment.restart))


def _pod(context: JobContext, segment: Segment) -> PodFact | None:
    return next((pod for pod in reversed(context.pods) if pod.uid == segment.pod_uid), None)


def _step_or(segment: Segment, sample: Sample, fallback: str) -> str:
    return fallback if segment.is_approximate else f"step {sample.step:,}"
