"""The same error in several jobs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import OuterRef
from msgspec import Struct

from dashboard.corrections import notes
from dashboard.corrections.notes import Note
from diagnosis.categories import Blame, Category
from history.fleet import measures, rollups
from history.fleet.window import Window, id_list
from history.models import Incident


class RecurringError(Struct, kw_only=True):
    """An error that hit two jobs or more in the period. `first_at` may lie before it, and `message` is an example."""

    fingerprint: str
    category: Category
    blame: Blame
    message: str
    jobs: int
    incidents: int
    namespaces: int
    first_at: datetime
    last_at: datetime
    notes: list[Note] = []


Group = tuple[str, dict[str, Any]]  # a fingerprint, and its totals


def recurring(window: Window, part: slice) -> list[RecurringError]:
    return described(window, groups(window)[part])


def groups(window: Window) -> list[Group]:
    """The errors that hit several jobs, the most widespread first."""
    found = (each for each in rollups.totals(window, measures.ERRORS).items() if each[1]["jobs"] > 1)
    return sorted(found, key=lambda each: (-each[1]["jobs"], -each[1]["last_at"].timestamp(), each[0]))


def described(window: Window, some: Sequence[Group]) -> list[RecurringError]:
    alike = measures.error_incidents(window.few(Incident)).filter(fingerprint=OuterRef("fingerprint"))
    rows = Incident.objects.filter(id__in=id_list([totals["example"] for _, totals in some]))
    rows = rows.annotate(first_at=alike.order_by("at").values("at")[:1])
    examples: dict[str, Any] = {
        row["fingerprint"]: row for row in rows.values("fingerprint", "category", "blame", "message", "first_at")
    }
    found = [
        RecurringError(
            **examples[fingerprint], jobs=totals["jobs"], incidents=totals["incidents"], last_at=totals["last_at"],
            namespaces=len(totals["namespaces"]),
        )
        for fingerprint, totals in some
    ]  # fmt: skip
    for error, written in zip(found, notes.across(window.jobs, found), strict=True):
        error.notes = written
    return found
