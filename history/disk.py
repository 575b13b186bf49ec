"""Detects a full disk. Queries, commits and connections then raise DiskFull, whose text says what to do."""

import errno
import os
import sqlite3
import tempfile
import time
from pathlib import Path
from types import TracebackType
from typing import Any

from django.db import DatabaseError, OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import DatabaseErrorWrapper

REMEDY = (
    "Free some space there or enlarge it; to need less, lower FIRSTFAULT_KEEP_LOGS_DAYS. What was stored is safe, and "
    "a running server goes on by itself."
)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PROBE_BYTES = 1 << 20
REMEMBERED = 5  # seconds for which a failed write counts as proof. Background work retries every second
_POSTGRES_DISK_FULL = "53100"
_SQLITE_CANNOT_WRITE = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)

_refused_at = -float("inf")


class DiskFull(OperationalError):
    """The transaction is rolled back, and may be tried again as it was."""


def message(database: BaseDatabaseWrapper | None = None) -> str:
    """With no `database` it names no folder, and so may be shown to anyone."""
    return f"{cause(database)} {REMEDY}"


def cause(database: BaseDatabaseWrapper | None) -> str:
    if database is None:
        disk = "The database's disk"
    else:
        disk = f"The disk of {_folder(database)}" if database.vendor == "sqlite" else "The disk of the Postgres server"
    return f"{disk} is full, so nothing new can be stored."


def is_full() -> bool:
    """True if a write has just failed for lack of space, or if a small test write does."""
    if time.monotonic() < _refused_at + REMEMBERED:
        return True
    if connection.vendor == "sqlite":
        return not _has_room(_folder(connection))
    try:
        with connection.cursor() as cursor:
            # The series spills into a temporary file, which needs no privilege, lock or WAL.
            cursor.execute("SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 50000)")
    except DatabaseError as error:
        return isinstance(error, DiskFull)
    return False


class ErrorWrapper(DatabaseErrorWrapper):
    wrapper: Any

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        global _refused_at
        if error and isinstance(error, self.wrapper.Database.Error) and _is_for_lack_of_room(error, self.wrapper):
            _refused_at = time.monotonic()
            raise DiskFull(message(self.wrapper)) from error
        super().__exit__(kind, error, traceback)


def _is_for_lack_of_room(error: BaseException, database: BaseDatabaseWrapper) -> bool:
    if database.vendor != "sqlite":
        if state := getattr(error, "sqlstate", None):
            return bool(state == _POSTGRES_DISK_FULL)
        return os.strerror(errno.ENOSPC) in str(error)  # a refused or broken connection has only its text
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part
    if code in _SQLITE_CANNOT_WRITE:  # seen over a quota, or with no room for the -shm file
        return not _has_room(_folder(database))
    # SQLite may roll back the whole transaction, and Django then fails to roll back to its savepoint.
    lost_savepoint = isinstance(error.__context__, DiskFull) and "no such savepoint" in str(error)
    return code == sqlite3.SQLITE_FULL or lost_savepoint


def _folder(database: BaseDatabaseWrapper) -> Path:
    return Path(database.settings_dict["NAME"]).resolve().parent


def _has_room(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(PROBE_BYTES))  # zeros take no room on a filesystem that compresses
    except OSError as error:
        return error.errno not in NO_ROOM
    return True
