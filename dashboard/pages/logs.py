"""A saved log, as lines for static/js/log.js or as a file."""

import heapq
import re
from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.pages import ranks
from diagnosis.digits import whole
from diagnosis.logs.lines import split_stamp, strip_colour
from diagnosis.words import count
from history.models import Log

LONGEST_LINE = 4000
# An imported log may be of any length. The page gets its end, and what surrounds its errors,
# the line that was asked for and the lines that match a search.
LAST_LINES = 10_000
AROUND_ERRORS = 500
MOST_ERRORS = 20
AROUND_MATCHES = 5
MOST_MATCHES = 500
BESIDE_MATCH = 100  # characters
SKIPPED = "skipped"


class Line(NamedTuple):
    source: int  # 0, or 1 for the second of two merged logs
    number: int
    at: float | None
    text: str
    role: str  # the role of the error on this line, if any; SKIPPED for a row that stands for lines left out


class LogView(NamedTuple):
    lines: list[Line]
    abridged: bool  # some of the log is left out, so only the server can search it
    matches_left_out: int


@require_safe
def lines(request: HttpRequest, uid: str, log_id: int, other_id: int | None = None) -> HttpResponse:
    """A log's lines as JSON. `line` and the matches of `find` are always included. `rank` filters to one rank."""
    job = scope.job_or_404(request.user, uid)
    logs = [get_object_or_404(job.logs, id=each) for each in (log_id, other_id) if each is not None]
    wanted, find = whole(request.GET.get("line", "")), request.GET.get("find", "")
    rank = whole(request.GET.get("rank", ""))
    views = [_view(log, source, None if source else wanted, find, rank) for source, log in enumerate(logs)]
    # A merge, not a sort: each log keeps its own order even where its clock stepped back.
    merged = list(heapq.merge(*(each.lines for each in views), key=lambda line: line.at or 0))
    headers = {
        "Log-Abridged": "true" if any(each.abridged for each in views) else "false",
        "Log-Matches-Left-Out": sum(each.matches_left_out for each in views),
    }
    return HttpResponse(msgspec.json.encode(merged), content_type="application/json", headers=headers)


@require_safe
def download(request: HttpRequest, uid: str, log_id: int) -> HttpResponse:
    log = get_object_or_404(scope.job_or_404(request.user, uid).logs, id=log_id, missing="")
    name = slugify(f"{log.pod} {log.container} {log.restart}") + ".log"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(log.text, content_type="text/plain; charset=utf-8", headers=headers)


def _view(log: Log, source: int, wanted: int | None, find: str, rank: int | None) -> LogView:
    roles = _errors(log, rank)
    text = log.text
    all_lines = text.removesuffix("\n").split("\n") if text else []
    numbers = range(1, len(all_lines) + 1) if rank is None else ranks.lines_of(log, rank)
    needle = re.compile(re.escape(find), re.IGNORECASE) if find else None
    matches = list(_matches(all_lines, numbers, needle, roles)) if needle else []

    # These are indexes of `numbers`, so that a rank's lines count as neighbours however far apart they are.
    kept = set(range(len(numbers) - LAST_LINES, len(numbers)))
    for line in [*list(roles)[:MOST_ERRORS], *([wanted] if wanted else [])]:
        index = bisect_left(numbers, line)
        kept.update(range(index - AROUND_ERRORS, index + AROUND_ERRORS))
    for index in matches[:MOST_MATCHES]:
        kept.update(range(index - AROUND_MATCHES, index + AROUND_MATCHES + 1))

    found, at, following, abridged = [], None, 0, False
    for index in sorted(each for each in kept if 0 <= each < len(numbers)):
        if skipped := index - following:
            found.append(Line(source, numbers[following], at, f"… {count(skipped, 'line')} not shown …", SKIPPED))
        number = numbers[index]
        stamp, text = split_stamp(all_lines[number - 1])
        text = _as_displayed(text, is_error=number in roles)
        at, following = stamp or at, index + 1
        abridged = abridged or skipped > 0 or len(text) > LONGEST_LINE
        found.append(Line(source, number, at, _shortened(text, needle), roles.get(number, "")))
    return LogView(found, abridged, sum(index not in kept for index in matches))


def _errors(log: Log, rank: int | None) -> dict[int, str]:
    """The role of each line that states an error. A rank's own error counts too, where the summary has its line."""
    attempts = log.fact.summary.failed_attempts
    outcomes = (outcome for each in attempts for outcome in each.processes.outcomes if outcome.ranks[:1] == (rank,))
    of_rank = {outcome.line: outcome.role for outcome in outcomes if outcome.role in ("cause", "victim")}
    return {**of_rank, **{each.logged_error.line: each.logged_error.role for each in attempts}}


def _matches(
    all_lines: list[str], numbers: Sequence[int], needle: re.Pattern[str], errors: Container[int]
) -> Iterator[int]:
    """The indexes in `numbers` of the lines that match, as the page would show them."""
    for index, number in enumerate(numbers):
        raw = all_lines[number - 1]
        may_match = "\x1b" in raw or "\r" in raw or needle.search(raw)  # far quicker than cleaning up every line
        if may_match and needle.search(_as_displayed(split_stamp(raw)[1], is_error=number in errors)):
            yield index


def _as_displayed(text: str, *, is_error: bool) -> str:
    """The line as a terminal shows it: only what follows the last \\r. An error's line is kept whole."""
    pieces = strip_colour(text).rstrip("\r").split("\r")
    return " ".join(pieces) if is_error else pieces[-1]


def _shortened(text: str, needle: re.Pattern[str] | None) -> str:
    """Both ends of a very long line, and any match of the search in its middle."""
    if len(text) <= LONGEST_LINE:
        return text
    half = LONGEST_LINE // 2
    start, end = text[:half], text[-half:]
    middle = f"{len(text) - LONGEST_LINE:,} more characters in the download"
    if needle and (match := needle.search(text)) and not needle.search(start) and not needle.search(end):
        middle += f", with: {text[max(0, match.start() - BESIDE_MATCH) : match.end() + BESIDE_MATCH]}"
    return f"{start} … {middle} … {end}"
