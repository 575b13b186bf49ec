"""Parses FIRSTFAULT_ROUTES and FIRSTFAULT_SLACK_IDS. An error gives the line, and never quotes a URL or a secret."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

import yaml
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from alerts import destinations
from alerts.destinations.base import Address, Destination
from alerts.filters import FilterForm
from alerts.models import CHOOSABLE

SETTING = "FIRSTFAULT_ROUTES"
LONGEST, MOST_ROUTES = 256 * 1024, 200
LONGEST_NAME = 100

_KEYS = ("name", "type", "url", "secret", *FilterForm.base_fields)
_NOTHING = ("", "null", "~")  # as in a file with all its entries commented out, or a template's unset value
_JOINER = "\N{ZERO WIDTH JOINER}"  # not printable by Python's rule, but part of many emoji
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_BEFORE_PASSWORD = re.compile(r"\w+://[^/:]*:")


class Entry(NamedTuple):
    name: str
    type: str
    address: Address
    filters: dict[str, Any]


class _Mistake(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def entries() -> dict[str, Entry]:
    """The routes in FIRSTFAULT_ROUTES, by name."""
    return _entries(settings.ROUTES, settings.SLACK_WEBHOOK_URL)


def slack_ids() -> dict[str, str]:
    """The Slack id of each job owner in FIRSTFAULT_SLACK_IDS."""
    return _slack_ids(settings.SLACK_IDS)


def is_url(name: str) -> bool:
    """Whether a route's name looks like a webhook URL. Names are shown on pages, so that would leak a secret."""
    return "://" in name or "hooks.slack" in name


@contextmanager
def _reading(setting: str, content: str) -> Iterator[yaml.Node | None]:
    """Parses YAML and turns mistakes into ImproperlyConfigured. Scalars stay strings, so `no` is not False."""
    if len(content) > LONGEST:
        raise ImproperlyConfigured(f"{setting} may have at most {LONGEST // 1024} KiB.")
    try:
        root = yaml.compose(content, yaml.BaseLoader)
        yield None if root and root.value in _NOTHING else root
    except (yaml.YAMLError, RecursionError) as error:  # their messages quote the line, which may hold a secret
        where = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        hint = "Put quotes around a value that has ${…}, or begins with * or #. Line keys up with plain spaces."
        raise ImproperlyConfigured(f"{setting}{where}: it is not valid YAML. {hint}") from None
    except _Mistake as mistake:
        raise ImproperlyConfigured(f"{setting}, {mistake}") from None


@lru_cache(maxsize=1)
def _slack_ids(content: str) -> dict[str, str]:
    with _reading("FIRSTFAULT_SLACK_IDS", content) as root:
        nodes = _mapping(root, "it must map each owner to a Slack id, such as ada: U024BE7LH.") if root else {}
        for node in nodes.values():
            if not re.fullmatch("[UWS][A-Z0-9]{2,20}", _text(node, "an id")):
                raise _Mistake(node, "this is not the id of a member or a user group, such as U024BE7LH or S0614TZR7.")
        return {owner: node.value for owner, node in nodes.items()}


@lru_cache(maxsize=1)
def _entries(content: str, slack_webhook: str) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    taken = {Address(slack_webhook): "SLACK_WEBHOOK_URL"}
    with _reading(SETTING, content) as root:
        if root and not (isinstance(root, yaml.SequenceNode) and len(root.value) <= MOST_ROUTES):
            raise _Mistake(root, f"it must be a list of at most {MOST_ROUTES} routes, each with a name, type and url.")
        for node in root.value if root else ():
            entry = _entry(node)
            if entry.name in found:
                raise _Mistake(node, f"two routes are named “{entry.name}”.")
            if other := taken.get(entry.address):
                raise _Mistake(node, f"“{entry.name}” has the same address as “{other}”. Widen that route instead.")
            found[entry.name], taken[entry.address] = entry, entry.name
    return found


def _entry(node: yaml.Node) -> Entry:
    values = _keys_of_route(node)
    if "routing_key" in values and "secret" not in values:  # PagerDuty's name for its secret
        values["secret"] = values.pop("routing_key")
    for key in (key for key in values if key not in _KEYS):
        close = "".join(f"Did you mean {each}? " for each in difflib.get_close_matches(key[:40], _KEYS, n=1))
        shown = key if re.fullmatch(r"[A-Za-z_-]{1,20}", key) else "this"
        raise _Mistake(values[key], f"{shown} is no key of a route. {close}The keys are {', '.join(_KEYS)}.")
    name, type = (_text(values[key], key) if key in values else "" for key in ("name", "type"))
    if not (0 < len(name) <= LONGEST_NAME and name.replace(_JOINER, "").isprintable()) or is_url(name):
        must = f"a route needs a name of at most {LONGEST_NAME} characters that is no URL"
        raise _Mistake(node, f"{must}. Put quotes around one that begins with #.")
    if not (destination := destinations.by_type().get(type.lower())):
        raise _Mistake(values.get("type", node), f"type must be one of {', '.join(sorted(destinations.by_type()))}.")
    filters = _filters(node, values)
    if filters["weekly_summary"] and destination.OPENS_PAGES:
        raise _Mistake(values["weekly_summary"], f"a weekly summary is not for {destination.TITLE}, which pages.")
    return Entry(name, destination.TYPE, _address(node, values, destination), filters)


def _keys_of_route(node: yaml.Node) -> dict[str, yaml.Node]:
    """A route's keys, including those that `<<: *other` merges in from another route."""
    values = _mapping(node, "a route must be a mapping with a name, a type and a url.")
    if (other := values.pop("<<", None)) is None:
        return values
    if not isinstance(other, yaml.MappingNode):
        raise _Mistake(node, "<< must name one other route, as in <<: *platform.")
    return _keys_of_route(other) | values


def _address(node: yaml.Node, values: dict[str, yaml.Node], destination: Destination) -> Address:
    url, secret = (_expanded(values[key], key) if key in values else "" for key in ("url", "secret"))
    if secret and not destination.SECRET:
        raise _Mistake(values["secret"], f"a route of the type {destination.TYPE} takes no secret besides its url.")
    address = Address(url or destination.DEFAULT_URL, secret)
    for key, must in destination.mistakes(address):
        raise _Mistake(values.get(key, node), f"{key} {must}")
    return address


def _expanded(node: yaml.Node, key: str) -> str:
    """Replaces each ${NAME} with that environment variable. One that is a URL's password is percent-encoded."""

    def value_of(variable: re.Match[str]) -> str:
        if not (value := os.environ.get(variable[1], "").strip()):
            raise _Mistake(node, f"{key} needs the variable {variable[1]}, which is not set.")
        is_password = _BEFORE_PASSWORD.fullmatch(text[: variable.start()]) and text.startswith("@", variable.end())
        return quote(value, safe="") if is_password else value

    text = _text(node, key)
    if "${" in _VARIABLE.sub("", text):  # it would be taken as a literal part of the address
        raise _Mistake(node, f"{key} may name a variable only as ${{NAME}}, with no default.")
    return _VARIABLE.sub(value_of, text)


def _filters(node: yaml.Node, values: dict[str, yaml.Node]) -> dict[str, Any]:
    data: dict[str, Any] = {"kinds": CHOOSABLE}
    for key, value in values.items():
        if key == "labels" and isinstance(value, yaml.MappingNode):
            data[key] = ", ".join(f"{label}={_text(each, 'a label')}" for label, each in _mapping(value, "").items())
        elif key in ("clusters", "namespaces", "labels"):
            data[key] = ", ".join(_list(value, key))
        elif key in ("kinds", "blame", "category"):
            data[key] = " ".join(_list(value, key)).replace(",", " ").split()
        elif key in FilterForm.base_fields:
            data[key] = _text(value, key)
    if data.get("weekly_summary", "false").lower() not in ("true", "false"):
        raise _Mistake(values["weekly_summary"], "weekly_summary must be true or false.")
    form = FilterForm(data)
    for key, errors in form.errors.items():
        problem = "it holds a URL." if is_url(str(errors[0])) else errors[0]
        raise _Mistake(values.get(key, node), f"{key}: {problem}")
    return form.cleaned_data


def _mapping(node: yaml.Node, must: str) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _Mistake(node, must)
    values: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if _text(key, "a key") in values:
            raise _Mistake(key, "this key comes twice.")
        values[key.value.strip()] = value
    return values


def _list(node: yaml.Node, key: str) -> list[str]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if not all(words := [_text(item, f"an entry of {key}") for item in items]):
        raise _Mistake(node, f"{key} has an empty entry. Name something, or leave the key out.")
    return words


def _text(node: yaml.Node, what: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _Mistake(node, f"{what} must be text.")
    text: str = node.value.strip()
    return text
