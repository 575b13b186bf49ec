"""What an exit status proves by itself."""

import re
import signal

from diagnosis import pods as about
from diagnosis.categories import Category
from diagnosis.facts import ContainerRun, EventFact, LogFact, PodFact
from diagnosis.failures.failure import Failure, Life, Role, step
from diagnosis.objects.merging import MADE_UP_EXIT
from diagnosis.story import Story

_CRASHES = {128 + 4: "SIGILL", 128 + 6: "SIGABRT", 128 + 7: "SIGBUS", 128 + 8: "SIGFPE", 128 + 11: "SIGSEGV"}
_ABORTED, _KILLED, _TERMINATED = 128 + signal.SIGABRT, 137, 143
_PROBE = re.compile(r"failed (liveness|startup) probe")
_GPU_RUNTIME = re.compile(r"nvidia-container-cli: (device|detection|initialization) error|nvml error", re.IGNORECASE)


def failure(story: Story, pod: PodFact, run: ContainerRun, life: Life, log: LogFact | None) -> Failure:
    at = story.finished_at(pod, run) or run.seen
    unread = log is None or bool(log.missing) or log.checked is not None
    role, category, message, doubtful = _meaning(pod, run, unread=unread, silent=not (log and log.summary.lines))
    who = pod.name if run.container == about.main_container(pod) else f"Container {run.container} of {pod.name}"
    reason = f" ({run.reason})" if run.reason not in ("", "Error") else ""
    result = Failure(
        role=role, category=category, message=message, at=at, pod=pod, life=life, seen=run.finished_seen or at,
        exit_code=run.exit_code, doubtful=doubtful, unread=unread,
        steps=[step("exit", f"{who} exited with code {run.exit_code}{reason}.", at, pod, life)],
    )  # fmt: skip
    if category in ("host_oom", "config_error", "gpu_hardware"):
        return result
    if probe := _event_near(story.events(pod), at, "Killing", _PROBE):
        result.role, result.category, result.message, result.doubtful = "cause", "hang", probe.message, False
        result.actor, result.advice = "the kubelet", "Find out why the probe failed, or give it more time."
        result.steps.append(step("event", f"The kubelet stopped it: {probe.message}", probe.last_at, pod))
    elif category == "killed" and (oom := _event_near(story.node_events(pod), at, "SystemOOM OOMKilling")):
        result.category, result.doubtful = "host_oom", True  # the kernel's report names no pod
        result.steps.append(step("node", f"{pod.node} reported: {oom.message}", oom.last_at, pod))
    elif role == "unexplained":
        why = f": {log.missing}" if log and log.missing else "."
        text = f"The log of {pod.name} was not obtained{why}" if unread else f"The log of {pod.name} shows no error."
        result.steps.append(step("missing", text, None, pod, life))
    return result


def _meaning(pod: PodFact, run: ContainerRun, *, unread: bool, silent: bool) -> tuple[Role, Category, str, bool]:
    code, said = run.exit_code or 0, run.message.strip().rpartition("\n")[2][:400]
    if run.reason == "OOMKilled":
        limit = next((c.memory_limit for c in pod.containers if c.name == run.container), "")
        where = f"at its memory limit of {limit}" if limit else "for lack of memory"
        return "cause", "host_oom", f"Container {run.container} was OOM-killed {where}", False
    if run.reason == MADE_UP_EXIT:
        return "unexplained", "unknown", "The kubelet lost track of the container", False
    if run.reason in ("StartError", "ContainerCannotRun"):
        return "cause", "gpu_hardware" if _GPU_RUNTIME.search(said) else "config_error", said or run.reason, False
    if code in (126, 127):
        return "cause", "config_error", said or f"Exit code {code}: the command cannot be found or run", False
    if code == _KILLED:
        return "cause", "killed", "Killed by SIGKILL (exit code 137), with no sign of an out-of-memory kill", False
    if code == _TERMINATED:
        return "stopped", "terminated", "Stopped by SIGTERM (exit code 143)", False
    # NCCL's watchdog aborts victims too.
    if code in _CRASHES and not (code == _ABORTED and unread):
        return "cause", "native_crash", f"Crashed with {_CRASHES[code]} (exit code {code})", code == _ABORTED
    if unread or silent:
        return "unexplained", "unknown", said or f"Exited with code {code}", False
    return "cause", "user_error", said or f"Exited with code {code}, and its log shows no error that we know", True


def _event_near(
    events: list[EventFact], at: float, reasons: str, text: re.Pattern[str] | None = None
) -> EventFact | None:
    """A probe's verdict comes a grace period before the exit; the kernel's at once."""
    lead = 120 if text else 5
    for event in events:
        near = event.at - 5 <= at <= event.last_at + lead
        if near and event.reason in reasons.split() and (text is None or text.search(event.message)):
            return event
    return None
