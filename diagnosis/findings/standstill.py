"""Jobs that are getting nowhere, though nothing says that they have failed."""

from diagnosis import pods as about
from diagnosis.categories import CATEGORIES
from diagnosis.facts import PodFact
from diagnosis.failures import starts, whole_job
from diagnosis.failures.failure import step
from diagnosis.findings.situation import Situation, plural
from diagnosis.kinds.base import nest
from diagnosis.story import Story
from diagnosis.times import duration, latest
from diagnosis.verdict import Finding, Severity

_FLYTE_TIMEOUT = 60.0  # the default of plugins.kf-operator.timeout
_SETTLING = 5.0  # a controller has reacted to an exit by then
_GIVING_UP = 60.0


def _current(story: Story) -> list[PodFact]:
    return [pods[-1] for pods in story.replicas.values()]


def _training(story: Story) -> list[PodFact]:
    runs = ((pod, about.main_runs(pod)) for pod in _current(story) if pod.alive and not pod.deleting)
    return [pod for pod, own in runs if own and own[-1].exit_code is None]


def never_started(situation: Situation) -> Finding | None:
    story, verdict, root = situation.story, situation.verdict, situation.story.kind.root
    if story.pods or situation.cases or not root.changes or verdict.state in ("succeeded", "failed", "running"):
        return None
    since, suspended = root.created or root.seen, bool(story.kind.suspensions) and story.kind.suspensions[-1][1] is None
    if not suspended and (root.status.get("active") or root.status.get("replicaStatuses")):
        return None  # it has pods that we were not given
    since = since if suspended or not story.kind.suspensions else story.kind.suspensions[-1][1] or since
    by_flyte = verdict.run is not None and verdict.run.system == "flyte" and root.api_version.startswith("kubeflow.org")
    patience = _FLYTE_TIMEOUT if by_flyte else story.patience.suspended if suspended else story.patience.pending
    if situation.is_live and not situation.has_lasted(since, patience):
        return None
    how = "suspended" if suspended else "untouched by its operator"
    length = (
        f"for {duration(story.ending.at - since)} and then deleted"
        if story.ending
        else f"for over {duration(patience)}"
    )
    message = f"The job never started: it {'was' if story.ending else 'has been'} {how} {length}."
    queue = root.labels.get("kueue.x-k8s.io/queue-name")
    advice = f"See why Kueue has not admitted it from queue {queue}." if queue else "Resume it, or see what holds it."
    fix = situation.kubectl("describe", "workloads.kueue.x-k8s.io" if queue else situation.resource)
    if not suspended:
        advice = "Check that its operator is running and watches this namespace."
    if by_flyte:
        message += (
            " Flyte gives up on a job with no start time after plugins.kf-operator.timeout, one minute by default, with"
            ' "kubeflow operator hasn\'t updated the … custom resource since creation time".'
        )
        advice = "Raise the timeout above the longest wait in the queue. Flyte 1 spares suspended jobs from v1.15.2."
        fix = nest(["plugins", "kf-operator"], "timeout: 24h")
    evidence = [step("condition", "No pod was ever created for it.")]
    return Finding(code="never_started", severity="warning", message=message, advice=advice, fix=fix, evidence=evidence)


def stuck_pending(situation: Situation) -> Finding | None:
    story = situation.story
    if not situation.is_live or situation.verdict.state == "suspended":
        return None
    waiting = [pod for pod in _current(story) if pod.alive and not pod.deleting and not about.main_runs(pod)]
    waiting = [pod for pod in waiting if pod.phase == "Pending"]
    held = sum(pod.gpus for pod in _current(story) if pod.alive and pod.node)
    holding = f" Meanwhile the job holds {plural(held, 'GPU')}." if held else ""
    if refusals := whole_job.refusals(story):
        event = refusals[-1]
        return Finding(
            code="stuck_pending", severity="warning", message=f"Pods cannot be created: {event.message}{holding}",
            advice=CATEGORIES["admission"].advice, fix=situation.kubectl("describe", "resourcequota,limitrange"),
            evidence=[step("event", event.message, event.last_at, None)],
        )  # fmt: skip
    if not waiting:
        return None
    obstacles = [(pod, found) for pod in waiting if (found := _present_obstacle(story, pod))]
    pod, obstacle = min(obstacles, key=lambda pair: (not pair[1].at_once, pair[1].since), default=(waiting[0], None))
    lasted = situation.has_lasted(obstacle.since if obstacle else about.created_at(pod), story.patience.pending)
    if obstacle is None and not lasted:
        return None
    severity: Severity = "warning" if lasted or (obstacle and obstacle.at_once) else "info"
    if lasted and _training(story) and held:
        severity = "critical"
    why = obstacle.message.rstrip(".") if obstacle else _slow_start(pod)
    who = pod.name if len(waiting) == 1 else f"{pod.name} and {plural(len(waiting) - 1, 'other pod')}"
    return Finding(
        code="stuck_pending", severity=severity, message=f"{who} cannot start: {why}.{holding}",
        advice=CATEGORIES[obstacle.category].advice if obstacle else "See what the pod is waiting for.",
        fix=situation.kubectl("describe", f"pod/{pod.name}"),
        evidence=[step(obstacle.source if obstacle else "condition", why, obstacle and obstacle.since, pod)],
    )  # fmt: skip


def _present_obstacle(story: Story, pod: PodFact) -> starts.Obstacle | None:
    found = starts.obstacle(story, pod)
    return found if found and starts.cleared_at(story, pod, found) is None else None


def _slow_start(pod: PodFact) -> str:
    if pod.runs:
        return f"init container {pod.runs[-1].container} has not succeeded"
    return "its containers are still being created" if pod.node else "it has not been scheduled"


def replica_dead_job_running(situation: Situation) -> Finding | None:
    story = situation.story
    if situation.verdict.state != "running":
        return None
    for pod in _current(story):
        runs, by_sidecar = about.main_runs(pod), about.is_dead_but_running(pod)
        independent = any(counter.field == "backoffLimitPerIndex" for counter in story.tally.counters)
        left_dead = pod.uid in story.tally.abandoned and not independent and _training(story)
        if not runs or not (by_sidecar or left_dead) or (not runs[-1].exit_code and _training(story)):
            continue
        died = story.finished_at(pod, runs[-1]) or story.now
        if not situation.has_lasted(died, _SETTLING if by_sidecar else _GIVING_UP):
            continue
        held = sum(other.gpus for other in _current(story) if other.alive)
        newest = {run.container: run for run in pod.runs}
        sidecars = [
            c for c in pod.containers if c.role == "regular" and c.name in newest and newest[c.name].exit_code is None
        ]
        keeper = f"container {sidecars[0].name} keeps the pod" if sidecars else "its controller keeps the job"
        fix = situation.kubectl("delete", situation.resource)
        advice = "Delete the job to free what it holds."
        if sidecars:
            lines = [f"- name: {sidecars[0].name}", f"  image: {sidecars[0].image}", "  restartPolicy: Always"]
            fix = nest([*situation.template_path(pod), "spec", "initContainers"], *lines)
            advice += f" Then move {sidecars[0].name} to initContainers, to stop with the trainer."
        holding = f", holding {plural(held, 'GPU')}" if held else ""
        exited = f"The trainer in {pod.name} exited with code {runs[-1].exit_code}"
        return Finding(
            code="replica_dead_job_running", severity="critical" if held else "warning", advice=advice, fix=fix,
            message=f"{exited}, but {keeper} Running{holding}.",
            evidence=[step("exit", f"{exited}.", died, pod)],
        )  # fmt: skip
    return None


def stalled(situation: Situation) -> Finding | None:
    """Silence counts only up to the last time that we looked."""
    story = situation.story
    holders = [pod for pod in _training(story) if pod.gpus]
    if situation.verdict.state != "running" or not holders or not story.patience.silence:
        return None
    last_word = 0.0
    launchers = [pod for pod in _training(story) if story.kind.is_launcher(pod)]
    for pod in holders + launchers:
        run = about.main_runs(pod)[-1]
        log = story.logs(pod).get((run.container, run.restart))
        if log is None or log.missing or (log.summary.lines and log.summary.last_at is None):
            return None
        spoke = story.true_time(pod, latest(log.summary.last_at, run.started) or run.seen)
        if (log.checked or story.now) - spoke < story.patience.silence:
            return None
        last_word = max(last_word, spoke)
    held = plural(sum(pod.gpus for pod in holders), "GPU")
    return Finding(
        code="stalled", severity="critical",
        message=f"No replica has logged for over {duration(story.patience.silence)}, while the job holds {held}.",
        advice="Look at where a trainer is waiting. If it hangs, restart the job.",
        fix=situation.kubectl("exec", holders[0].name, "--", "py-spy", "dump", "--subprocesses", "--pid", "1"),
        evidence=[step("log", "The last line from any replica.", last_word, None)],
    )  # fmt: skip
