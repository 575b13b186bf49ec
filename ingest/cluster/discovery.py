"""Which of the kinds that we read a cluster serves, and where."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import msgspec

from diagnosis.kinds import Resource
from ingest.cluster.errors import Refused

if TYPE_CHECKING:  # the web server imports this module, and `kubernetes` is slow to import
    from ingest.cluster.client import Client

PODS = Resource("", "Pod", "pods", is_job=False, short_names=("po",))
EVENTS = Resource("", "Event", "events", is_job=False)
NODES = Resource("", "Node", "nodes", is_job=False)
SLICES = Resource("resource.k8s.io", "ResourceSlice", "resourceslices", is_job=False)
_BUILT_IN = {"": "v1", "batch": "batch/v1"}


class Endpoint(NamedTuple):
    resource: Resource
    api_version: str

    def path(self, namespace: str = "", name: str = "") -> str:
        parts = ["apis" if self.resource.group else "api", self.api_version]
        parts += ["namespaces", quote(namespace, safe="")] if namespace else []
        parts += [self.resource.plural, quote(name, safe="")] if name else [self.resource.plural]
        return "/" + "/".join(parts)


class _Named(msgspec.Struct):
    name: str


class _Version(msgspec.Struct, rename="camel"):
    group_version: str


class _Group(_Named):
    versions: list[_Version]  # the preferred one first


class Served(_Named):
    kind: str = ""
    namespaced: bool = True


class _Listing(msgspec.Struct):
    groups: list[_Group] = []
    resources: list[Served] = []


def full_name(resource: Resource) -> str:
    """As in RBAC and kubectl: `pods`, `pytorchjobs.kubeflow.org`."""
    return f"{resource.plural}.{resource.group}".rstrip(".")


def built_in(resources: Iterable[Resource]) -> dict[Resource, Endpoint]:
    return {r: Endpoint(r, _BUILT_IN[r.group]) for r in resources if r.group in _BUILT_IN}


def discover(client: "Client", resources: Iterable[Resource]) -> dict[Resource, Endpoint]:
    """Leaves out what is not served. Takes one request, and one more for each version of a group that is there."""
    wanted = list(resources)
    found = built_in(wanted)
    for group in _listing(client, "/apis").groups if len(found) < len(wanted) else ():
        for version in group.versions:  # kinds of one group may differ in version, as MPIJob and PyTorchJob do
            if lacking := [r for r in wanted if r.group == group.name and r not in found]:
                served = {entry.name for entry in _listing(client, f"/apis/{version.group_version}").resources}
                found |= {r: Endpoint(r, version.group_version) for r in lacking if r.plural in served}
    return found


def served_as(client: "Client", endpoint: Endpoint) -> Served:
    """The kind and scope that the cluster reports for a custom resource."""
    resource, listing = endpoint.resource, _listing(client, f"/apis/{endpoint.api_version}")
    as_expected = Served(resource.plural, resource.kind)
    return next((each for each in listing.resources if each.name == resource.plural), as_expected)


def _listing(client: "Client", path: str) -> _Listing:
    try:
        listing: _Listing = client.decode(client.get(path, patience=15), _Listing)
    except Refused as error:
        if path == "/apis" or error.status not in (403, 404, 503):  # one broken group must not hide the others
            raise
        return _Listing()
    return listing
