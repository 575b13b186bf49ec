"""The OOM killer may kill one process and leave its container running. Kubernetes says so when the container ends."""

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import ContainerRun, PodFact
from diagnosis.signals import Signal, step
from diagnosis.stages import REVISIONS
from diagnosis.tolerances import STAMP

_RunKey = tuple[str, str, int]  # the pod's UID, the container and the restart


@REVISIONS.rule("logged-kill-was-oom")
def logged_kill_was_oom(signals: list[Signal], context: JobContext) -> list[Signal]:
    """If a launcher logged a SIGKILL, and the container was marked OOMKilled when it ended, the process ran out of host
    memory.
    """
    revised = []
    explained: set[_RunKey] = set()
    for signal in signals:
        pod = _where_killed(context, signal)
        if pod and (run := _oom_run(context, pod, signal.at)):
            text = f"Container {run.container} of {pod.name} was marked OOMKilled when it ended."
            evidence = step("exit", text, context.finished_at(pod, run), pod)
            signal = replace(signal, category="host_oom", doubt="", steps=[*signal.steps, evidence])
            explained.add((pod.uid, run.container, run.restart))
        revised.append(signal)
    return [signal for signal in revised if not _is_late_report(signal, explained)]


def _where_killed(context: JobContext, signal: Signal) -> PodFact | None:
    if signal.category != "killed" or signal.basis != "log" or signal.pod is None:
        return None
    return context.host_of(signal.pod, signal.peer, signal.place.rank, signal.at) or signal.pod


def _is_late_report(signal: Signal, explained: set[_RunKey]) -> bool:
    """Whether the signal is only the OOMKilled mark of a container that survived the kill and exited with 0."""
    marked_only = signal.category == "host_oom" and signal.basis == "status" and not signal.exit_code
    return marked_only and signal.pod is not None and (signal.pod.uid, *signal.attempt[:2]) in explained


def _oom_run(context: JobContext, pod: PodFact, at: float) -> ContainerRun | None:
    for run in pod.runs:
        was_running = context.started_at(pod, run) <= at <= (context.finished_at(pod, run) or at) + STAMP
        if was_running and run.reason == "OOMKilled":
            return run
    return None
