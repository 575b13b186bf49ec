"""A saved log, as lines for static/js/log.js or as a file."""

import heapq
from typing import NamedTuple

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from dashboard.access import scope
from diagnosis.logs.lines import split_stamp, strip_colour
from history.models import Log

LONGEST_LINE = 4000
# An imported log may be of any length. The page gets its end, and what surrounds its errors.
LAST_LINES = 10_000
AROUND_ERRORS = 500
MOST_ERRORS = 20


class Line(NamedTuple):
    source: int  # 0, or 1 for the second of two merged logs
    number: int
    at: float | None
    text: str
    role: str  # of the error that the line states, if it does


@require_safe
def lines(request: HttpRequest, uid: str, log_id: int, other_id: int | None = None) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    logs = [get_object_or_404(job.logs, id=each) for each in (log_id, other_id) if each is not None]
    read = [_lines(log, source) for source, log in enumerate(logs)]
    # A merge, not a sort: each log keeps its own order even where its clock stepped back.
    merged = list(heapq.merge(*read, key=lambda line: line.at or 0))
    return HttpResponse(msgspec.json.encode(merged), content_type="application/json")


@require_safe
def download(request: HttpRequest, uid: str, log_id: int) -> HttpResponse:
    log = get_object_or_404(scope.job_or_404(request.user, uid).logs, id=log_id, missing="")
    name = slugify(f"{log.pod} {log.container} {log.restart}") + ".log"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(log.text, content_type="text/plain; charset=utf-8", headers=headers)


def _lines(log: Log, source: int) -> list[Line]:
    roles = {each.clue.line: each.clue.role for each in log.fact.summary.rounds}
    every = log.text.removesuffix("\n").split("\n") if log.text else []
    kept = set(range(len(every) - LAST_LINES + 1, len(every) + 1))
    for line in list(roles)[:MOST_ERRORS]:
        kept.update(range(line - AROUND_ERRORS, line + AROUND_ERRORS))
    found, at, previous = [], None, 0
    for number in sorted(each for each in kept if 1 <= each <= len(every)):
        if skipped := number - previous - 1:
            found.append(Line(source, previous + 1, at, f"… {skipped:,} lines are only in the download …", ""))
        stamp, text = split_stamp(every[number - 1])
        at, previous = stamp or at, number
        found.append(Line(source, number, at, _as_shown(text, whole=number in roles), roles.get(number, "")))
    return found


def _as_shown(text: str, *, whole: bool) -> str:
    """A terminal shows only the last drawing of a progress bar, but an error may be among the earlier ones."""
    drawings = strip_colour(text).rstrip("\r").split("\r")
    text = " ".join(drawings) if whole else drawings[-1]
    if len(text) <= LONGEST_LINE:
        return text
    half = LONGEST_LINE // 2
    return f"{text[:half]} … {len(text) - LONGEST_LINE:,} more characters in the download … {text[-half:]}"
