"""Support for kinds that were written against release 0.1, which gave fixes and paths as lines of YAML.

A new kind uses `fix.py`.
"""

from collections.abc import Sequence

from diagnosis.kinds import fix
from diagnosis.kinds.fix import Entry, Fields, Fix, Path


def nest(path: Sequence[str], *lines: str) -> str:
    """YAML that puts the lines at the path. A step is a key, a list entry such as `- name: x`, or a leading comment."""
    if path and path[0].startswith("#"):
        return f"{path[0]}\n{nest(path[1:], *lines)}"
    heads = [step if step.startswith("- ") else f"{step}:" for step in path]
    indented = [f"{'  ' * depth}{head}" for depth, head in enumerate(heads)]
    return "\n".join(indented + [f"{'  ' * len(path)}{line}" for line in lines])


def as_text(change: Fix | None) -> str:
    return change.text() if change else ""


def fix_at(path: Path, fields: Fields) -> Fix:
    """A fix that sets the fields at the path, which may be in either form."""
    steps: list[str] = []
    notes = []
    for step in path:
        if step.startswith("#"):
            notes.append(step.lstrip("# "))
        elif step.startswith("- "):
            key, _, name = step.removeprefix("- ").partition(": ")
            steps.append(Entry(name, key))
        else:
            steps.append(step)
    return Fix(fix.nest(steps, fields), tuple(notes))
