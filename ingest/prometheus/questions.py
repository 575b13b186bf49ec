"""Chooses the queries, nodes and times for an incident or a slowdown."""

from typing import NamedTuple

from diagnosis.facts import PodFact
from diagnosis.health.dcgm import HeldMemory, Outlier, Report
from diagnosis.pods import created_at, main_runs
from diagnosis.tolerances import CASCADE, CLOCK_TOLERANCE, LONGEST_TIMEOUT
from diagnosis.verdict import Incident
from ingest.prometheus import errors, exporter, memory, nodes, peers
from ingest.prometheus.client import Client
from ingest.prometheus.nodes import Batch

# In seconds.
LAG = 150.0  # the exporter reads a GPU every 30 s, a scrape may come a minute later, and a silent GPU needs two
BASELINE = 180.0  # of samples from before the pods started, to tell old errors from new
HANG = 60.0  # of utilisation is averaged, up to the first timeout
SLOWDOWN = 300.0  # of each measure is averaged


class Answer(NamedTuple):
    report: Report
    nodes_asked: int = 0
    nodes_known: int = 0  # to Prometheus


def settled_at(incident: Incident) -> float:
    """The time after which Prometheus gets no more samples of the incident."""
    return _times(incident)[1] + LAG


def about_incident(client: Client, incident: Incident, pods: list[PodFact], now: float) -> Answer:
    first, last = _times(incident)
    failure = incident.diagnosed or incident.first_failure
    pods = [pod for pod in pods if _held_gpus(pod, first, last)]
    if not pods:
        return Answer(Report())
    pods.sort(key=lambda pod: pod.uid != failure.pod_uid)  # so that the limit on nodes never drops this one
    start = max(first - LONGEST_TIMEOUT, min(map(created_at, pods))) - BASELINE
    end = min(last + LAG, now)
    names = list(dict.fromkeys(pod.node for pod in pods))
    batches = nodes.reporting(client, names, start, end)
    report = Report(
        errors=errors.find(client, batches, _names(pods), start, end),
        held=_held_memory(client, batches, incident, pods[0]),
        in_hang=_in_hang(client, batches, incident, pods),
    )
    return Answer(report, len(names), sum(len(batch.nodes) for batch in batches))


def about_slowdown(client: Client, pods: list[PodFact], now: float) -> Answer:
    pods = [pod for pod in pods if pod.alive and _held_gpus(pod, now, now)]
    names = sorted({pod.node for pod in pods})
    batches = nodes.reporting(client, names, now - SLOWDOWN, now)
    outlier = peers.find(client, batches, _names(pods), list(exporter.MEASURES), now - SLOWDOWN, now)
    return Answer(Report(in_slowdown=outlier), len(names), sum(len(batch.nodes) for batch in batches))


def _times(incident: Incident) -> tuple[float, float]:
    """When the incident began, and when it first showed in a pod. A node's fault may come long before it shows."""
    assert incident.began_at, "only an incident with a time is scheduled"
    began = incident.began_at.timestamp()
    shown = min((victim.at.timestamp() for victim in incident.victims if victim.at), default=began)
    return began, min(max(began, shown), began + LONGEST_TIMEOUT)


def _held_gpus(pod: PodFact, start: float, end: float) -> bool:
    had_come = created_at(pod) <= end + CLOCK_TOLERANCE
    had_left = (pod.ended_seen or pod.gone_seen or end) < start - CASCADE
    return bool(pod.gpus and pod.node) and had_come and not had_left


def _names(pods: list[PodFact]) -> set[str]:
    return {f"{pod.namespace}/{pod.name}" for pod in pods}


def _held_memory(client: Client, batches: list[Batch], incident: Incident, pod: PodFact) -> list[HeldMemory]:
    failure = incident.diagnosed or incident.first_failure
    batch = next((batch for batch in batches if pod.node in batch.nodes), None)
    first_run = next(iter(main_runs(pod)), None)
    if failure.category != "gpu_oom" or failure.pod_uid != pod.uid:
        return []
    # After a restart in place, what the GPU held before the pod's first start may be long gone.
    if not (batch and failure.at and first_run and first_run.started and first_run.restart == 0):
        return []
    name = f"{pod.namespace}/{pod.name}"
    return memory.find(client, batch.only(pod.node), name, first_run.started, failure.at.timestamp())


def _in_hang(client: Client, batches: list[Batch], incident: Incident, pods: list[PodFact]) -> Outlier | None:
    timeouts = [victim.at for victim in incident.victims if victim.category == "collective_timeout" and victim.at]
    if not timeouts:
        return None
    end = min(timeouts).timestamp()
    return peers.find(client, batches, _names(pods), ["utilisation"], end - HANG, end)
