"""What a job is doing now."""

from diagnosis import pods as about
from diagnosis import runs
from diagnosis.assembly import LOOSE
from diagnosis.facts import PodFact
from diagnosis.failures.failure import Failure
from diagnosis.incidents.describing import Case
from diagnosis.story import Story
from diagnosis.verdict import State


def state(story: Story, cases: list[Case]) -> State:
    if story.ending:
        return "failed" if hidden_failure(story, cases) else story.ending.state
    if story.kind.suspensions and story.kind.suspensions[-1][1] is None:
        return "suspended"
    current = story.current
    if story.kind.root.kind == LOOSE or not story.kind.root.changes:
        return _without_a_controller(story, current, cases)
    if not any(about.main_runs(pod) for pod in story.pods):
        seen_running = story.kind.root.current("Running") or story.kind.root.status.get("ready")
        return "running" if seen_running and not story.pods else "pending"
    giving_up = any(counter.left <= 0 for counter in story.tally.counters[:1])
    if cases and not giving_up and any(_awaits_a_new_start(story, pod) for pod in current):
        return "restarting"
    resuming = story.kind.suspensions and not any(pod.alive and about.main_runs(pod) for pod in current)
    return "pending" if resuming and any(pod.alive for pod in current) else "running"


def hidden_failure(story: Story, cases: list[Case]) -> Failure | None:
    """The failure behind a job that reads Succeeded: a failed Flyte task exits 0."""
    if not (cases and story.ending and story.ending.state == "succeeded"):
        return None
    by_flyte = (run := runs.run_of(story.facts.root, story.pods)) is not None and run.system == "flyte"
    if not by_flyte and not any(document.format == "flyte" for document in story.facts.documents):
        return None
    for failure in cases[-1].group.failures:
        final = not failure.restarted and failure.resumed is None and failure.exit_code in (0, None)
        if final and (failure.declared or failure.category == "host_oom"):
            return failure
    return None


def _awaits_a_new_start(story: Story, pod: PodFact) -> bool:
    trainer = about.main_runs(pod)
    if not trainer:
        return any(about.main_runs(earlier) for earlier in story.replicas[story.replica_of[pod.uid]])
    if pod.uid in story.tally.abandoned or about.is_dead_but_running(pod):
        return False
    return about.deleted_at(pod) is not None or pod.phase == "Failed" or bool(trainer[-1].exit_code)


def _without_a_controller(story: Story, current: list[PodFact], cases: list[Case]) -> State:
    """The pods' own phases must do, or for bare logs whether they end in an error."""
    phases = {pod.phase for pod in current}
    if "Running" in phases:
        return "running"
    unrecovered = bool(cases) and cases[-1].incident.recovered_at is None
    if "Pending" in phases or (unrecovered and cases[-1].origin.failure.life.round < 0 and phases == {""}):
        return "pending"
    if unrecovered or "Failed" in phases:
        return "failed"
    return "succeeded" if phases == {"Succeeded"} else "running" if story.pods else "pending"
