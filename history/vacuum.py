"""Gives the free pages of a SQLite file back to the disk. Postgres has autovacuum.

That takes `auto_vacuum = INCREMENTAL`, which a file gets only by being rewritten. Release 0.1 did not set it. A small
file is rewritten here, and a large one by `firstfault compact`.
"""

import logging
import shutil
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from django.db import connection

logger = logging.getLogger(__name__)

TURN_SECONDS = 0.1  # the longest that the watch may have to wait
PAGES_A_STEP = 128
SPARE = 1 << 20  # bytes of free pages that are left for the next writes
SMALL = 32 << 20  # a file that uses at most this many bytes is rewritten in a fraction of a second
LARGEST_WAL = 16 << 20
REMEDY = "Stop the server and run `firstfault compact`, once. From then on the file shrinks by itself."
_INCREMENTAL = 2


class Usage(NamedTuple):
    used: int  # bytes
    free: int
    shrinks: bool

    @property
    def advice(self) -> str:
        """Empty unless the file needs `firstfault compact`, and would gain by it."""
        if self.shrinks or self.free < max(SMALL, self.used // 4):
            return ""
        return f"The database file has {self.free >> 20:,} MiB of free pages, which it reuses but cannot give back."


def usage() -> Usage:
    size, pages, free = (_pragma(name) for name in ("page_size", "page_count", "freelist_count"))
    return Usage((pages - free) * size, free * size, shrinks=_pragma("auto_vacuum") == _INCREMENTAL)


def set_up_new_file() -> None:
    if not connection.introspection.table_names():
        _rewrite()


def run_once() -> int:
    """Returns 0 even if work is left, so that other SQLite writers get the lock in the pause that follows."""
    now = usage()
    if now.free > SPARE:
        if now.shrinks:
            _give_back()
        elif now.used <= SMALL and shutil.disk_usage(_file().parent).free > 2 * now.used + LARGEST_WAL:
            _rewrite()
        elif now.advice:
            _advise_once()
    with suppress(FileNotFoundError):
        if Path(f"{_file()}-wal").stat().st_size > LARGEST_WAL:
            _truncate_wal()
    return 0


def _give_back() -> None:
    deadline = time.monotonic() + TURN_SECONDS
    while True:
        with connection.wrap_database_errors:  # `execute` would stop after the first page
            connection.connection.executescript(f"PRAGMA incremental_vacuum({PAGES_A_STEP})")
        if time.monotonic() > deadline or usage().free <= SPARE:
            break
    _pragma("wal_checkpoint(PASSIVE)")  # only this shortens the file


def _rewrite() -> None:
    """VACUUM is one transaction, so an interruption leaves the file intact."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA temp_store = MEMORY")  # the temporary folder may have no room
        cursor.execute("PRAGMA auto_vacuum = INCREMENTAL")
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA temp_store = DEFAULT")
    _truncate_wal()


@cache
def _advise_once() -> None:
    logger.warning("%s %s", usage().advice, REMEDY)


def _truncate_wal() -> None:
    """Shrinks the WAL, which never shrinks by itself. That blocks writers, so it does not wait long for readers."""
    _pragma("wal_checkpoint(PASSIVE)")
    patience = _pragma("busy_timeout")
    _pragma("busy_timeout = 20")
    try:
        _pragma("wal_checkpoint(TRUNCATE)")
    finally:
        _pragma(f"busy_timeout = {patience}")


def _file() -> Path:
    return Path(connection.settings_dict["NAME"]).resolve()


def _pragma(text: str) -> Any:
    with connection.cursor() as cursor:
        return cursor.execute(f"PRAGMA {text}").fetchone()[0]
