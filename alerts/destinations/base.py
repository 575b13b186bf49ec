"""The interface that every destination implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, ClassVar, Literal, NamedTuple

from alerts.blocks import Message
from alerts.notification import Notification

Mistake = tuple[Literal["url", "secret"], str]  # which part is wrong, and why. It never quotes the address


class Address(NamedTuple):
    """Where a route sends. Treat the URL as a secret too."""

    url: str
    secret: str = ""


class Envelope(NamedTuple):
    """A message, with the ids that receivers use to drop duplicates and to group messages."""

    id: str  # the same on every try, unless the culprit has changed
    key: str  # the same for all messages on one subject to one route
    message: Message
    notification: Notification  # for a digest, its first notification


class Result(Enum):
    SENT = auto()
    RETRY = auto()
    REFUSED = auto()  # this message will never be accepted
    DEAD = auto()  # no message will be accepted until a person fixes the route


class Outcome(NamedTuple):
    result: Result
    problem: str = ""  # never holds the URL, or free text from the service that might repeat it
    retry_after: int | None = None


class Destination(ABC):
    TYPE: ClassVar[str]  # a route's `type`
    TITLE: ClassVar[str]
    SECRET: ClassVar[str] = ""  # what its secret is called, if it has one besides the URL
    HELP: ClassVar[dict[str, str]] = {}  # for the form's fields `url` and `secret`
    DEFAULT_URL: ClassVar[str] = ""
    IN_DASHBOARD: ClassVar[bool] = True  # if not, only FIRSTFAULT_ROUTES can make such a route
    TAKES_DIGESTS: ClassVar[bool] = True
    OPENS_PAGES: ClassVar[bool] = False  # a message opens a page, which stays open until it is resolved

    @abstractmethod
    def mistakes(self, address: Address) -> Iterator[Mistake]:
        """What is wrong with an address, if anything."""

    @abstractmethod
    def render(self, envelope: Envelope) -> Any:
        """The payload for `send`. This may read the database."""

    @abstractmethod
    def send(self, address: Address, payload: Any) -> Outcome:
        """Runs on a pool thread, so it must not use the database. It must return within `delivery.LEASE`, not raise."""
