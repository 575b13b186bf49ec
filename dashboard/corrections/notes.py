"""Notes on errors. A note shows on a job only while its writer may see that job, so grants are checked each time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, Protocol

from django.db.models import Q, QuerySet
from django.http import Http404
from msgspec import Struct

from dashboard.access import scope
from dashboard.access.scope import Place, Principal
from dashboard.api.errors import bad_parameter
from dashboard.corrections.correcting import name_of
from dashboard.models import ANY, ErrorNote, Token
from diagnosis.corrections.records import LONGEST_NOTE
from diagnosis.incidents.fingerprint import error_fingerprint
from diagnosis.masking import mask
from diagnosis.shortening import one_line
from history.models import Incident, Job

MOST_SHOWN = 5  # the latest notes on one error
_BATCH = 400


class Note(Struct, kw_only=True):
    """A note that someone wrote on the error with this `fingerprint`."""

    id: int
    fingerprint: str
    text: str
    by: str
    at: datetime

    def __str__(self) -> str:
        return f"{self.text} ({self.by})"


class Error(Protocol):
    """A first failure, an incident's row or a recurring error."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def message(self) -> str: ...


class Notes:
    """Loads the notes on several errors at once. If there are none, it costs only one query."""

    def __init__(self, errors: Iterable[Error]) -> None:
        keys = sorted({key for error in errors for key in _keys(error)})
        self._rows: dict[str, set[ErrorNote]] = defaultdict(set)
        for start in range(0, len(keys), _BATCH):
            some = keys[start : start + _BATCH]
            rows = ErrorNote.objects.filter(Q(fingerprint__in=some) | Q(wording__in=some))
            for row in rows.select_related("user", "token"):
                self._rows[row.fingerprint].add(row)
                self._rows[row.wording].add(row)
        self._places_of = cache(scope.places)

    def exist_on(self, error: Error) -> bool:
        return any(key in self._rows for key in _keys(error))

    def on(self, error: Error, places: Iterable[Place]) -> list[Note]:
        """The notes to show for an error. `places` are where it occurred, limited to what the reader may see."""
        rows, places = {row for key in _keys(error) for row in self._rows.get(key, ())}, list(places)
        shown = (row for row in rows if any(_covers(self._places_of(_writer(row)), place) for place in places))
        latest = sorted(shown, key=lambda row: (row.written_at, row.id), reverse=True)[:MOST_SHOWN]
        return [_note(row, error.fingerprint) for row in latest]


def place_of(job: Job) -> Place:
    return Place(job.cluster, job.namespace)


def on_job(job: Job, errors: Sequence[Error]) -> list[Note]:
    notes, distinct = Notes(errors), {error.fingerprint: error for error in errors}
    return [note for error in distinct.values() for note in notes.on(error, [place_of(job)])]


def across(jobs: QuerySet[Job], errors: Sequence[Error]) -> list[list[Note]]:
    """For each error, the notes that show on any of these jobs."""
    notes = Notes(errors)
    return [notes.on(error, _places(jobs, error)) if notes.exist_on(error) else [] for error in errors]


def example(principal: Principal, fingerprint: str) -> Incident:
    """The latest visible incident with this error. If the principal may see none, it is a 404."""
    seen = Incident.objects.filter(job__in=scope.visible_jobs(principal))
    found = seen.filter(fingerprint=fingerprint).order_by("-at").first() if fingerprint.isalnum() else None
    if found is None:
        raise Http404("No job that you may see has had this error.")
    return found


def own(principal: Principal, error: Error) -> QuerySet[ErrorNote]:
    about = Q(fingerprint=error.fingerprint) | Q(wording=_wording(error))
    return ErrorNote.objects.filter(about, **_as_writer(principal))


def write(principal: Principal, error: Error, text: str) -> Note:
    """Replaces the writer's earlier note on the error."""
    if len(text) > LONGEST_NOTE:
        raise bad_parameter("text", f"It may have at most {LONGEST_NOTE} characters.")
    if not (text := one_line(text, LONGEST_NOTE)):
        raise bad_parameter("text", "It is empty.")
    row, _ = ErrorNote.objects.update_or_create(
        wording=_wording(error), **_as_writer(principal), defaults={"fingerprint": error.fingerprint, "text": text}
    )
    own(principal, error).exclude(id=row.id).delete()
    return _note(row, error.fingerprint)


def removable(principal: Principal) -> QuerySet[ErrorNote]:
    """The notes that a principal may remove: their own and their tokens', or any for an administrator."""
    if isinstance(principal, Token):
        return ErrorNote.objects.filter(token=principal)
    theirs = Q() if scope.is_admin(principal) else Q(user=principal.pk) | Q(token__owner=principal.pk)
    return ErrorNote.objects.filter(theirs)


def mask_again() -> int:
    """Applies today's masking rules to what older versions wrote. Notes are few, so all of them are read."""
    for id, text in ErrorNote.objects.values_list("id", "text"):
        if (masked := mask(text)) != text:
            ErrorNote.objects.filter(id=id, text=text).update(text=masked)
    return 0


def _as_writer(principal: Principal) -> dict[str, Any]:
    return {"token" if isinstance(principal, Token) else "user": principal}


def _writer(row: ErrorNote) -> Principal:
    writer = row.token or row.user
    assert writer is not None
    return writer


def _wording(error: Error) -> str:
    return error_fingerprint("", error.message) if error.message else error.fingerprint


def _keys(error: Error) -> tuple[str, ...]:
    return (error.fingerprint, _wording(error)) if error.fingerprint else ()


def _places(jobs: QuerySet[Job], error: Error) -> list[Place]:
    hit = Incident.objects.filter(job__in=jobs, fingerprint=error.fingerprint)
    return [Place(*row) for row in hit.values_list("job__cluster", "job__namespace").distinct()]


def _covers(granted: set[Place], place: Place) -> bool:
    return any(each.cluster in (ANY, place.cluster) and each.namespace in (ANY, place.namespace) for each in granted)


def _note(row: ErrorNote, fingerprint: str) -> Note:
    text = mask(row.text)  # `mask_again` may not have run since an upgrade
    return Note(id=row.id, fingerprint=fingerprint, text=text, by=name_of(_writer(row)), at=row.written_at)
