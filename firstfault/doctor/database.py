"""The database, its migrations, and the troubles that a running firstfault has recorded in it."""

import os
import shutil
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader

from alerts import routes
from alerts.models import Route
from dashboard import probes
from diagnosis.masking import mask
from firstfault.doctor.results import Result, fault, ok, warning
from history import disk, vacuum
from ingest import health

LITTLE_SPACE = 500 << 20


def check() -> Iterator[Result]:
    if connection.vendor == "sqlite":
        if disk.is_full():
            yield _full()
            return
        yield _folder()
        if not os.access(connection.settings_dict["NAME"], os.F_OK):  # connecting would create it
            yield ok("There is no database yet. `firstfault serve` creates it.")
            return
    try:
        yield from _contents()
    except disk.DiskFull:
        yield _full()
    except Error as error:
        why = mask(str(error).strip().partition("\n")[0])
        remedy = (
            "Check its permissions, or restore a backup." if settings.EMBEDDED else "Check DATABASE_URL and Postgres."
        )
        yield fault(f"The database cannot be read ({why}).", remedy)
    finally:
        connection.close()


def _full() -> Result:
    return fault(disk.cause(connection), disk.REMEDY)


def _folder() -> Result:
    for path in (settings.HOME, *settings.HOME.glob("firstfault.sqlite3*")):
        if not os.access(path, os.W_OK):
            return fault(f"{path} cannot be written.", "Mend its owner and permissions, or set FIRSTFAULT_HOME.")
    free = shutil.disk_usage(settings.HOME).free
    text = f"{settings.HOME} has {free >> 20:,} MiB free."
    return warning(text, "Make room, or lower FIRSTFAULT_KEEP_LOGS_DAYS.") if free < LITTLE_SPACE else ok(text)


def _contents() -> Iterator[Result]:
    loader = MigrationLoader(connection)
    applied, known = set(loader.applied_migrations), set(loader.disk_migrations)
    if connection.vendor == "sqlite":
        if advice := vacuum.usage().advice:
            yield warning(advice, vacuum.REMEDY)
    elif disk.is_full():
        yield _full()
    if unknown := applied - known:
        yield fault(
            f"A newer firstfault has migrated the database: this one lacks {'.'.join(min(unknown))}.",
            "Install that version again, or restore a backup from before the upgrade.",
        )
    elif pending := known - applied:
        yield fault(
            f"Migrations are due ({len(pending)}).", "Run `firstfault manage migrate`, or start `firstfault serve`."
        )
    elif probes.is_read_only():
        yield fault("Postgres takes no writes.", "Point DATABASE_URL at the primary, and check its disk.")
    else:
        yield ok(f"{connection.display_name} answers, and has every migration.")
        yield from _watches()
        yield from _routes()


def _watches() -> Iterator[Result]:
    """A stale watch is only a warning when embedded, as that server is often stopped while `doctor` runs."""
    trouble = warning if settings.EMBEDDED else fault
    for watch in health.clusters():
        subject = f"The watch of {watch.cluster}"
        yield trouble(f"{subject} is not current.", watch.problem) if watch.problem else ok(f"{subject} is current.")


def _routes() -> Iterator[Result]:
    try:
        found = routes.stored(Route.objects.order_by("id"))
    except ImproperlyConfigured:
        return  # it is reported with the settings
    for route in found:
        state, problem = routes.health(route)
        if route.paused_at:
            yield warning(f"The alert route {route.name} is paused.", "Resume it on the Alerts page.")
        elif state == "disabled":
            yield fault(f"The alert route {route.name} is disabled.", problem)
        elif state == "failing":
            yield warning(f"The alert route {route.name} is failing.", problem)
