"""Reads a pod: its containers, and each run of them."""

import re
from collections.abc import Iterator
from typing import Literal

from diagnosis.digits import whole
from diagnosis.facts import Container, ContainerRun, DeviceHealth, PodFact, RestartRule, Wait
from diagnosis.objects import common, schema
from diagnosis.times import seconds

_ACCELERATOR = re.compile(r"/(gpu|tpu|neuron|gaudi|mig-|vgpu-number|ascend|npu|i915|xe$|ipu)", re.IGNORECASE)
_CONDITIONS = ("PodScheduled", "DisruptionTarget", "TerminationTarget")
_ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing")
_OUTPUT_PREFIX = re.compile(r"(?:^|\s)--(?:output-prefix|outputs-path)[=\s]+['\"]?([^\s'\"]+)")
# Only Flyte 2 uses the short form. To other programs, -o may mean anything.
_SHORT_OUTPUT_PREFIX = re.compile(r"\s-o\s+['\"]?([^\s'\"]+)")


def is_accelerator(resource: str) -> bool:
    return _ACCELERATOR.search(resource) is not None


def accelerators(resources: schema.Resources) -> int:
    """How many accelerators the resources request. A device claim's size is not known here, so it counts as one."""
    asked = {**resources.requests, **resources.limits}
    counts = [n for name, text in asked.items() if is_accelerator(name) and (n := whole(str(text))) is not None]
    return min(counts) if counts else len(resources.claims)  # with `gpu` and `gpumem`, the smaller counts devices


def pod_fact(pod: schema.Pod, at: float | None) -> PodFact:
    spec, status = pod.spec, pod.status
    statuses = status.init_container_statuses + status.container_statuses
    details = [d for s in statuses for d in (s.state.running, s.state.terminated, s.last_state.terminated) if d]
    stamps = (seconds(detail.finished_at or detail.started_at) for detail in details)
    fields = common.fields(pod, [c for c in status.conditions if c.type in _CONDITIONS], at, stamps)
    seen = fields["seen"]
    ended = status.phase in ("Failed", "Succeeded")
    containers = [_container(c, "sidecar" if c.restart_policy == "Always" else "init") for c in spec.init_containers]
    containers += [_container(c, "regular") for c in spec.containers]
    if not containers:  # a status saved without its spec
        containers = [Container(s.name, "init") for s in status.init_container_statuses]
        containers += [Container(s.name) for s in status.container_statuses]
    return PodFact(
        **fields,
        node=spec.node_name,
        ip=status.pod_ip,
        hostname=spec.hostname,
        restart_policy=spec.restart_policy,
        containers=containers,
        env={variable.name: str(variable.value) for c in spec.containers for variable in c.env},
        output_prefix=_output_prefix(pod),
        phase=status.phase,
        reason=status.reason,
        message=status.message,
        running_seen=seen if status.phase == "Running" else None,
        ended_seen=seen if ended else None,
        deleted_alive=fields["deleting"] is not None and not ended,
        runs=[run for s in statuses for run in _runs(s, seen)],
        waits=[
            Wait(s.name, s.restart_count, s.state.waiting.reason, seen, s.state.waiting.message)
            for s in statuses
            if s.state.waiting and s.state.waiting.reason not in _ORDINARY_WAITS
        ],
        devices=[
            DeviceHealth(device.resource_id, device.health, seen, at is not None, device.message)
            for s in statuses
            for resource in s.allocated_resources_status
            for device in resource.resources
            if is_accelerator(f"{resource.name} /{device.resource_id}")  # a claim's ID begins with its driver's name
        ],
    )


def _container(container: schema.Container, role: Literal["init", "sidecar", "regular"]) -> Container:
    return Container(
        name=container.name,
        role=role,
        image=container.image,
        gpus=accelerators(container.resources),
        memory_limit=str(container.resources.limits.get("memory", "")),
        restart_policy=container.restart_policy,
        restart_rules=tuple(
            RestartRule(rule.exit_codes.operator, tuple(rule.exit_codes.values))
            for rule in container.restart_policy_rules
            if rule.action in ("Restart", "RestartAllContainers")
        ),
    )


def _output_prefix(pod: schema.Pod) -> str:
    for container in pod.spec.containers:
        command = " ".join(container.command + container.args)
        found = _OUTPUT_PREFIX.search(command)
        if not found and "action" in pod.metadata.labels:
            found = _SHORT_OUTPUT_PREFIX.search(command)
        if found:
            return found[1]
    return ""


def _runs(status: schema.ContainerStatus, seen: float) -> Iterator[ContainerRun]:
    state, last, restarts = status.state, status.last_state.terminated, status.restart_count
    # While a container waits, the count still belongs to the run that ended. `lastState` may also repeat `state`.
    if last and last != state.terminated:
        yield _ended(status.name, max(restarts - 1, 0) if state.running or state.terminated else restarts, last, seen)
    if state.terminated:
        yield _ended(status.name, restarts, state.terminated, seen)
    elif state.running:
        yield ContainerRun(status.name, restarts, seen, status.container_id[-12:], seconds(state.running.started_at))


def _ended(container: str, restart: int, end: schema.StateDetail, seen: float) -> ContainerRun:
    started, finished = seconds(end.started_at), seconds(end.finished_at)
    return ContainerRun(
        container, restart, seen, end.container_id[-12:], started, finished, seen, end.exit_code or 0, end.reason,
        end.message,
    )  # fmt: skip
