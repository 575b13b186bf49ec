"""Whether two jobs of one namespace and kind are runs of the same thing. If in doubt, they are not."""

import re
from typing import Literal, NamedTuple

from diagnosis.verdict import Run

Basis = Literal["name", "task", "name_prefix"]

# generateName adds five characters with no vowel, a CronJob the minute, and a script a date. `-7b` and `-24576` are not
# taken for generated endings.
_GENERATED = re.compile(r"-((?!\d{5}$)[bcdfghjklmnpqrstvwxz2456789]{5}|(\d{8,}|20\d\d-\d\d-\d\d)(-\d{4,6})?)$")


class JobIdentity(NamedTuple):
    name: str
    owner: str
    run: Run | None


class Task(NamedTuple):
    """What stays the same from one execution of a workflow to the next."""

    system: str
    parts: tuple[str, ...]


def name_prefix(name: str) -> str:
    """The name without its generated ending, but with the last hyphen. Empty if it has no such ending."""
    found = _GENERATED.search(name)
    return name[: found.start() + 1] if found else ""


def task_of(run: Run | None) -> Task | None:
    if run is None:
        return None
    ids = run.ids
    if run.system == "argo":
        workflow = ids.get("workflow", "")
        return Task("argo", (name_prefix(workflow) or workflow, ids.get("node", "").removeprefix(workflow)))
    keys = ("flow", "step") if run.system == "metaflow" else ("project", "domain", "task", "node")
    return Task(run.system, tuple(ids[key] for key in keys)) if all(map(ids.get, keys)) else None


def basis(job: JobIdentity, other: JobIdentity) -> Basis | None:
    if job.owner and other.owner and job.owner != other.owner:
        return None
    if job.run or other.run:  # a workflow's names are generated, and say nothing of the task
        task = task_of(job.run)
        return "task" if task and task == task_of(other.run) else None
    if job.name == other.name:
        return "name"
    prefix = name_prefix(job.name)
    return "name_prefix" if prefix and prefix == name_prefix(other.name) and job.owner == other.owner else None


def how_chosen(job: JobIdentity, found: Basis | None) -> str:
    task, prefix = task_of(job.run), name_prefix(job.name)
    if job.run and not task:
        return f"Its labels do not say which {job.run.system.title()} task it is, so no earlier run can be chosen."
    if task:
        alike = f"of the same {task.system.title()} task"
    elif found == "name" or not prefix:
        alike = "of the same name"
    else:
        alike = f"whose name is {prefix} and a generated ending"
    if found is None:
        return f"No job {alike} was found that succeeded in this namespace before this one was created."
    return f"It is the latest job {alike} that succeeded in this namespace before this one was created."
