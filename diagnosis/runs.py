"""Links the separate objects that Flyte, Metaflow and Argo make for the attempts at one task."""

import re
from collections.abc import Sequence

from diagnosis.digits import whole
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.verdict import Run

_ARGO_ATTEMPT = re.compile(r"\((\d+)\)$")
_NAME_ATTEMPT = re.compile(r"-(\d+)$")


def run_of(root: ControllerFact | PodFact, pods: Sequence[PodFact] = ()) -> Run | None:
    """The workflow task that a job is an attempt at, if any. Some systems label only the pods, so one is read too."""
    tags = {key: value for fact in (*pods[:1], root) for key, value in (fact.labels | fact.annotations).items()}
    pod = next((pod for pod in pods if pod.output_prefix), None)
    return _metaflow(tags) or _flyte_2(tags) or _flyte_1(tags, root.name, pod) or _argo(tags)


def _attempt(text: str | None, first: int) -> int | None:
    number = whole(text or "", 8)
    return None if number is None else number - first + 1


def _pick(tags: dict[str, str], **keys: str) -> dict[str, str]:
    return {name: tags[key] for name, key in keys.items() if key in tags}


def _metaflow(tags: dict[str, str]) -> Run | None:
    ids = _pick(tags, flow="metaflow/flow_name", run="metaflow/run_id", step="metaflow/step_name")
    if "flow" not in ids and tags.get("app.kubernetes.io/part-of") != "metaflow":
        return None
    argo = _argo(tags)
    if task := tags.get("metaflow/control-task-id") or tags.get("metaflow/task_id"):
        ids["task"] = task
    name = "/".join(ids.values())
    # On Argo there is no task id, and only the node's name tells the branches of a foreach apart.
    key = argo.key if argo else f"metaflow/{name}" if len(ids) >= 3 else ""
    attempt = _attempt(tags.get("metaflow/attempt"), 0) or (argo.attempt if argo else None)
    return Run(system="metaflow", key=key, name=name, attempt=attempt, ids=ids)


def _flyte_2(tags: dict[str, str]) -> Run | None:
    ids = _pick(tags, project="project", domain="domain", execution="run", action="action")
    if len(ids) < 4:
        return None
    name = "/".join(ids.values())
    return Run(system="flyte", key=f"flyte/{name}", name=name, attempt=_attempt(tags.get("attempt"), 1), ids=ids)


def _flyte_1(tags: dict[str, str], object_name: str, pod: PodFact | None) -> Run | None:
    ids = _pick(tags, project="project", domain="domain", execution="execution-id", node="node-id")
    if "execution" not in ids or "node" not in ids:
        return None
    name = "/".join(ids.values())
    suffix = _NAME_ATTEMPT.search(object_name)
    # A node id is local to its subworkflow. The object's name is not, unless it was too long and became a hash.
    if suffix:
        place = object_name[: suffix.start()]
    else:
        place = pod.output_prefix.rstrip("/").rpartition("/")[0] if pod else tags.get("task-name", "")
    number = (pod and pod.env.get("FLYTE_ATTEMPT_NUMBER")) or (suffix[1] if suffix else None)
    ids |= _pick(tags, task="task-name", workflow="workflow-name")
    return Run(system="flyte", key=f"flyte/{name}/{place}", name=name, attempt=_attempt(number, 0), ids=ids)


def _argo(tags: dict[str, str]) -> Run | None:
    workflow, node = tags.get("workflows.argoproj.io/workflow"), tags.get("workflows.argoproj.io/node-name")
    if not workflow or not node:
        return None
    suffix = _ARGO_ATTEMPT.search(node)
    step = node[: suffix.start()] if suffix else node
    attempt = _attempt(suffix[1] if suffix else "0", 0)
    ids = {"workflow": workflow, "node": step}
    return Run(system="argo", key=f"argo/{workflow}/{step}", name=step, attempt=attempt, ids=ids)
