"""How a job was set up, as far as its stored facts tell."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from diagnosis import kinds
from diagnosis.facts import ControllerFact, JobFacts, NodeFact, PodFact
from diagnosis.fleet import labels
from diagnosis.kinds.base import Role
from diagnosis.objects import schema
from diagnosis.times import earliest

_DRIVER = "nvidia.com/cuda.driver-version.full"
_OLD_DRIVER = ("nvidia.com/cuda.driver.major", "nvidia.com/cuda.driver.minor", "nvidia.com/cuda.driver.rev")


class RoleSetup(NamedTuple):
    replicas: int
    containers: list[schema.Container]


class NodeValues(NamedTuple):
    values: frozenset[str]
    complete: bool  # every relevant node has the label


class Setup(NamedTuple):
    roles: dict[str, RoleSetup]  # empty if its pod templates are not stored
    entrypoint: str  # a RayJob's
    pools: NodeValues
    gpu_models: NodeValues
    drivers: NodeValues
    imported: bool  # a job imported from `kubectl describe` is stored without its arguments


def setup_of(
    facts: JobFacts, ended: float | None, bare_pod: dict[str, Any] | None = None, *, imported: bool = False
) -> Setup:
    """A pod's fact has no arguments, so for a job that is one pod, pass its stored object as `bare_pod`."""
    placed = [pod for pod in facts.pods if pod.node]
    nodes = defaultdict(list)
    for node in facts.nodes:
        nodes[node.name].append(node)
    node_labels = {pod.uid: _labels_under(pod, nodes[pod.node], ended) for pod in placed}
    trainers = [pod for pod in placed if pod.gpus] or placed

    def values(read: Callable[[dict[str, str]], str]) -> NodeValues:
        found = {read(node_labels[pod.uid]) for pod in trainers}
        return NodeValues(frozenset(found - {""}), bool(found) and "" not in found)

    root = facts.root
    entrypoint = root.spec.get("entrypoint") if isinstance(root, ControllerFact) else None
    return Setup(
        _role_setups(_roles(facts, bare_pod)),
        entrypoint if isinstance(entrypoint, str) else "",
        values(labels.pool),
        values(labels.gpu_model),
        values(_driver),
        imported,
    )


def _roles(facts: JobFacts, bare_pod: dict[str, Any] | None) -> list[Role]:
    if isinstance(facts.root, PodFact):
        return [Role("pod", 1, bare_pod, ())] if bare_pod else []
    kind, _ = kinds.read(JobFacts(root=facts.root, controllers=facts.controllers))
    return kind.roles


def _role_setups(roles: Iterable[Role]) -> dict[str, RoleSetup]:
    """Empty if any role cannot be read, since a missing role would look as if it had been removed."""
    setups = {}
    for role in roles:
        try:
            spec = msgspec.convert(role.template, schema.Pod, strict=False).spec
        except msgspec.ValidationError:
            return {}
        if not spec.containers:
            return {}
        setups[role.name] = RoleSetup(role.replicas, spec.containers + spec.init_containers)
    return setups


def _labels_under(pod: PodFact, namesakes: list[NodeFact], job_ended: float | None) -> dict[str, str]:
    """The labels of the pod's node when the pod ended. Labels seen only later may be from an upgrade."""
    until = earliest(pod.ended_seen, pod.deleting_seen, pod.gone_seen, job_ended) or float("inf")
    began = pod.created or pod.seen
    states = [
        state
        for node in namesakes
        if node.gone_seen is None or node.gone_seen >= began  # an autoscaler may reuse a name for a new machine
        for state in node.states
        if state.dated and state.seen <= until
    ]
    return max(states, key=lambda state: (state.seen, state.version)).labels if states else {}


def _driver(node_labels: dict[str, str]) -> str:
    """The driver version, from the labels of NVIDIA's GPU feature discovery."""
    return node_labels.get(_DRIVER) or ".".join(filter(None, map(node_labels.get, _OLD_DRIVER)))
