"""The interface that buckets and folders share."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol


class Unavailable(Exception):
    """One sentence that says why a store could not be read."""


class Entry(NamedTuple):
    name: str  # relative to the prefix
    size: int
    version: str


class Store(Protocol):
    def entries(self) -> Iterator[Entry]:
        """Lists at least every file directly in the prefix whose name begins with `error`."""

    def read(self, name: str, limit: int) -> bytes:
        """Reads up to `limit` bytes. Raises FileNotFoundError if the file has gone since it was listed."""
