"""Reads a large log file as a stream, and keeps an excerpt of each log in it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath

from diagnosis.excerpts.excerpt import Excerpt
from ingest.files import exports, logs, parsing, text
from ingest.files.described import pastes
from ingest.files.limits import Unreadable
from ingest.files.logs import Origin

_SAMPLE = 200_000  # bytes
_NOT_LOGS = (".pb", ".csv", ".json", ".yaml", ".yml")


def read(path: PurePosixPath, head: bytes, rest: Iterator[bytes]) -> list[tuple[Origin, str]] | None:
    """Returns None, and leaves `rest` unread, if the file is not a plain log. It must then be read whole."""
    start = text.decode(head[:_SAMPLE])
    if start is None or not _is_log(path, start := start.rpartition("\n")[0] or start):
        return None
    pieces = text.pieces(chain([head], rest))
    excerpts: dict[Origin, Excerpt] = defaultdict(lambda: Excerpt(numbered=True))
    for origin, piece in logs.split_pieces(path, start, pieces):
        excerpts[origin].add(piece.encode(errors="replace"))
    return [(origin, excerpt.text()) for origin, excerpt in excerpts.items()]


def _is_log(path: PurePosixPath, start: str) -> bool:
    if path.suffix.lower() in _NOT_LOGS or parsing.holds_objects(path, start):
        return False
    try:
        return not (pastes.extract(path, start)[0] or exports.split(path, start, lambda warning: None))
    except Unreadable:  # an export that our sample cuts short
        return False
