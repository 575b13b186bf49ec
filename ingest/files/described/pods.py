"""`kubectl describe pod`. It shows no restart policy, and no time or reason for a condition."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from ingest.files.described.lines import Object, after, field, metadata, number, stamp, until, value

_GROUPS = {"Init Containers": "initContainers", "Containers": "containers", "Ephemeral Containers": ""}
_BELOW_CONTAINERS = ("Readiness Gates", "Conditions", "Volumes", "QoS Class", "Node-Selectors", "Events")
_IN_A_CONTAINER = ("Container ID", "Image", "State", "Last State")
_AFTER_A_STATE = ("Last State", "Ready", "Restart Count", "Limits", "Requests", "Environment", "Mounts")
_CONDITION = re.compile(r"\s*(PodScheduled|DisruptionTarget|TerminationTarget)\s+(True|False)")
_NAME = re.compile(r"\s*([a-z0-9][a-z0-9-]*):")
_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")


def pod(lines: Sequence[str]) -> Object:
    head = until(lines, *_GROUPS, *_IN_A_CONTAINER, *_BELOW_CONTAINERS)
    spec: Object = {"nodeName": value(head, "Node").partition("/")[0]}
    status: Object = {
        "reason": value(head, "Reason"),
        "message": "\n".join(until(after(head, "Message"), "IP", "IPs", "SeccompProfile", "Controlled By")),
        "podIP": value(head, "IP"),
        "conditions": [{"type": c[1], "status": c[2]} for line in lines if (c := _CONDITION.fullmatch(line))],
    }
    for group, name, own in containers(lines):
        spec.setdefault(group, []).append(container(name, own))
        status.setdefault(f"{group[:-1]}Statuses", []).append(_status(name, own))
    statuses = status.get("containerStatuses", [])
    shown = value(head, "Status")
    status["phase"] = shown if shown in _PHASES else _phase(statuses, is_deleted=shown.startswith("Terminating"))
    spec["restartPolicy"] = _restart_policy(status)
    created = {"creationTimestamp": stamp(value(head, "Start Time"))}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata(head) | created, "spec": spec, "status": status}


def containers(lines: Sequence[str]) -> list[tuple[str, str, list[str]]]:
    """Each container's group, name and lines. If the paste begins inside one, it is called `main`."""
    found: list[tuple[str, str, list[str]]] = []
    group = "containers"
    for line, following in pairwise([*lines, ""]):
        key, name = field(line)[0], _NAME.fullmatch(line)
        if key in _GROUPS:
            group = _GROUPS[key]
        elif key in _BELOW_CONTAINERS and found:
            break
        elif name and field(following)[0] in _IN_A_CONTAINER:
            found.append((group, name[1], []))
        elif found:
            found[-1][2].append(line)
        elif key in _IN_A_CONTAINER:
            found.append((group, "main", [line]))
    return [each for each in found if each[0]]


def container(name: str, lines: Sequence[str]) -> Object:
    variables = map(field, until(after(lines, "Environment"), "Mounts"))
    return {
        "name": name,
        "image": value(lines, "Image"),
        "env": [{"name": key, "value": text} for key, text in variables if key and not text.startswith(("(", "<"))],
        "resources": {"limits": _amounts(lines, "Limits"), "requests": _amounts(lines, "Requests")},
    }


def _amounts(lines: Sequence[str], key: str) -> dict[str, str]:
    return dict(takewhile(lambda pair: pair[0][:1].islower(), map(field, after(lines, key)[1:])))


def _status(name: str, lines: Sequence[str]) -> Object:
    state, last = _state(after(lines, "State")), _state(after(lines, "Last State"))
    restarts = number(value(lines, "Restart Count"))
    return {
        "name": name,
        "containerID": value(lines, "Container ID"),
        "restartCount": int(bool(last)) if restarts is None else restarts,
        "state": state,
        "lastState": last,
    }


def _state(lines: list[str]) -> Object:
    if not lines or lines[0] not in ("Waiting", "Running", "Terminated"):
        return {}
    own = until(lines[1:], *_AFTER_A_STATE)
    reason, code = value(own, "Reason"), number(value(own, "Exit Code"))
    if code is None and lines[0] == "Terminated":  # the paste was cut, and a missing code would be read as 0
        code = {"Completed": 0, "OOMKilled": 137}.get(reason)
        if code is None:
            return {}
    detail = {
        "reason": reason,
        "message": "\n".join(until(after(own, "Message"), "Exit Code")).strip(),
        "exitCode": code,
        "startedAt": stamp(value(own, "Started")),
        "finishedAt": stamp(value(own, "Finished")),
    }
    return {lines[0].lower(): detail}


def _phase(statuses: list[Object], *, is_deleted: bool) -> str:
    """Infers the phase, for a pod that shows `Terminating` instead or a paste that omits it."""
    states = [status["state"] for status in statuses if status["state"] or status["lastState"]]
    if not states:
        return ""
    if all("terminated" in state for state in states) and not is_deleted:
        return "Failed" if any(state["terminated"]["exitCode"] for state in states) else "Succeeded"
    has_run = any(status["lastState"] or "waiting" not in status["state"] for status in statuses)
    return "Running" if has_run else "Pending"


def _restart_policy(status: Object) -> str:
    """Infers the policy from what happened to the containers. Returns "" if that does not show it."""
    statuses = status.get("containerStatuses", [])
    waits = [each["state"].get("waiting", {}).get("reason") for each in statuses]
    by_the_kubelet = bool(status["reason"])  # which ends a pod under any policy, and may count a restart for it
    if "CrashLoopBackOff" in waits or (any(each["restartCount"] for each in statuses) and not by_the_kubelet):
        return "OnFailure"
    return "Never" if status["phase"] == "Failed" and not by_the_kubelet else ""
