"""What a page shows of a stored log: the traceback of one error, and the lines of one rank."""

import re
from collections import defaultdict

from diagnosis.logs import describing
from diagnosis.logs.frames import Frame, Traceback
from diagnosis.logs.lines import Line, read_line
from diagnosis.logs.matches import Match
from diagnosis.logs.matching import unmatched
from diagnosis.logs.reader import ReadAttempt, ScannedLog, summarize

_INSTALLED = re.compile(r".*(?:site|dist)-packages/([^/.]+)")
_STANDARD = re.compile(r"/lib(?:64)?/python\d[\d.]*/([^/.]+)|^<frozen ([^.>]+)")


def tracebacks_at(text: str, line: int) -> tuple[Traceback, ...]:
    """The exception on that line (from 1) with those chained to it, earliest first. Empty if it has no traceback."""
    log = ScannedLog(text)
    on_the_line = (match for attempt in log.attempts() for match in attempt.matches if match.line.number == line)
    found = [describing.tracebacks(match, log.lines) for match in sorted(on_the_line, key=lambda m: m.role != "cause")]
    return next((chain for chain in found if any(traceback.frames for traceback in chain)), ())


def last_tracebacks(text: str) -> tuple[Traceback, ...]:
    """The tracebacks of the last error in an error document or a termination message."""
    failed_attempts = summarize(text).failed_attempts
    return tracebacks_at(text, failed_attempts[-1].logged_error.line) if failed_attempts else ()


def library(frame: Frame) -> str:
    """The package that a frame is in, such as "torch" or "json", or else the name of its file."""
    found = _INSTALLED.match(frame.file) or _STANDARD.search(frame.file)
    return found[found.lastindex or 0] if found else frame.file.rpartition("/")[2]


def lines_by_rank(text: str) -> dict[int, list[int]]:
    """For each rank, the numbers (from 1) of the lines that it wrote or that its launcher wrote about it."""
    log = ScannedLog(text)
    attempts = list(log.attempts())
    found: dict[int, set[int]] = defaultdict(set)
    start = 1
    for attempt in attempts[:-1]:
        _add_lines(found, log, attempt, range(start, attempt.logged.end + 1))
        start = attempt.logged.end + 1
    _add_lines(found, log, attempts[-1] if attempts else None, range(start, len(log.lines) + 1))
    return {rank: sorted(found[rank]) for rank in sorted(found)}


def _add_lines(found: dict[int, set[int]], log: ScannedLog, attempt: ReadAttempt | None, numbers: range) -> None:
    matches = attempt.matches if attempt else ()
    # The rank that was found for an error also applies to the other lines with the same prefix.
    by_prefix = {m.line.writer_key: m.process.rank for m in matches if m.is_error and any(m.line.writer_key)}
    writers: dict[tuple[str, ...], int | None] = {}  # a long log has few, so each is looked up once
    for number in numbers:
        for line in read_line(number, log.lines[number - 1]):
            writer = (*line.writer_key, line.local_rank, line.pid, line.machine)
            if writer not in writers:
                writers[writer] = by_prefix.get(line.writer_key, _rank_of(line, attempt))
            if (rank := writers[writer]) is not None:
                found[rank].add(number)
    for match in matches:
        if match.process.rank is not None and match.role != "layout":
            found[match.process.rank].update(_lines_of(match))


def _rank_of(line: Line, attempt: ReadAttempt | None) -> int | None:
    process = unmatched(line, "").process
    process = attempt.process_index.identify(process) if attempt else process
    return int(line.task) if process.rank is None and line.task else process.rank


def _lines_of(match: Match) -> range:
    """The line numbers of a match. A traceback with no prefix takes every line from its start to its end."""
    if match.raised and not any(match.line.writer_key):
        return range(min(each.first_line for each in match.chain), max(each.line for each in match.chain) + 1)
    return range(match.line.number, match.line.number + 1)
