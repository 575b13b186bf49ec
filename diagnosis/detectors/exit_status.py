"""What a container's exit status shows, alone and together with the events around it."""

import re

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.detectors.containers import FAILED_STARTS, ContainerEvidence
from diagnosis.detectors.start_errors import START_FAULTS, UNFAMILIAR
from diagnosis.facts import ContainerRun, EventFact
from diagnosis.logs.matching import NETWORK_WORDS
from diagnosis.objects.merging import MADE_UP_EXIT
from diagnosis.pods import deleted_and_exited_at_once, main_container, main_runs
from diagnosis.rulebook import RuleSet
from diagnosis.shortening import shortened
from diagnosis.signals import Role, Signal, step
from diagnosis.tolerances import CLEAR_LEAD, LONGEST_STOP, UNCHECKED_SKEW

ABORTED, KILLED, SEGFAULT, TERMINATED = 134, 137, 139, 143
_CRASHES = {128 + 4: "SIGILL", 128 + 7: "SIGBUS", 128 + 8: "SIGFPE", SEGFAULT: "SIGSEGV"}
_CANNOT_RUN = (126, 127)  # a shell's codes for "cannot execute" and "not found"
_NODE_OOMS = ("SystemOOM", "OOMKilling")
_PROBE = re.compile(r"failed (liveness|startup) probe|^(Liveness|Startup) probe failed")
_SOMETHING_WRONG = re.compile(
    r"error|fail|fatal|abort|invalid|usage:|missing|must |\bnot\b|\bno\b|n't |cannot|unable|giving up|exiting",
    re.IGNORECASE,
)
_CONTAINER = re.compile(r"(?:Stopping |Init )?[Cc]ontainer (\S+)")

EXIT_STATUS = RuleSet[[ContainerEvidence], Signal]("What does an exit status prove?", Signal.credited)
EXIT_CONTEXT = RuleSet[[Signal, ContainerEvidence], Signal]("What else explains an exit?", Signal.credited)


def exit_of(container: ContainerEvidence) -> Signal:
    """The signal for a failed run, from its exit status and events. The errors that it reported are not used."""
    exit = EXIT_STATUS.first(container)
    assert exit is not None  # the last rule answers for any exit
    return EXIT_CONTEXT.revise(exit, container)


def _exit(container: ContainerEvidence, role: Role, category: Category, message: str, doubt: str = "") -> Signal:
    pod, run = container.pod, container.run
    at = container.finished or run.seen
    who = pod.name if run.container == main_container(pod) else f"Container {run.container} of {pod.name}"
    reason = "" if run.reason in ("", "Error") else f" ({run.reason})"
    return Signal(
        role=role,
        category=category,
        message=message,
        exit_code=run.exit_code,
        pod=pod,
        attempt=container.attempt,
        at=at,
        seen=run.finished_seen or at,
        since=container.since,
        steps=[step("exit", f"{who} exited with code {run.exit_code}{reason}.", at, pod, container.attempt)],
        doubt=doubt,
        unread=_is_unread(container),
    )


def _is_unread(container: ContainerEvidence) -> bool:
    """Whether we lack the end of the container's log."""
    log = container.log
    return log is None or bool(log.missing) or log.checked is not None


def _last_line(run: ContainerRun) -> str:
    return shortened(run.message.strip().rpartition("\n")[2])


def _start_error(run: ContainerRun) -> str:
    """The runtime's error message without its prefixes. Empty if the container did start."""
    if run.reason not in FAILED_STARTS:
        return ""
    message = _last_line(run).rpartition("error during container init: ")[2].rpartition("container process: ")[2]
    return message or run.reason


@EXIT_STATUS.rule("exit-oom-killed")
def oom_killed(container: ContainerEvidence) -> Signal | None:
    """If the container's exit reason is OOMKilled, it ran out of host memory."""
    run = container.run
    if run.reason != "OOMKilled":
        return None
    limit = next((each.memory_limit for each in container.pod.containers if each.name == run.container), "")
    where = f" (its memory limit is {limit})" if limit else ""
    return _exit(container, "cause", "host_oom", f"Container {run.container} was OOM-killed{where}")


@EXIT_STATUS.rule("exit-made-up")
def made_up(container: ContainerEvidence) -> Signal | None:
    """If the kubelet lost track of the container, the exit code is one that it made up, and the reason is unknown."""
    if container.run.reason != MADE_UP_EXIT:
        return None
    return _exit(container, "unexplained", "unknown", "The kubelet lost track of the container")


@EXIT_STATUS.rule("start-failed")
def start_failed(container: ContainerEvidence) -> Signal | None:
    """If the container could not start, the runtime's message decides the category. An unrecognised message is blamed
    on the manifest, and confidence is at most medium.
    """
    error = _start_error(container.run)
    if not error:
        return None
    fault = START_FAULTS.first(container.run.message) or UNFAMILIAR
    return fault.applied_to(_exit(container, "cause", fault.category, error))


@EXIT_STATUS.rule("exit-cannot-run")
def cannot_run(container: ContainerEvidence) -> Signal | None:
    """Exit code 126 or 127 means that the shell could not run or find the command, which is a configuration error."""
    run = container.run
    if run.exit_code not in _CANNOT_RUN:
        return None
    message = _last_line(run) or f"Exit code {run.exit_code}: the command cannot be found or run"
    return _exit(container, "cause", "config_error", message)


@EXIT_STATUS.rule("exit-sigkill")
def sigkill(container: ContainerEvidence) -> Signal | None:
    """Exit code 137 without the reason OOMKilled shows only a SIGKILL. It does not prove that memory ran out."""
    if container.run.exit_code != KILLED:
        return None
    message = "Killed by SIGKILL (exit code 137), with no sign of an out-of-memory kill"
    return _exit(container, "cause", "killed", message)


@EXIT_STATUS.rule("exit-sigterm")
def sigterm(container: ContainerEvidence) -> Signal | None:
    """Exit code 143 means that the container was stopped by SIGTERM."""
    if container.run.exit_code != TERMINATED:
        return None
    return _exit(container, "stopped", "terminated", "Stopped by SIGTERM (exit code 143)")


@EXIT_STATUS.rule("exit-crash")
def crash(container: ContainerEvidence) -> Signal | None:
    """The exit code of SIGSEGV, SIGBUS, SIGILL or SIGFPE shows a crash in native code."""
    code = container.run.exit_code
    if code not in _CRASHES:
        return None
    return _exit(container, "cause", "native_crash", f"Crashed with {_CRASHES[code]} (exit code {code})")


@EXIT_STATUS.rule("exit-abort")
def abort(container: ContainerEvidence) -> Signal | None:
    """Exit code 134 (SIGABRT) counts as a possible native crash, and only if the log is available. NCCL's watchdog also
    aborts processes that have merely lost a peer.
    """
    if container.run.exit_code != ABORTED or _is_unread(container):
        return None
    doubt = "NCCL's watchdog also aborts a process that has only lost a peer."
    return _exit(container, "cause", "native_crash", "Crashed with SIGABRT (exit code 134)", doubt)


def _after_output(container: ContainerEvidence) -> Signal | None:
    last_line = container.log.summary.last_line if container.log else ""
    if _is_unread(container) or not last_line:
        return None
    run = container.run
    message = _last_line(run) or f"Exited with code {run.exit_code} after logging: {last_line}"
    return _exit(container, "cause", "unknown", message, "Nothing in its log is an error that we recognise.")


@EXIT_STATUS.rule("exit-after-complaint")
def after_complaint(container: ContainerEvidence) -> Signal | None:
    """If a program exits with any other code, and its last line says that something other than the network is wrong,
    the job is probably at fault.
    """
    exit = _after_output(container)
    if exit is None or not _SOMETHING_WRONG.search(exit.message) or NETWORK_WORDS.search(exit.message):
        return None
    return replace(exit, category="user_error")


@EXIT_STATUS.rule("exit-after-output")
def after_output(container: ContainerEvidence) -> Signal | None:
    """If a program exits with any other code, and its complete log shows no known error, it probably failed by itself.
    The category is unknown.
    """
    return _after_output(container)


@EXIT_STATUS.rule("exit-code")
def exit_code(container: ContainerEvidence) -> Signal:
    """Any other exit shows that the container failed, but not why."""
    run = container.run
    return _exit(container, "unexplained", "unknown", _last_line(run) or f"Exited with code {run.exit_code or 0}")


@EXIT_CONTEXT.rule("probe-failed")
def probe_failed(exit: Signal, container: ContainerEvidence) -> Signal | None:
    """If the kubelet stopped the container for failing its liveness or startup probe, the failure counts as a hang."""
    if exit.category in ("host_oom", "config_error", "gpu_hardware", "node_software"):
        return None
    context, pod = container.context, container.pod
    probe = _fatal_probe(context.events(pod), container.run, exit.at)
    if probe is None:
        return None
    return replace(
        exit,
        role="cause",
        category="hang",
        message=shortened(probe.message.strip(": \n")),
        actor="the kubelet",
        advice="Find out why the probe failed, or give it more time.",
        steps=[*exit.steps, step("event", f"The kubelet stopped it: {probe.message}", probe.last_at, pod)],
        doubt="One hung rank stalls every pod, so this one may only have been waiting." if context.size > 1 else "",
    )


@EXIT_CONTEXT.rule("node-reported-oom")
def node_reported_oom(exit: Signal, container: ContainerEvidence) -> Signal | None:
    """If a SIGKILL came just after the node reported an out-of-memory kill, the container probably ran out of host
    memory.
    """
    pod = container.pod
    if exit.category != "killed":
        return None
    oom = _event_near(container.context.node_events(pod), exit.at, _NODE_OOMS, UNCHECKED_SKEW)
    if oom is None:
        return None
    evidence = step("node", f"{pod.node} reported: {oom.message}", oom.last_at, pod)
    return replace(exit, category="host_oom", steps=[*exit.steps, evidence], doubt="The kernel's report names no pod.")


@EXIT_CONTEXT.rule("kill-seen-with-deletion")
def kill_seen_with_deletion(exit: Signal, container: ContainerEvidence) -> Signal | None:
    """If a pod's SIGKILL and its deletion are first seen together, the deletion may have caused the kill. Confidence is
    at most medium.
    """
    pod = container.pod
    if exit.category != "killed" or not deleted_and_exited_at_once(pod) or container.run not in main_runs(pod)[-1:]:
        return None
    doubt = f"{pod.name} was already being deleted when we saw its exit, which may be what killed it."
    return replace(exit, doubt=doubt)


@EXIT_CONTEXT.rule("no-error-in-log")
def no_error_in_log(exit: Signal, container: ContainerEvidence) -> Signal | None:
    """If nothing explains an exit, the verdict says whether the log is missing or shows no error."""
    if exit.role != "unexplained" or container.reported_error:
        return None
    pod, log = container.pod, container.log
    why = f": {log.missing}" if log and log.missing else "."
    text = f"The log of {pod.name} was not obtained{why}" if exit.unread else f"The log of {pod.name} shows no error."
    return replace(exit, steps=[*exit.steps, step("missing", text, None, pod, exit.attempt)])


def _fatal_probe(events: list[EventFact], run: ContainerRun, exited: float) -> EventFact | None:
    """The probe failure that led to the kill. The Killing event gives no reason unless the container will restart."""
    events = [event for event in events if _may_concern(event, run)]
    kill = _event_near(events, exited, ("Killing",), LONGEST_STOP)
    if kill is None:
        return None
    probes = [event for event in events if _PROBE.search(event.message)]
    lead = LONGEST_STOP if kill.count > 1 else CLEAR_LEAD
    return _event_near(probes, min(kill.last_at, exited), ("Killing", "Unhealthy"), lead)


def _may_concern(event: EventFact, run: ContainerRun) -> bool:
    """False if the event is about another container, or an earlier run."""
    named = _CONTAINER.match(event.message)
    return (not named or named[1] == run.container) and event.last_at > (run.started or 0)


def _event_near(events: list[EventFact], at: float, reasons: tuple[str, ...], lead: float) -> EventFact | None:
    near = (event for event in events if event.at - CLEAR_LEAD <= at <= event.last_at + lead)
    return next((event for event in near if event.reason in reasons), None)
