"""Fetches jobs from a server, for `explain`, `wait` and `jobs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from diagnosis.decoding import decode
from diagnosis.verdict import Verdict
from firstfault.cli import CommandError, terminal
from firstfault.cli.naming import JobName
from firstfault.client import Server, ServerError

T = TypeVar("T")

MOST_WITH_ONE_NAME = 50


@contextmanager
def as_command_errors() -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        raise CommandError(terminal.clean(str(error))) from None


def path(uid: str, part: str = "") -> str:
    return f"jobs/{quote(uid, safe='')}/{part}"


def by_uid(server: Server, uid: str) -> dict[str, Any]:
    return server.get(path(uid))


def newest_in_each_cluster(server: Server, name: JobName) -> list[dict[str, Any]]:
    """Each cluster's newest job with this name, newest first. Imports count only if no watched job has the name."""
    rows = list(islice(server.each("jobs/", **name.filters, limit=MOST_WITH_ONE_NAME), MOST_WITH_ONE_NAME))
    newest: dict[str, dict[str, Any]] = {}
    for row in [row for row in rows if not row["imported"]] or rows[:1]:
        newest.setdefault(row["cluster"], row)
    return list(newest.values())


def verdict_of(job: dict[str, Any]) -> Verdict:
    return convert(job, Verdict)


def convert(answer: Any, shape: type[T]) -> T:
    """Decodes an answer, and tolerates the unknown fields and values of a newer server."""
    try:
        return decode(msgspec.json.encode(answer).decode(), shape)
    except msgspec.ValidationError as error:
        raise ServerError(f"The server's answer cannot be read ({error}).") from None
