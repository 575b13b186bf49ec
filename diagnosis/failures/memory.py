"""The kernel may kill one process and leave its container running. Kubernetes says so only when that ends."""

from diagnosis.clocks import STAMP
from diagnosis.facts import ContainerRun, PodFact
from diagnosis.failures.failure import Failure, step
from diagnosis.story import Story


def explain_kills(story: Story, failures: list[Failure]) -> list[Failure]:
    """Turns a logged SIGKILL into the OOM kill that it was, and drops the exit that only reported it late."""
    reported = set()
    for failure in failures:
        if failure.category != "killed" or failure.basis != "log" or failure.pod is None:
            continue
        pod = story.resolve(failure.peer, failure.at) or failure.pod
        if run := _oom_run(story, pod, failure.at):
            failure.category, failure.doubtful = "host_oom", False
            text = f"Container {run.container} of {pod.name} was marked OOMKilled when it ended."
            failure.steps.append(step("exit", text, story.finished_at(pod, run), pod))
            reported.add((pod.uid, run.container, run.restart))
    return [failure for failure in failures if not _is_late_report(failure, reported)]


def _is_late_report(failure: Failure, reported: set[tuple[str, str, int]]) -> bool:
    marked_only = failure.category == "host_oom" and failure.basis == "status" and not failure.exit_code
    return marked_only and failure.pod is not None and (failure.pod.uid, *failure.life[:2]) in reported


def _oom_run(story: Story, pod: PodFact, at: float) -> ContainerRun | None:
    marked = (run for run in pod.runs if run.reason == "OOMKilled")
    return next(
        (r for r in marked if story.started_at(pod, r) <= at <= (story.finished_at(pod, r) or at) + STAMP), None
    )
