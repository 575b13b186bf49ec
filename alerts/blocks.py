"""A message, in blocks that every destination can render. Their text is raw: a destination escapes and cuts it."""

import re
from typing import Literal, NamedTuple

from django.conf import settings
from django.urls import reverse

FIX_LEFT_OUT = "The fix does not fit in this message. Copy it from the job’s page."

# Control characters, lone surrogates, and the marks that change the direction of text.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


class Block(NamedTuple):
    kind: Literal["prose", "aside", "code", "fix", "link"]
    text: str
    url: str = ""


class Message(NamedTuple):
    headline: str  # may begin with an emoji
    gist: str  # what a phone's notification shows after the headline
    body: list[Block]
    owners: tuple[str, ...] = ()  # the jobs' owners, for a destination that can mention people

    @property
    def title(self) -> str:
        """The headline without its emoji."""
        return self.headline if self.headline[0].isascii() else self.headline.partition(" ")[2]


def prose(text: str) -> Block:
    return Block("prose", text)


def aside(text: str) -> Block:
    """Secondary text, which a destination may show smaller."""
    return Block("aside", text)


def code(text: str) -> Block:
    """Monospaced text, such as an error. It may be cut short."""
    return Block("code", text)


def fix(text: str) -> Block:
    """A command or YAML to paste. It is shown whole or left out, as truncated YAML may apply and do the wrong thing."""
    return Block("fix", text)


def link(url: str, label: str) -> Block:
    """A link, or plain text if the URL is empty."""
    return Block("link", label, url) if url else prose(label)


def page_url(page: str, *args: object, **query: str) -> str:
    """The full URL of a dashboard page, or "" if FIRSTFAULT_URL is not set."""
    return settings.PUBLIC_ORIGIN + reverse(page, args=args, query=query or None) if settings.PUBLIC_URL else ""


def page_link(label: str, page: str, *args: object, **query: str) -> list[Block]:
    return [link(url, label)] if (url := page_url(page, *args, **query)) else []


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text).strip()


def cut(text: str, limit: int) -> str:
    """Shortens text to `limit` UTF-16 units, the strictest way in which a destination counts characters."""
    units = text[: limit + 1].encode("utf-16-le")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * (limit - 1)].decode("utf-16-le", errors="ignore") + "…"
