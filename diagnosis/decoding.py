"""Decodes stored JSON, even if a newer firstfault wrote values that this one does not know.

An unknown field is ignored. An unknown value of a Literal becomes its fallback: a new category reads as "unknown". A
Literal with no fallback takes its field's default. If the field has none, the struct is left out of whatever holds it,
so a timeline loses a span of a new kind and keeps the rest. JSON of the wrong shape is still an error.
"""

from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_type_hints

import msgspec
from msgspec import inspect

from diagnosis.categories import Blame, Category
from diagnosis.facts import DocumentFact
from diagnosis.logs.summary import LoggedError, Outcome
from diagnosis.verdict import AffectedRole, Confidence, Mark, Severity, Source, State

T = TypeVar("T")

# For each Literal, the fallback: the value that claims the least.
FALLBACKS: dict[Any, str] = {
    Category: "unknown",
    Blame: "open",
    Confidence: "low",
    Severity: "info",
    Source: "missing",
    State: "pending",
    AffectedRole: "unexplained",
    get_type_hints(Mark)["kind"]: "unexplained",
    get_type_hints(LoggedError)["role"]: "bystander",
    get_type_hints(Outcome)["role"]: "failed",
    get_type_hints(DocumentFact)["format"]: "torchelastic",
}
_FALLBACKS_BY_VALUES = {frozenset(get_args(literal)): value for literal, value in FALLBACKS.items()}


class _Unknown(msgspec.ValidationError):
    """An unknown value has no fallback, so its container must leave it out."""


def decode(data: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError:
        return msgspec.convert(_known(msgspec.json.decode(data), _type_info(cast(Hashable, shape))), shape)


@cache
def _type_info(shape: Any) -> inspect.Type:
    return inspect.type_info(shape)


def _known(value: Any, shape: inspect.Type) -> Any:
    """Returns `value` with the parts that `shape` does not know replaced or removed."""
    match shape, value:
        case inspect.LiteralType(), str():
            return _of_literal(value, shape)
        case inspect.UnionType(), _:
            return _of_union(value, shape)
        case inspect.StructType(), dict():
            return _of_struct(value, shape)
        case inspect.CollectionType(), list():
            return _of_list(value, shape)
        case inspect.DictType(), dict():
            return _of_dict(value, shape)
    return value


def _of_literal(value: str, shape: inspect.LiteralType) -> str:
    if value in shape.values:
        return value
    if fallback := _FALLBACKS_BY_VALUES.get(frozenset(shape.values)):
        return fallback
    raise _Unknown(f"Unknown value {value!r}")


def _of_union(value: Any, shape: inspect.UnionType) -> Any:
    """Apart from tagged structs, msgspec allows one member for each JSON type, so at most one changes the value."""
    tagged = [each for each in shape.types if isinstance(each, inspect.StructType) and each.tag_field]
    try:
        if tagged and isinstance(value, dict):
            return _of_struct(value, _with_tag(value.get(tagged[0].tag_field), tagged))
        for member in shape.types:
            value = _known(value, member)
    except _Unknown:
        if shape.includes_none:
            return None
        raise
    return value


def _with_tag(tag: object, structs: list[inspect.StructType]) -> inspect.StructType:
    for struct in structs:
        if struct.tag == tag:
            return struct
    raise _Unknown(f"Unknown tag {tag!r}")


def _of_struct(value: dict[str, Any], shape: inspect.StructType) -> dict[str, Any]:
    known = dict(value)
    for field in shape.fields:
        if field.encode_name not in value:
            continue
        try:
            known[field.encode_name] = _known(value[field.encode_name], field.type)
        except _Unknown:
            if field.required:
                raise
            del known[field.encode_name]
    return known


def _of_list(items: list[Any], shape: inspect.CollectionType) -> list[Any]:
    known = []
    for item in items:
        with suppress(_Unknown):
            known.append(_known(item, shape.item_type))
    return known


def _of_dict(pairs: dict[str, Any], shape: inspect.DictType) -> dict[str, Any]:
    """Counts whose keys get the same fallback are added up, so their total is unchanged."""
    known: dict[str, Any] = {}
    for key, item in pairs.items():
        with suppress(_Unknown):
            key, item = _known(key, shape.key_type), _known(item, shape.value_type)
            known[key] = item + known.get(key, 0) if isinstance(shape.value_type, inspect.IntType) else item
    return known
