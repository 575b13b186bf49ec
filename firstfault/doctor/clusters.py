"""Checks that we may read all that the watch needs. Each read is tried, since an access review would be a POST."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import msgspec

from diagnosis import kinds
from diagnosis.kinds import RESOURCES, Resource
from firstfault.doctor import site_kinds
from firstfault.doctor.results import Result, fault, ok, warning
from ingest.cluster.client import Client, connect, pod_path
from ingest.cluster.config import Cluster, ShardConfig
from ingest.cluster.discovery import EVENTS, NODES, PODS, SLICES, Endpoint, discover, full_name, served_as
from ingest.cluster.errors import ClusterError, Refused
from ingest.watch import plan

REQUESTS_AT_ONCE = 8
TIMEOUT_SECONDS = 15
# A made-up name. For a pod, a 404 shows that the read is allowed. For a namespace, only a ClusterRole covers it.
DUMMY_NAME = "firstfault-doctor"
LOGS = Resource("", "Pod", "pods/log", is_job=False)


class Denial(NamedTuple):
    resource: Resource
    namespace: str  # empty for the whole cluster
    verb: str
    user: str


def check(cluster: Cluster) -> Iterator[Result]:
    try:
        with closing(connect(cluster.kubeconfig, cluster.context)) as client:
            yield ok(f"{client.server} answers.")
            yield from _permissions(client, msgspec.structs.replace(cluster, shards=1))
            yield from _namespaces(client, sorted(set(cluster.namespaces)))
    except Refused as error:
        yield fault(str(error), *([] if error.status == 401 else ["Check the API server's health and load."]))
    except ClusterError as error:
        yield fault(str(error))


def _permissions(client: Client, cluster: Cluster) -> Iterator[Result]:
    served = discover(client, (PODS, *kinds.current().resources, EVENTS, NODES, SLICES))
    scopes = [scope for scope in plan.scopes(ShardConfig(cluster, 0)) if scope.resource in served]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        tried = pool.map(lambda scope: list(_try(client, served[scope.resource], scope)), scopes)
        denials = [denial for found in tried for denial in found]
    denied = {denial.resource for denial in denials}
    if allowed := [resource for resource in (*served, LOGS) if resource not in denied]:
        yield ok(f"May read {_names(allowed)}.")
    if absent := [resource.our_name for resource in RESOURCES if resource not in served]:
        yield ok(f"Not installed, so not checked: {', '.join(absent)}.")
    yield from _site_kinds(client, served, cluster.namespaces)
    for namespace in dict.fromkeys(denial.namespace for denial in denials):
        yield _missing(namespace, [denial for denial in denials if denial.namespace == namespace])


def _site_kinds(client: Client, served: dict[Resource, Endpoint], namespaces: Sequence[str]) -> Iterator[Result]:
    """Checks the site file's kinds against the cluster. A misspelt name would otherwise just show no jobs."""
    for resource in (each for each in kinds.current().resources if each not in RESOURCES):
        name = full_name(resource)
        if resource not in served:
            remedy = "Check its group and plural against `kubectl get crd`."
            yield warning(f"The site file names {name}, which this cluster does not serve.", remedy)
        elif (found := served_as(client, served[resource])).kind != resource.kind:
            yield fault(f"The site file calls {name} {resource.kind}.", f"Write `kind: {found.kind}`.")
        elif not found.namespaced:
            yield fault(f"{name} belongs to no namespace, and a job must.", "Remove it from the site file.")
        else:
            yield from site_kinds.check(client, served[resource], namespaces)


def _try(client: Client, endpoint: Endpoint, scope: plan.Scope) -> Iterator[Denial]:
    path = endpoint.path(scope.namespace)
    selector: dict[str, str | int] = {"fieldSelector": scope.selector} if scope.selector else {}
    requests: list[tuple[Resource, str, str, dict[str, str | int]]] = [
        (scope.resource, "list", path, selector | {"limit": 1}),
        (scope.resource, "watch", path, selector | {"watch": "true", "resourceVersion": 0, "timeoutSeconds": 1}),
    ]
    if scope.resource == PODS:
        pod = pod_path(scope.namespace or DUMMY_NAME, DUMMY_NAME)
        requests = [(PODS, "get", pod, {}), *requests, (LOGS, "get", f"{pod}/log", {})]
    for resource, verb, target, query in requests:
        try:
            with client.open(target, patience=TIMEOUT_SECONDS, **query):
                pass
        except Refused as error:
            if error.status == 403:
                user = re.search(r'User "([^"]+)"', str(error))
                yield Denial(resource, scope.namespace, verb, user[1] if user else "the kubeconfig's user")
            elif error.status != 404:
                raise


def _missing(namespace: str, denials: list[Denial]) -> Result:
    verbs = defaultdict(list)
    for denial in denials:
        verbs[denial.resource].append(denial.verb)
    rules = [
        f"- {{apiGroups: [{json.dumps(r.group)}], resources: [{r.plural}], verbs: [{', '.join(needed)}]}}"
        for r, needed in verbs.items()
    ]
    where, role = (
        (f"in {namespace}", f"a Role in {namespace}") if namespace else ("across the cluster", "a ClusterRole")
    )
    remedy = [f"Add to the rules of {role} that is bound to {denials[0].user}:", *rules]
    if PODS in verbs and not namespace:
        remedy.append("Or watch only some namespaces: set FIRSTFAULT_NAMESPACES, or pass --namespace.")
    jobs = [resource for resource in verbs if resource.is_job or resource in (PODS, LOGS)]
    if any(not resource.optional or resource not in RESOURCES for resource in jobs):
        return fault(f"May not read {_names(verbs)} {where}.", *remedy)
    if jobs:
        return warning(f"May not read {_names(verbs)} {where}, so some jobs or evidence will be missing.", *remedy)
    return warning(f"May not read {_names(verbs)} {where}, so some verdicts will have less evidence.", *remedy)


def _namespaces(client: Client, namespaces: list[str]) -> Iterator[Result]:
    """Checks that the namespaces exist, since listing a misspelt one succeeds and finds nothing."""
    for namespace in namespaces:
        try:
            client.get(f"/api/v1/namespaces/{namespace}", patience=TIMEOUT_SECONDS)
        except Refused as error:
            if error.status == 404:  # a 403 is fine, as the watch does not need this permission
                yield warning(f"There is no namespace {namespace}.", "Check its spelling.")


def _names(resources: Iterable[Resource]) -> str:
    return ", ".join(map(full_name, resources))
