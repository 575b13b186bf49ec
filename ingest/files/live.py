"""Makes a recording of a job as it stands in a cluster now."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import msgspec
from kubernetes.config import ConfigException, list_kube_config_contexts
from msgspec.structs import replace

from diagnosis import kinds, tracking
from diagnosis.facts import ContainerRun, EventFact, Fact, JobFacts, LogFact, PodFact
from diagnosis.kinds import Resource
from diagnosis.objects.observing import Malformed, observe
from ingest.cluster import credentials, depth, tails
from ingest.cluster.client import Client
from ingest.cluster.discovery import EVENTS, NODES, PODS, SLICES, Endpoint, discover, full_name
from ingest.cluster.errors import ClusterError, Refused, Unreachable
from ingest.files.recording import LogText, Recording

MAX_LOGS = 256
REQUESTS_AT_ONCE = 8
MOST_NODES_BY_NAME = 20  # for more, listing all nodes is cheaper
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def context_namespace(kubeconfig: str, context: str) -> str:
    """The namespace that kubectl would use without -n."""
    name = credentials.context_name(kubeconfig, context)
    if name == credentials.IN_CLUSTER and _OWN_NAMESPACE.exists():
        return _OWN_NAMESPACE.read_text().strip()
    try:
        contexts, _ = list_kube_config_contexts(kubeconfig or None)  # type: ignore[no-untyped-call]
    except ConfigException:  # it wants a current context even when another is named
        raise ClusterError("The kubeconfig has no current context: give the namespace with -n.") from None
    return next((c["context"].get("namespace") for c in contexts if c["name"] == name), None) or "default"


def kubectl_flags(kubeconfig: str, context: str) -> tuple[str, ...]:
    """The flags with which kubectl reaches the same cluster from any folder and under any current context."""
    name = credentials.context_name(kubeconfig, context)
    if name == credentials.IN_CLUSTER and not context:
        return ()  # kubectl in this pod finds the cluster as we did
    # Two files may give one name to different clusters.
    file = ("--kubeconfig", str(Path(kubeconfig).expanduser().absolute())) if kubeconfig else ()
    return (*file, "--context", name)


def snapshot(client: Client, resource: Resource, namespace: str, name: str) -> Recording:
    """Reads the job, or for a pod or a nested job the outermost job that it belongs to. Raises ClusterError."""
    endpoints = discover(client, (*kinds.current().resources, PODS, EVENTS, NODES, SLICES))
    if resource not in endpoints:
        raise ClusterError(f"The cluster does not serve {full_name(resource)}: check the kind and --context.")
    collector = _Collector(client)
    asked = collector.get(endpoints[resource], namespace, name)
    for other, endpoint in endpoints.items():
        if other not in (NODES, SLICES):
            with collector.optional(full_name(other)):
                collector.add(endpoint, client.items(endpoint.path(namespace)))
    collector.keep_job_of(asked)
    job = collector.recording.jobs()[0]
    collector.add_nodes(endpoints, {pod.node for pod in job.pods if pod.node})
    collector.recording.logs = _logs(client, job)
    return collector.recording


class _Collector:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.recording = Recording()

    def get(self, endpoint: Endpoint, namespace: str, name: str) -> Fact:
        try:
            self.add(endpoint, [self._client.get(endpoint.path(namespace, name))])
        except Refused as error:
            if error.status != 404:
                raise
            raise ClusterError(
                f"There is no {endpoint.resource.kind} {name} in namespace {namespace}. "
                "If it was deleted, only a firstfault server that was watching still has it."
            ) from None
        if not self.recording.observations:
            raise ClusterError(f"{name} cannot be read ({self.recording.warnings[0]}).")
        return self.recording.observations[0].fact

    def add(self, endpoint: Endpoint, objects: Iterable[bytes | msgspec.Raw]) -> None:
        for raw in objects:
            try:
                if seen := observe("ADDED", raw, None, kind=endpoint.resource.kind, api_version=endpoint.api_version):
                    self.recording.observations.append(seen)
            except Malformed as error:
                self.recording.warnings.append(f"skipped a malformed {error}")

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Turns a refusal into a warning. Few users may read everything, and the rest still gives a verdict."""
        try:
            yield
        except Refused as error:
            if error.status != 404:
                why = "it is forbidden" if error.status == 403 else error
                self.recording.warnings.append(f"cannot read {what} ({why}), so the verdict may lack evidence")

    def keep_job_of(self, asked: Fact) -> None:
        def uids(job: JobFacts) -> set[str]:
            parts: list[Fact] = [job.root, *job.controllers, *job.pods, *job.events]
            return {part.uid for part in parts}

        own = next((found for found in map(uids, self.recording.jobs()) if asked.uid in found), set())
        if isinstance(asked, PodFact) and not tracking.parent_uid(asked):  # bare pods are not one job here
            facts = [observation.fact for observation in self.recording.observations]
            own = {asked.uid, *(fact.uid for fact in facts if tracking.parent_uid(fact) == asked.uid)}
            own |= {fact.uid for fact in facts if isinstance(fact, EventFact) and fact.about.uid in own}
        self.recording.observations = [o for o in self.recording.observations if o.fact.uid in own]

    def add_nodes(self, endpoints: dict[Resource, Endpoint], names: set[str]) -> None:
        if not names:
            return
        self._add_by_node(endpoints[NODES], "metadata.name", names)
        if SLICES in endpoints:
            self._add_by_node(endpoints[SLICES], "spec.nodeName", names)
        with self.optional("the events of nodes"):
            events = endpoints[EVENTS]
            self.add(events, self._client.items(events.path("default"), fieldSelector="involvedObject.kind=Node"))

    def _add_by_node(self, endpoint: Endpoint, field: str, names: set[str]) -> None:
        with self.optional(full_name(endpoint.resource)):
            if len(names) > MOST_NODES_BY_NAME:
                self.add(endpoint, self._client.items(endpoint.path()))
            else:
                for name in sorted(names):
                    self.add(endpoint, self._client.items(endpoint.path(), fieldSelector=f"{field}={name}"))


def _logs(client: Client, job: JobFacts) -> list[LogText]:
    """Fetches up to MAX_LOGS logs. Runs that failed go first, in the order in which they ended."""
    runs = [(pod, run) for pod in job.pods for run in pod.runs]
    runs.sort(key=lambda pair: (not pair[1].exit_code, pair[1].finished or 0, pair[0].name))
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        logs = list(pool.map(lambda pair: _log(client, *pair), runs[:MAX_LOGS]))
        places = _worth_reading_further(logs, [run for _, run in runs])
        longer = pool.map(lambda place: _log(client, *runs[place], tails.DEEP_LINES), places)
        for place, log in zip(places, longer, strict=True):
            logs[place] = logs[place] if log.fact.missing else log
    unread = f"Only {MAX_LOGS} of the job's logs were read."
    return logs + [LogText(replace(_key(pod, run), missing=unread)) for pod, run in runs[MAX_LOGS:]]


def _worth_reading_further(logs: list[LogText], runs: list[ContainerRun]) -> list[int]:
    priorities = ((depth.priority(log.fact.summary), place) for place, log in enumerate(logs))
    suspects = sorted((each, place) for each, place in priorities if each is not None and runs[place].exit_code != 0)
    return [place for _, place in suspects[: depth.MOST_SIMILAR_LOGS]]


def _key(pod: PodFact, run: ContainerRun) -> LogFact:
    return LogFact(pod=pod.name, pod_uid=pod.uid, container=run.container, restart=run.restart)


def _log(client: Client, pod: PodFact, run: ContainerRun, lines: int = tails.LINES) -> LogText:
    key, asked_at = _key(pod, run), time.time()
    previous = any(other.container == run.container and other.restart > run.restart for other in pod.runs)
    try:
        text = client.log(pod.namespace, pod.name, run.container, previous=previous, lines=lines)
        text = depth.with_rotation_noted(text, run.started)
    except (Refused, Unreachable) as error:
        return LogText(replace(key, missing=str(error)))
    if run.finished is not None and (tails.first_time(text) or 0) > run.finished + 2:
        return LogText(replace(key, missing="The container started again before its log was read."))
    return LogText.of(replace(key, checked=asked_at if run.exit_code is None else None), text)
