"""Reads an environment variable through django-environ, and checks its value.

django-environ's own casts take a misspelt boolean as false and split a list only at commas, so it is given the
casts below instead. A cast raises `ValueError` with the rest of a sentence that begins with the variable's name.
No message repeats the value, since a secret may have been pasted into the wrong variable.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")
ESCAPES = "In a password or an option, write / ? # @ [ ] as %2F %3F %23 %40 %5B %5D."


class _Values(environ.FileAwareMapping):  # type: ignore[misc]
    """The environment, in which `NAME_FILE` gives a file to read `NAME` from, and a blank variable is unset."""

    def __getitem__(self, name: str) -> str:
        value: str = super().__getitem__(name)
        if file_of(name):
            value = value.removeprefix("\N{BYTE ORDER MARK}")
        elif not value.strip():
            raise KeyError(name)
        if re.search(r"[\x00\ud800-\udfff]", value):
            raise UnicodeError
        # django-environ would take a password such as `$ecret` for the name of another variable.
        return value.replace("$", r"\$")


_env = environ.Env()
_env.ENVIRON = _Values(cache=False)
_env.escape_proxy = True  # turns each `\$` back into `$`


def file_of(name: str) -> str:
    return os.environ.get(f"{name}_FILE", "")


def read(name: str, cast: Callable[[str], T], default: str = "") -> T:
    """Raises `ImproperlyConfigured`, in one line that names the variable, if its value cannot be used."""
    try:
        value: T = _env(name, cast=cast, default=default, parse_default=True)
    except OSError as error:  # the path is left out, since it may be the secret itself by mistake
        raise ImproperlyConfigured(f"{name}_FILE cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise ImproperlyConfigured(f"{name} must be text in UTF-8.") from None
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} {error}") from None
    return value


@dataclass(frozen=True)
class Variable(Generic[T]):
    name: str
    cast: Callable[[str], T]
    description: str  # in Markdown, for docs/reference/settings.md
    default: str = ""  # written as a user would set it
    if_unset: str = ""  # the default in words, where it is not a fixed value

    def read(self, *, default: object = None) -> T:
        """Pass `default` only where it depends on another setting."""
        return read(self.name, self.cast, self.default if default is None else str(default))

    def text_or_path(self) -> tuple[str, str]:
        """The value, or else the path in `NAME_FILE` unread: for a file that changes, or that only workers have."""
        path = file_of(self.name)
        return "" if path else read(self.name, text), path


@dataclass(frozen=True)
class Section:
    """The variables under one heading of docs/reference/settings.md."""

    title: str
    introduction: str = ""
    variables: list[Variable[Any]] = field(default_factory=list)

    def add(
        self, name: str, cast: Callable[[str], T], description: str, *, default: object = "", if_unset: str = ""
    ) -> Variable[T]:
        variable = Variable(name, cast, description, str(default), if_unset)
        self.variables.append(variable)
        return variable


# Casts


def text(value: str) -> str:
    return value.strip()


def yaml_text(value: str) -> str:
    """YAML needs the indentation of its first line."""
    return value.rstrip()


def words(value: str) -> list[str]:
    return value.replace(",", " ").split()


@dataclass(frozen=True)
class WordsLike:
    pattern: str
    expected: str

    def __call__(self, value: str) -> list[str]:
        for position, word in enumerate(words(value), 1):
            if not re.fullmatch(self.pattern, word, re.IGNORECASE | re.ASCII):
                raise ValueError(f"has a mistake in entry {position}, which must be {self.expected}.")
        return words(value)


@dataclass(frozen=True)
class Number:
    least: int
    most: int

    def __call__(self, value: str) -> int:
        value = value.strip()
        if not (re.fullmatch(r"[0-9]{1,20}", value) and self.least <= int(value) <= self.most):
            raise ValueError(f"must be a whole number from {self.least} to {self.most}.")
        return int(value)


@dataclass(frozen=True)
class Choice:
    choices: Sequence[str]

    def __call__(self, value: str) -> str:
        if (choice := value.strip().lower()) not in self.choices:
            raise ValueError(f"must be one of {', '.join(self.choices)}.")
        return choice


def boolean(value: str) -> bool:
    return bool(environ.Env.parse_value(Choice(("true", "false", "1", "0", "yes", "no"))(value), bool))


def cluster_name(value: str) -> str:
    if "#" in value or not value.strip().isprintable():  # a shard is named CLUSTER#2
        raise ValueError("must be one line, without #.")
    return value.strip()


def web_url(value: str) -> str:
    """Spells the origin as a browser does, and drops a slash at the end."""
    if not (value := value.strip()):
        return ""
    form = r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(/(?!\.\.?(/|$))[\w.~-]+)*/?"
    if not (re.fullmatch(form, value, re.IGNORECASE | re.ASCII) and has_address(value)):
        raise ValueError("must be like https://host, https://host:8443 or https://host/path.")
    parts = urlsplit(value)
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def has_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def postgres_url(value: str) -> dict[str, Any]:
    """An entry of Django's `DATABASES`, or an empty one if there is no URL."""
    if not (value := value.strip()):
        return {}
    import psycopg.conninfo  # slow to import, and an embedded server does not need it

    with suppress(ValueError, TypeError, psycopg.Error):  # the parsers' own errors quote the password
        if re.fullmatch(r"postgres(ql)?://[^/?#]*/[^@#]+", value):  # a later @ means that the password was cut short
            psycopg.conninfo.make_conninfo("", **dict(parse_qsl(urlsplit(value).query)))
            config: dict[str, Any] = environ.Env.db_url_config(value)
            if 0 < len(config["NAME"]) < 64:
                return config
    raise ValueError(f"must be like postgres://user:password@host:5432/name, with only libpq's options. {ESCAPES}")
