"""What each command that uses the database does first."""

import fcntl
import os
from pathlib import Path

from firstfault.cli import CommandError, set_up_django


def open_database() -> None:
    """Sets Django up and applies any migrations that are due, one process at a time."""
    set_up_django()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import DatabaseError, connection

    from history import disk, vacuum

    try:
        if settings.EMBEDDED:
            lock_home(settings.HOME, fcntl.LOCK_SH)
            with (settings.HOME / "migrate.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                vacuum.set_up_new_file()
                call_command("migrate", verbosity=0)
        else:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(hashtext('firstfault migrate'))")
            call_command("migrate", verbosity=0)
    except (DatabaseError, OSError) as error:
        if isinstance(error, disk.DiskFull) or getattr(error, "errno", None) in disk.NO_ROOM:
            raise CommandError(disk.message(connection)) from None
        remedy = f"Check that {settings.HOME} is writable" if settings.EMBEDDED else "Check DATABASE_URL"
        raise CommandError(f"Cannot open the database ({str(error).strip().splitlines()[0]}). {remedy}.") from None
    finally:
        connection.close()  # which also releases the lock


def lock_home(folder: Path, mode: int) -> None:
    """Locks the data folder until this process ends. `compact` replaces the database, so it locks exclusively."""
    fcntl.flock(os.open(folder, os.O_RDONLY), mode)
