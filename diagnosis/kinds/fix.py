"""A change to a manifest, as YAML for a person to merge into it.

A fix holds only the fields to set, since we never store a whole manifest. Lists need care, as pasting one replaces it:

- In a list of named entries, such as `containers`, the fix shows only the entries to change, and says so.
- A list whose order matters, such as `rules`, is given whole, with the job's own entries in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

from diagnosis.masking import MASK

Fields = dict[str, Any]


class Entry(str):
    """A step of a path that picks one entry of a list. As text it is `- name: x`, which is public in `Role.path`."""

    name: str
    key: str

    def __new__(cls, name: str, key: str = "name") -> Self:
        entry = super().__new__(cls, f"- {key}: {name}")
        entry.name, entry.key = name, key
        return entry

    def __getnewargs__(self) -> tuple[Any, ...]:  # for copy and pickle
        return self.name, self.key


Path = tuple[str, ...]  # keys and entries


class _Entries(list[Fields]):
    """Only some of a list's entries. The first field of each one identifies it."""


@dataclass(frozen=True)
class Fix:
    fields: Fields
    notes: tuple[str, ...] = ()  # sentences that the reader needs before making the change
    where: str = "the job's manifest"
    editable: bool = False  # a running job accepts the change, and obeys it

    def __or__(self, other: "Fix") -> "Fix":
        """Both changes at once, to the same manifest."""
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return Fix(_merged(self.fields, other.fields), notes, self.where, self.editable and other.editable)

    def noting(self, *notes: str) -> "Fix":
        return replace(self, notes=self.notes + notes)

    def text(self, *last_notes: str) -> str:
        notes = [f"Merge this into {self.where}, and keep all that is not shown."]
        if lists := list(dict.fromkeys(_partial_lists(self.fields))):
            notes.append(f"In {' and '.join(lists)}, go by each entry's name, and keep the other entries.")
        from diagnosis.manifest import as_yaml  # importing PyYAML takes longer than reading a recording

        # A line break in a name from the cluster must not end the comment.
        comments = [f"# {' '.join(note.split())}" for note in (*notes, *self.notes, *last_notes)]
        return "\n".join([*comments, as_yaml(self.fields)])


def nest(path: Sequence[str], fields: Fields) -> Fields:
    """Puts the fields at the end of the path."""
    value: Any = fields
    for step in reversed(path):
        value = _Entries([{step.key: step.name, **value}]) if isinstance(step, Entry) else {step: value}
    assert isinstance(value, dict)
    return value


def together(fixes: Sequence[Fix]) -> Fix:
    return reduce(Fix.__or__, fixes)


def own_entries(spec: object, *keys: str) -> list[Fields] | None:
    """The job's own list under these keys. None if part of it was masked, since pasting that would break the job."""
    for key in keys:
        spec = spec.get(key) if isinstance(spec, dict) else None
    if MASK in str(spec):
        return None
    return list(spec) if isinstance(spec, list) else []


def _merged(one: Any, other: Any) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {key: _merged(one.get(key), value) for key, value in other.items()}
    if isinstance(one, _Entries) and isinstance(other, _Entries):
        by_name: dict[str, Fields] = {}
        for entry in (*one, *other):
            name = next(iter(entry.values()))
            by_name[name] = _merged(by_name.get(name), entry)
        return _Entries(by_name.values())
    return other


def _partial_lists(fields: Fields) -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, _Entries):
            yield key
            for entry in value:
                yield from _partial_lists(entry)
        elif isinstance(value, dict):
            yield from _partial_lists(value)
