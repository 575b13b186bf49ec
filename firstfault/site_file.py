"""Reads the site file. An error gives the line, and what was expected there."""

import difflib
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from diagnosis.kinds import RESOURCES
from diagnosis.logs.signatures import SIGNATURES
from diagnosis.masking import names_a_secret
from diagnosis.objects.pruning import PRIVATE_FIELDS
from diagnosis.site import Site
from ingest.files import text

MOST_BYTES = 256 * 1024
_MOST_VALUES = 50_000  # YAML aliases let a small file expand without limit
_MOST_DEPTH = 8

Step = str | int  # one step of a path into the file: a key or a list index


class BadSite(ValueError):
    """Says which file, on which line, and what was expected."""


class _Mistake(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line + 1}: {problem}")


def read(path: str) -> Site:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadSite(f"The site file {path} cannot be read: {error.strerror}.") from None
    if len(data) > MOST_BYTES or (content := text.decode(data)) is None:
        raise BadSite(f"The site file {path} must be text of at most {MOST_BYTES // 1024} KiB.")
    return parse(content, f"The site file {path}")


@lru_cache(maxsize=4)  # returning the same object keeps the caches that were built from it
def parse(content: str, name: str) -> Site:
    try:
        root = yaml.compose(content, yaml.BaseLoader)
        return _site(root) if root else Site()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Put quotes around a phrase that has a colon or a brace, or begins with *."
        raise BadSite(f"{name}, line {line}: it is not valid YAML ({error.problem}). {hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise BadSite(f"{name} is not valid YAML: it holds a control character, or is nested too deeply.") from None
    except _Mistake as mistake:
        raise BadSite(f"{name}, {mistake}.") from None


def _site(root: yaml.Node) -> Site:
    try:
        site = msgspec.convert(_value(root, count()) or {}, Site, strict=False)
    except msgspec.ValidationError as error:
        raise _explained(str(error), root) from None
    for path, problem in chain(_conflicts(site), _conflicts_of_kinds(site)):
        raise _Mistake(_line(root, path), problem)
    return site


def _value(node: yaml.Node, counter: Iterator[int], depth: int = 0) -> Any:
    """Converts YAML nodes to plain data. Scalars stay strings, so `retry: no` does not become False."""
    if next(counter) > _MOST_VALUES or depth > _MOST_DEPTH:
        raise _Mistake(node.start_mark.line, "it is nested too deeply, or its aliases stand for too much")
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, counter, depth + 1) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in ("", "~", "null") else node.value.strip("\n")
    values: dict[str, Any] = {}
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in values:
            raise _Mistake(key.start_mark.line, "each key must be a word, and come only once")
        values[key.value] = _value(item, counter, depth + 1)
    if values.get("retry") == "false":  # Helm turns an unquoted `no` into false
        values["retry"] = "no"
    return {key: value for key, value in values.items() if value is not None}


def _conflicts(site: Site) -> Iterator[tuple[list[Step], str]]:
    taken = set()
    for section in ("signatures", "node_conditions"):
        for index, entry in enumerate(getattr(site, section)):
            if entry.id in taken:
                yield [section, index], f"the id {entry.id} is used twice"
            taken.add(entry.id)
    ours = [signature.id for signature in SIGNATURES]
    for index, id in enumerate(site.disabled):
        if id not in ours:
            problem = f"no signature has the id {id[:80]!r}. {_suggestion(id, ours)}`firstfault rules` lists them"
            yield ["disabled", index], problem


def _conflicts_of_kinds(site: Site) -> Iterator[tuple[list[Step], str]]:
    known = {(each.group, word): "built in" for each in RESOURCES for word in (each.kind, each.plural)}
    names = {"Pod", "Pods", "Node", "Event", "ResourceSlice", *(each.our_name for each in RESOURCES)}
    for index, entry in enumerate(site.kinds):
        name = entry.name or entry.kind
        for word in (entry.kind, entry.plural):
            if why := known.get((entry.group, word)):
                yield ["kinds", index], f"{word} of {entry.group} is {why}"
        if entry.kind in ("Pod", "Node", "Event", "ResourceSlice"):
            yield ["kinds", index, "kind"], f"a kind called {entry.kind} cannot be told from Kubernetes' own"
        if name in names:
            yield ["kinds", index], f"another kind is called {name}. Give this one a name, as in `name: Our{name}`"
        for path in entry.fields:
            if any(key in PRIVATE_FIELDS or names_a_secret(key) for key in path.split(".")):
                yield ["kinds", index], f"{path} may hold a secret, so it is never read"
        known |= {(entry.group, word): "described twice" for word in (entry.kind, entry.plural)}
        names.add(name)


def _suggestion(word: str, choices: Sequence[str]) -> str:
    return "".join(f"Did you mean {each}? " for each in difflib.get_close_matches(word[:80], choices, n=1))


def _explained(message: str, root: yaml.Node) -> _Mistake:
    """Turns msgspec's path and terse reason into a line number and a sentence."""
    problem, _, where = message.partition(" - at `$")
    path: list[Step] = [int(index) if index else key for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", where)]
    shape, expected = _shape_at(path)
    subject = next((step for step in reversed(path) if isinstance(step, str)), "the file")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        keys = [field.encode_name for field in shape.fields] if isinstance(shape, inspect.StructType) else []
        problem = f"{unknown[1][:80]!r} is no key here. {_suggestion(unknown[1], keys)}The keys are {', '.join(keys)}"
        path.append(unknown[1])
    elif missing := re.fullmatch(r"Object missing required field `(\w+)`", problem):
        problem = f"this entry of {subject} needs the key {missing[1]}"
    elif problem.startswith(("Expected", "Invalid")):
        problem = f"{'an entry of ' if path and isinstance(path[-1], int) else ''}{subject} must be {expected}"
    return _Mistake(_line(root, path), problem)


def _shape_at(path: list[Step]) -> tuple[inspect.Type, str]:
    shape, expected = _unwrapped(inspect.type_info(Site))
    for step in path:
        if isinstance(shape, inspect.StructType):
            shape, expected = _unwrapped(next(field.type for field in shape.fields if field.encode_name == step))
        elif isinstance(shape, inspect.CollectionType):
            shape, expected = _unwrapped(shape.item_type)
    return shape, expected


def _unwrapped(shape: inspect.Type) -> tuple[inspect.Type, str]:
    """The type without its union or metadata, and a description of the values that it accepts."""
    match shape:
        case inspect.UnionType():
            return _unwrapped(shape.types[0])
        case inspect.Metadata():
            return shape.type, (shape.extra_json_schema or {}).get("description", "text")
        case inspect.LiteralType():
            return shape, f"one of {', '.join(map(str, shape.values))}"
        case inspect.StructType():
            return shape, f"a mapping with keys such as {', '.join(field.encode_name for field in shape.fields[:3])}"
        case inspect.CollectionType():
            return shape, "a list"
    return shape, {inspect.IntType: "a whole number", inspect.BoolType: "true or false"}.get(type(shape), "text")


def _line(node: yaml.Node, path: Sequence[Step]) -> int:
    line: int = node.start_mark.line
    for step in path:
        if isinstance(step, int):
            node = marked = node.value[step]
        elif pair := next((pair for pair in node.value if pair[0].value == step), None):
            marked, node = pair
        else:
            break
        line = marked.start_mark.line
    return line
