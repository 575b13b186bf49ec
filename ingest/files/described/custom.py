"""`kubectl describe` of a custom resource, such as a PyTorchJob.

kubectl prints the whole object, with the keys of each map in order and spelt as words. It marks no list, and nothing
between two items: a key that does not sort after the one before it begins the next item.
"""

import re
from collections.abc import Sequence
from typing import Any

from ingest.files import limits
from ingest.files.described.lines import Object, field, metadata, until, value

_LISTS_OF_MAPS = frozenset({
    "conditions", "ownerReferences", "containers", "initContainers", "env", "envFrom", "volumes", "volumeMounts",
    "ports", "tolerations", "claims", "replicatedJobs", "replicatedJobsStatus", "jobsStatus", "rules", "tasks",
    "policies", "onPodConditions", "workerGroupSpecs", "podSets", "admissionChecks", "restartPolicyRules",
})  # fmt: skip
_LISTS_OF_VALUES = frozenset({
    "command", "args", "values", "events", "finalizers", "targetReplicatedJobs", "onJobFailureReasons",
    "onJobFailureMessagePatterns",
})  # fmt: skip
_METADATA = {"uid": str, "creationTimestamp": str, "deletionTimestamp": str, "ownerReferences": list}
_TOP = ("Metadata", "Spec", "Status")
_BY_ROLE = re.compile(r"[rR]eplica(?:Specs|Statuses)$")  # their keys are names, such as Worker


def custom(lines: Sequence[str]) -> Object:
    start = len(until(lines, *_TOP))
    body = _maps(_whole_values(lines[start:]), "", 0)
    parts = {key: part for each in body for key, part in each.items() if isinstance(part, dict)}
    own = parts.get("metadata", {})
    kept = {key: own[key] for key, shape in _METADATA.items() if isinstance(own.get(key), shape)}
    return {
        "apiVersion": value(lines, "API Version"),
        "kind": value(lines, "Kind"),
        "metadata": metadata(lines[:start]) | kept,
        "spec": parts.get("spec", {}),
        "status": parts.get("status", {}),
    }


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _whole_values(lines: Sequence[str]) -> list[str]:
    """Joins each multi-line value into one item. kubectl prints its later lines without indentation."""
    joined: list[str] = []
    depth = 0  # of the last field
    for line in lines:
        key = field(line)[0]
        is_field = bool(key) and (_depth(line) > 0 or key in (*_TOP, "Events"))
        in_a_text = bool(joined) and "\n" in joined[-1]
        if in_a_text:  # a traceback may look like fields, but kubectl's have two spaces after the colon
            is_field = is_field and _depth(line) <= depth and (line.endswith(":") or ":  " in line)
        if joined and not is_field and (in_a_text or _depth(line) == 0):
            joined[-1] += "\n" + line
        else:
            joined.append(line)
            depth = _depth(line)
    return joined


def _maps(lines: list[str], parent: str, depth: int) -> list[Object]:
    """Parses indented lines into the items of a list, or into one map."""
    items: list[Object] = []
    before = ""
    for line, below in _branches(lines):
        first, newline, more = line.partition("\n")
        label, text = field(first)
        key = label if _BY_ROLE.search(parent) else _key(label)
        if not key or depth > limits.MAX_NESTING:
            continue
        if not items or (key <= before if parent in _LISTS_OF_MAPS else key in items[-1]):
            items.append({})
        before = key
        content = _nested(key, below, depth) if below else _scalar(key, (text + newline + more).rstrip())
        if content is not None:
            items[-1][key] = content
    return items


def _branches(lines: list[str]) -> list[tuple[str, list[str]]]:
    branches: list[tuple[str, list[str]]] = []
    for line in lines:
        if branches and _depth(line) > _depth(branches[-1][0]):
            branches[-1][1].append(line)
        else:
            branches.append((line, []))
    return branches


def _nested(key: str, lines: list[str], depth: int) -> Any:
    items = [] if key in _LISTS_OF_VALUES else _maps(lines, key, depth + 1)
    if not items:
        return [_scalar("", line.strip()) if key == "values" else line.strip() for line in lines]
    return items if key in _LISTS_OF_MAPS or len(items) > 1 else items[0]


def _scalar(key: str, text: str) -> Any:
    if text in ("", "<nil>"):
        return None
    if key in ("name", "message", "reason", "value", "uid"):
        return text
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else {"true": True, "false": False}.get(text, text)


def _key(label: str) -> str:
    """Turns `Backoff Limit` back into backoffLimit. kubectl prints a key with a dot or a slash unchanged."""
    first, _, rest = label.partition(" ")
    return label if re.search(r"[./_]", label) else first.lower() + rest.replace(" ", "")
