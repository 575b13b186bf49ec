"""`firstfault compact`: rewrites the SQLite file without its free pages, so that it can shrink by itself afterwards.

A copy is written beside the file and then takes its name, so the database is whole wherever this is interrupted.
"""

import argparse
import fcntl
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from firstfault.cli import CommandError, set_up_django, terminal
from firstfault.cli.database import lock_home

MARGIN = 1.02  # for the pointer-map pages that auto_vacuum adds
IN_USE = "The database is in use. Stop the server, and run this again."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no arguments."""


def run(arguments: argparse.Namespace) -> int:
    set_up_django()
    from django.conf import settings

    if not settings.EMBEDDED:
        raise CommandError("Only SQLite needs this. Postgres reuses its free pages, and autovacuum finds them.")
    file = Path(settings.DATABASES["default"]["NAME"]).resolve()
    if not file.exists():
        raise CommandError(f"There is no database at {file}.")
    before = file.stat().st_size
    try:
        lock_home(settings.HOME, fcntl.LOCK_EX | fcntl.LOCK_NB)
        compact(file)
    except BlockingIOError:
        raise CommandError(IN_USE) from None
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise CommandError(IN_USE) from None
        raise CommandError(f"Cannot compact {file} ({getattr(error, 'strerror', error)}). It is unharmed.") from None
    terminal.show(f"{file} went from {before >> 20:,} to {file.stat().st_size >> 20:,} MiB, and now shrinks by itself.")
    return 0


def compact(file: Path) -> None:
    copy = file.with_name(f"{file.name}.compacted")
    copy.unlink(missing_ok=True)  # left by a run that was killed
    try:
        with closing(sqlite3.connect(file, timeout=1, isolation_level=None)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until the connection closes
            database.execute("PRAGMA journal_mode = DELETE")  # so that no WAL is left to be applied to the copy
            _check_room(database, file.parent)
            _create_like(file, copy)
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
            database.execute("VACUUM INTO ?", [str(copy)])
            with copy.open("rb") as written:
                os.fsync(written.fileno())
            copy.replace(file)
    finally:
        copy.unlink(missing_ok=True)


def _check_room(database: sqlite3.Connection, folder: Path) -> None:
    size, pages, free = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_size", "page_count", "freelist_count")
    )
    needed, room = int((pages - free) * size * MARGIN), shutil.disk_usage(folder).free
    if needed > room:
        raise CommandError(
            f"The copy needs {(needed >> 20) + 1:,} MiB, and {folder} has {room >> 20:,}. Make room there, or move the "
            "folder to a larger disk."
        )


def _create_like(model: Path, new: Path) -> None:
    """Creates an empty file with the mode and owner of `model`, as root may be compacting another user's file."""
    status = model.stat()
    new.touch(mode=status.st_mode & 0o777)
    if os.geteuid() == 0:
        os.chown(new, status.st_uid, status.st_gid)
