"""What a destination is given, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, ClassVar, Literal, NamedTuple

from alerts.blocks import Message
from alerts.notification import Notification

Mistake = tuple[Literal["url", "secret"], str]  # the part of an address, and what it must be. It repeats neither


class Address(NamedTuple):
    """Both parts are secrets."""

    url: str
    secret: str = ""


class Envelope(NamedTuple):
    id: str  # the same on every try, unless it now names another culprit
    key: str  # the same for all that one route is told of one subject
    message: Message
    notification: Notification  # of a digest, the first


class Result(Enum):
    SENT = auto()
    RETRY = auto()
    REFUSED = auto()  # this message, for good
    DEAD = auto()  # every message, until a person acts


class Outcome(NamedTuple):
    result: Result
    problem: str = ""  # never holds the URL, nor free text from the other end, which might repeat it
    retry_after: int | None = None


class Destination(ABC):
    TYPE: ClassVar[str]  # a route's `type`
    TITLE: ClassVar[str]
    SECRET: ClassVar[str] = ""  # what its secret is called, if it has one besides the URL
    HELP: ClassVar[dict[str, str]] = {}  # for the form's fields `url` and `secret`
    DEFAULT_URL: ClassVar[str] = ""
    IN_DASHBOARD: ClassVar[bool] = True  # if not, only FIRSTFAULT_ROUTES can make such a route
    TAKES_DIGESTS: ClassVar[bool] = True
    OPENS_PAGES: ClassVar[bool] = False  # what it is told stays open until it is resolved
    IS_FOR_PEOPLE: ClassVar[bool] = True  # a program wants each job's alert, where a person wants one for all

    @abstractmethod
    def mistakes(self, address: Address) -> Iterator[Mistake]: ...

    @abstractmethod
    def render(self, envelope: Envelope) -> Any:
        """The payload for `send`. This may read the database."""

    @abstractmethod
    def send(self, address: Address, payload: Any) -> Outcome:
        """Is called outside any transaction. It must return within `delivery.LEASE`, and never raise."""
