"""`firstfault wait`: waits for a job to end, and says by its exit code whether to retry."""

import argparse
import math
import sys
import time
from contextlib import suppress
from typing import Any

from diagnosis.times import duration
from diagnosis.words import next_step
from firstfault import client
from firstfault.cli import CommandError, naming, remote, set_up_site, terminal
from firstfault.cli.decision import Action, Decision
from firstfault.cli.polling import Poller, Waiting

SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 5.0
SHORTEST_REQUEST = 2.0
_HEADLINES = {
    Action.SUCCEEDED: ("Succeeded", "green"),
    Action.RETRY: ("Retry", "yellow"),
    Action.STOP: ("A retry will not help", "red"),
    Action.LOOK: ("A person must look", "red"),
    Action.TIMEOUT: ("Timed out", "yellow"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It asks the server at FIRSTFAULT_URL with FIRSTFAULT_TOKEN. It exits with 0 if the job succeeded, "
        "10 to retry, 11 if a retry will not help, 12 if a person must look, and 13 at the timeout."
    )
    parser.add_argument("job", nargs="+", metavar="KIND/NAME", help="the job, such as pytorchjob/pretrain")
    parser.add_argument("-n", "--namespace", metavar="NS", help="the job's namespace (default: the context's)")
    parser.add_argument(
        "--timeout", type=_seconds, default=math.inf, metavar="SECONDS", help="give up after this long (default: never)"
    )
    parser.add_argument("--json", action="store_true", help="print the decision and the job as JSON")
    parser.add_argument(
        "--uid", type=naming.not_empty, default=None, help="wait for the job with this UID, even if it is deleted"
    )
    parser.add_argument(
        "--cluster", default="", metavar="NAME", help="the job's cluster, if the server watches several"
    )
    parser.add_argument(
        "--settle",
        type=_seconds,
        metavar="SECONDS",
        help="how long to wait for late evidence (default: 15 to 300, depending on the cause)",
    )
    naming.add_context_arguments(parser)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("give a number of seconds, such as 3600")


def run(arguments: argparse.Namespace) -> int:
    set_up_site()
    with remote.as_command_errors():
        server = client.required_server()
        name = _name(arguments)
        poller = Poller(server, name, (arguments.uid or "").strip(), arguments.settle)
        decision = _wait(server, poller, name, arguments.timeout)
    # The exit code is the answer, so a closed pipe must not turn it into 0.
    with terminal.ignoring_broken_pipe():
        if arguments.json:
            terminal.show_json(_document(decision, poller.job))
        else:
            terminal.show("\n".join(_lines(decision, name, poller.job)))
    return decision.action


def _name(arguments: argparse.Namespace) -> naming.JobName:
    kind, _, name = "/".join(arguments.job).partition("/")
    if not name or "/" in name:
        raise CommandError("Give one KIND/NAME, such as pytorchjob/pretrain.")
    return naming.JobName(naming.kind(kind), naming.namespace(arguments), name, arguments.cluster)


def _wait(server: client.Server, poller: Poller, name: naming.JobName, timeout: float) -> Decision:
    began, last_reason = time.monotonic(), ""
    while True:
        elapsed = time.monotonic() - began
        pause = min(SHORTEST_PAUSE + elapsed / 60, LONGEST_PAUSE)
        server.request_seconds = max(min(timeout - elapsed, client.REQUEST_SECONDS), SHORTEST_REQUEST)
        try:
            found = poller.poll()
        except client.Unavailable as error:
            found, pause = Waiting(str(error)), max(pause, error.retry_after)
        if isinstance(found, Decision):
            return found
        left = timeout - (time.monotonic() - began)
        if left <= 0:
            return Decision(
                Action.TIMEOUT, f"No answer in {duration(timeout)}. {found.why} {_critical_findings(poller)}".strip()
            )
        if found.why != last_reason:
            last_reason = found.why
            with suppress(BrokenPipeError):
                print(terminal.clean(f"Waiting for {name}: {last_reason}"), file=sys.stderr)
        time.sleep(min(pause, left))


def _critical_findings(poller: Poller) -> str:
    """The job's critical findings, which may explain why it has not ended."""
    with suppress(client.ServerError):
        findings = poller.fetch().findings if poller.row else []
        return " ".join(finding.message for finding in findings if finding.severity == "critical")
    return ""


def _document(decision: Decision, job: dict[str, Any] | None) -> dict[str, Any]:
    failure = remote.verdict_of(job).latest_failure if job and decision.action == Action.RETRY else None
    return {
        "decision": decision.action.name.lower(),
        "exit_code": decision.action.value,
        "reason": decision.reason,
        "retry": failure and failure.retry,
        "avoid_node": failure.node if failure and failure.retry == "elsewhere" else None,
        "job": job,
    }


def _lines(decision: Decision, name: naming.JobName, job: dict[str, Any] | None) -> list[str]:
    headline, colour = _HEADLINES[decision.action]
    failure = remote.verdict_of(job).latest_failure if job and decision.action in (Action.RETRY, Action.STOP) else None
    more = [decision.reason, failure and next_step(failure), job and job.get("url")]
    first = f"{terminal.paint(headline, f'bold {colour}')}: {terminal.clean(str(name))}"
    return [first, *(f"  {terminal.clean(str(line))}" for line in more if line)]
