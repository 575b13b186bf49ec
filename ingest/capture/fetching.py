"""Fetches the log of one run.

Logs are addressed by pod name, so the answer may come from a newer pod or a newer run. Most of this file checks that.
"""

from typing import Any

from diagnosis.facts import PodFact
from diagnosis.objects.observing import Malformed, observe
from ingest.capture.runs import Run
from ingest.cluster.client import Client, pod_path
from ingest.cluster.depth import with_rotation_noted
from ingest.cluster.errors import Refused
from ingest.cluster.tails import first_time, last_time, since_time

CLOCK_TOLERANCE = 2  # seconds: status times are cut to the second, and the last lines are stamped after the exit
SKEW = 10  # between two nodes' clocks
DELETED = "The pod was deleted before its log could be read."
REPLACED = "A new pod had taken its name before its log could be read."
OVERWRITTEN = "The container had restarted, and the kubelet no longer served this run's log."


class Gone(Exception):
    """The log can no longer be fetched, so do not retry. The message says why."""


def fetch(client: Client, run: Run, lines: int) -> str:
    """Raises Gone or ClusterError."""
    return with_rotation_noted(_fetch(client, run, lines), run.started)


def _fetch(client: Client, run: Run, lines: int) -> str:
    if run.gone:
        raise Gone(DELETED)
    # Fetch the log before checking the pod: the log may be deleted at any moment.
    text, refusal = _ask(client, run, lines, previous=False)
    if text and run.has_unique_name and not run.restartable:
        return text  # no other run can have this name
    pod = pod_now(client, run)
    if pod is None or pod.uid != run.key.pod_uid:
        if text and not refusal and _fits(text, run) and _predates(text, pod):
            return text
        raise Gone(REPLACED if pod else DELETED)
    later = later_runs(pod, run)
    if not refusal and (not run.restartable or _began_in(text, run) or not (run.ended or later)):
        return text
    if run.restartable and run.ended and later <= 1:  # `previous` reaches back one run
        earlier, unserved = _ask(client, run, lines, previous=True)
        if not unserved and (_fits(earlier, run) if earlier else later == 1):
            return earlier
    if later or (text and _too_late(text, run)):
        raise Gone(OVERWRITTEN)
    if refusal:
        raise refusal
    return text


def fetch_since(client: Client, run: Run, since: float) -> str:
    """The lines of a running container from that time on. Raises Gone or ClusterError."""
    text = client.log(run.namespace, run.key.pod, run.key.container, since=since_time(since))
    # An answer that repeats a line we have read is from the same run, which saves a request for the pod.
    is_same_run = (first_time(text) or 0) <= since or (run.has_unique_name and not run.restartable)
    if not is_same_run:
        pod = pod_now(client, run)
        if pod is None or pod.uid != run.key.pod_uid or later_runs(pod, run):
            raise Gone(REPLACED)
    return text


def pod_now(client: Client, run: Run) -> PodFact | None:
    try:
        seen: Any = observe("ADDED", client.get(pod_path(run.namespace, run.key.pod), patience=10), None, kind="Pod")
    except Malformed as error:
        raise Gone(f"The pod could not be read to check whose log this is ({error}).") from None
    except Refused as error:
        if error.status == 404:
            return None
        raise
    pod: PodFact = seen.fact
    return pod


def later_runs(pod: PodFact, run: Run) -> int:
    restarts = (each.restart for each in pod.runs if each.container == run.key.container)
    return max(max(restarts, default=0) - run.key.restart, 0)


def _ask(client: Client, run: Run, lines: int, *, previous: bool) -> tuple[str, Refused | None]:
    try:
        return client.log(run.namespace, run.key.pod, run.key.container, previous=previous, lines=lines), None
    except Refused as error:
        if error.status not in (400, 404):
            raise
        return "", error


def _began_in(text: str, run: Run) -> bool:
    """Whether the text starts before the second in which the run ended. A later run's log cannot."""
    first = first_time(text)
    return first is not None and run.finished is not None and first < run.finished and _fits(text, run)


def _too_late(text: str, run: Run) -> bool:
    return run.finished is not None and (first_time(text) or 0) >= run.finished + CLOCK_TOLERANCE


def _fits(text: str, run: Run) -> bool:
    return not _too_late(text, run) and (first_time(text) or last_time(text) or 0) >= (run.started or 0)


def _predates(text: str, successor: PodFact | None) -> bool:
    if successor is None or not successor.runs:
        return True
    first = first_time(text)
    return first is not None and first < (successor.created or 0) - SKEW
