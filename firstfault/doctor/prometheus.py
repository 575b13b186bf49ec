"""A cluster's Prometheus, and the GPU metrics in it."""

from collections.abc import Iterator

from diagnosis.words import count
from firstfault.doctor.results import Result, fault, ok, warning
from ingest.prometheus import exporter, probing
from ingest.prometheus.client import Client, Unavailable
from ingest.prometheus.endpoint import Endpoint


def check(endpoint: Endpoint) -> Iterator[Result]:
    try:
        found = probing.probe(Client(endpoint))
    except Unavailable as error:
        yield fault(f"{endpoint.address}: {error}")
        return
    if found.lack:
        yield fault(f"{endpoint.address}: {found.lack}")
        return
    yield ok(f"{endpoint.address} has DCGM's metrics for {count(found.gpus, 'GPU')}.")
    if not found.names_pods:
        yield warning(
            "No GPU is tied to a pod, so a job's GPUs cannot be told from the others of their node.",
            "Unless all of them are idle, set DCGM_EXPORTER_KUBERNETES=true for dcgm-exporter.",
        )
    # That metric may appear only with the first Xid.
    if missing := [metric for metric in found.missing if metric != exporter.XID]:
        yield warning(
            f"It lacks {', '.join(missing)}, so those errors go unseen.",
            "If the GPUs have them, add them to dcgm-exporter's list of counters.",
        )
