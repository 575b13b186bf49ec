"""Reads YAML documents into JSON types. Dates stay text, and aliases may expand only up to a limit."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import yaml

from ingest.files import limits
from ingest.files.limits import MIB, PastLimit, too_deep
from ingest.files.text import int_if_whole

_SEPARATOR = re.compile(r"^(?:---|\.\.\.)(?:[ \t].*)?$", re.M)
_TOP_KEY = re.compile(r"^\w+:", re.M)


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    pass


for _tag in ("timestamp", "binary", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda loader, node: int_if_whole(loader.construct_yaml_float(node)))


def values(file: str, text: str, on_error: Callable[[str], None]) -> Iterator[Any]:
    if len(text) > limits.MAX_YAML_BYTES:
        raise PastLimit(file, f"YAML larger than {limits.MAX_YAML_BYTES // MIB} MiB. Save it with `-o json`")
    documents = list(islice(_documents(text), limits.MAX_YAML_DOCUMENTS + 1))
    if len(documents) > limits.MAX_YAML_DOCUMENTS:
        raise PastLimit(file, f"more than {limits.MAX_YAML_DOCUMENTS:,} YAML documents. Save them with `-o json`")
    aliased, lines_before = 0, 0
    for document in documents:
        for attempt in (document, document.rstrip().rpartition("\n")[0]):  # the last line may be cut off
            try:
                aliased += _measure(file, attempt, limits.MAX_ALIAS_BYTES - aliased)
                yield yaml.load(attempt, _Loader)
                break
            except (yaml.YAMLError, ValueError, LookupError) as error:
                if "nesting depth" in str(error):  # libyaml looks ahead, and may reach its own limit first
                    raise too_deep(file) from None
                if attempt is document:
                    mark = getattr(error, "problem_mark", None)
                    line = lines_before + (mark.line if mark else 0) + 1
                    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
                    on_error(f"line {line} is cut off or not valid YAML ({problem})")
        lines_before += document.count("\n")


def _documents(text: str) -> Iterator[str]:
    """`kubectl get -o yaml >> file` writes no separator, so a first key that comes again begins a document too."""
    for part in _SEPARATOR.split(text):
        first = _TOP_KEY.search(part)
        yield from filter(None, re.split(f"^(?={first[0]})", part, flags=re.M) if first else [part])


def _measure(file: str, document: str, allowance: int) -> int:
    """Checks the limits before anything is built. Returns about how many bytes the aliases stand for."""
    size = aliased = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(document, _Loader):
        if isinstance(event, yaml.AliasEvent):
            meant = sizes.get(event.anchor, allowance + 1 if any(event.anchor == a for a, _ in opened) else 0)
            size, aliased = size + meant, aliased + meant
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 16
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 16
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = size - before
        if len(opened) > limits.MAX_NESTING:
            raise too_deep(file)
        if aliased > allowance:
            raise PastLimit(file, f"its YAML aliases stand for more than {limits.MAX_ALIAS_BYTES // MIB} MiB")
    return aliased
