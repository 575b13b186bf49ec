"""Reads the values in a JSON or YAML text. A syntax error loses only the value that it is in."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from ingest.files.limits import too_deep
from ingest.files.text import COMMAND_LINE, int_if_whole

OnError = Callable[[str], None]

SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
# What a terminal shows beside kubectl's output.
_NOISE = re.compile(rf"^(?:{COMMAND_LINE}|Warning: |[EW]\d{{4}} \d\d:|Error from server|No resources found).*", re.M)
_COMMENTS = re.compile(r"(?:\s|#.*|---)*+")
_BETWEEN = re.compile(r"[\s,]*+")
_NEXT_OBJECT = re.compile(r"\n(?=\{)")
_LIST = re.compile(r'\{(?P<head>[^\[]{0,2000}?)"items"\s*:\s*\[')
_OBJECTS = re.compile(
    r'[\[{][\s\S]{0,2000}?"(?:apiVersion|kind)"\s*:|(?:- )?(?:apiVersion|kind|items|metadata|object):'
)
_DECODER = json.JSONDecoder(strict=False, parse_float=lambda text: int_if_whole(float(text)))


def holds_objects(path: PurePosixPath, text: str) -> bool:
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson"):  # jobs log in this form too
        return path.stem == "watch" or '"kind"' in text[:100_000]
    return suffix in SUFFIXES or (suffix != ".log" and looks_like_objects(text))


def looks_like_objects(text: str) -> bool:
    head = _NOISE.sub("", text[:8192])
    return bool(_OBJECTS.match(head, _skip(_COMMENTS, head, 0))) and not re.match(r"\s*\[(?!\s*\{)", head)


def values(file: str, text: str, on_error: OnError) -> Iterator[Any]:
    """Chooses JSON or YAML by the content, and not by the file's name."""
    plain = _NOISE.sub("", text)
    start = _skip(_COMMENTS, plain, 0)
    if plain.startswith(("{", "["), start) or _NEXT_OBJECT.search(plain):
        return _json_values(file, plain, start, on_error)
    from ingest.files import yaml_parsing  # importing PyYAML takes longer than reading a recording

    return yaml_parsing.values(file, plain, on_error)


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _json_values(file: str, text: str, position: int, on_error: OnError) -> Iterator[Any]:
    while (position := _skip(_BETWEEN, text, position)) < len(text):
        try:
            value, position = _decode(file, text, position)
            yield value
        except json.JSONDecodeError as error:
            following = _NEXT_OBJECT.search(text, position)
            end = following.end() if following else len(text)
            yield from _salvage(file, text[position:end])
            line = text.count("\n", 0, min(error.pos, end - 1)) + 1
            on_error(f"line {line} is cut off or not valid JSON ({error.msg.removesuffix(' at').lower()})")
            position = end


def _decode(file: str, text: str, position: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except RecursionError:
        raise too_deep(file) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise json.JSONDecodeError("Number too long", text, position) from None


def _salvage(file: str, text: str) -> Iterator[Any]:
    """Recovers an object that lacks only its last line, or the complete items of a broken list."""
    try:
        if "\n" in text.strip():
            yield _decode(file, text + "}", 0)[0]
            return
    except json.JSONDecodeError:
        pass
    listed = _LIST.match(text)
    if not (listed or text.startswith("[")):
        return
    header = dict(re.findall(r'"(kind|apiVersion)"\s*:\s*"([^"]*)"', listed["head"])) if listed else {}
    items, position = [], listed.end() if listed else 1
    try:
        while True:
            item, position = _decode(file, text, _skip(_BETWEEN, text, position))
            items.append(item)
    except json.JSONDecodeError:
        yield {**header, "items": items}
