"""Checks a site file's kind against real objects. A wrong label or field would otherwise only give wrong verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from diagnosis import site
from diagnosis.kinds.base import value_at
from diagnosis.site_kinds import SiteKind
from diagnosis.words import listed
from firstfault.doctor.results import Result, warning
from ingest.cluster.client import Client
from ingest.cluster.discovery import PODS, Endpoint
from ingest.cluster.errors import Refused

TIMEOUT_SECONDS = 15
MOST_OBJECTS, MOST_PODS, MOST_NAMESPACES = 50, 500, 3


class _Owner(msgspec.Struct):
    uid: str = ""


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[_Owner] = []


class _Object(msgspec.Struct):
    metadata: _Metadata
    status: Any = None


class _List(msgspec.Struct):
    items: list[_Object] | None = None


def check(client: Client, endpoint: Endpoint, namespaces: Sequence[str]) -> Iterator[Result]:
    name = endpoint.resource.group, endpoint.resource.plural
    entry = next(each for each in site.current().kinds if (each.group, each.plural) == name)
    jobs = [job for each in namespaces or [""] for job in _some(client, endpoint.path(each), MOST_OBJECTS)]
    yield from _phase(entry, jobs)
    used = sorted({job.metadata.namespace for job in jobs})[:MOST_NAMESPACES]
    pods = [pod.metadata for each in used for pod in _some(client, Endpoint(PODS, "v1").path(each), MOST_PODS)]
    yield from _labels(entry, [pod for pod in pods if any(_seems_to_belong(pod, job.metadata) for job in jobs)])


def _some(client: Client, path: str, limit: int) -> list[_Object]:
    try:
        found: _List = client.decode(client.get(path, patience=TIMEOUT_SECONDS, limit=limit), _List)
    except Refused as error:
        if error.status != 403:  # a 403 is reported with the other permissions
            raise
        return []
    return found.items or []


def _phase(entry: SiteKind, jobs: list[_Object]) -> Iterator[Result]:
    statuses = [job.status for job in jobs if job.status and isinstance(job.status, dict)]
    goes_by_phase = any(state and state.phases for state in (entry.succeeded, entry.failed, entry.suspended))
    if goes_by_phase and statuses and not any(isinstance(value_at({}, s, entry.phase_field), str) for s in statuses):
        keys = sorted({key for status in statuses for key in status})
        message = f"No {entry.kind} that was looked at has a phase at {entry.phase_field}, so none would ever end."
        yield warning(message, f"Check phase_field in the site file. Their status has {listed(keys, 12)}.")


def _seems_to_belong(pod: _Metadata, job: _Metadata) -> bool:
    is_owned = any(owner.uid == job.uid for owner in pod.owner_references)
    return is_owned or (pod.namespace == job.namespace and pod.name.startswith(f"{job.name}-"))


def _labels(entry: SiteKind, pods: list[_Metadata]) -> Iterator[Result]:
    labels = sorted({key for pod in pods for key in pod.labels})
    known = {*labels, *(key for pod in pods for key in pod.annotations)}
    wanted = {"name_label": entry.name_label, "role_label": entry.role_label, "index_label": entry.index_label}
    for key, label in wanted.items():
        if pods and label and label not in known:
            found = f"They have {listed(labels, 12)}." if labels else "They have no labels."
            message = f"No pod of a {entry.kind} that was looked at has the label {label}."
            yield warning(message, f"Check {key} in the site file. {found}")
