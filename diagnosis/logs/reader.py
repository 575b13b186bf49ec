"""Reads a log, in time linear in its length.

Each line that may bear on a failure becomes a match. The matches are divided among the attempts of the training
processes. Within an attempt each gets a rank, those that the program survived or that only follow from the failure are
dropped, and one of the rest is chosen as the attempt's error.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.logs import describing, omissions, outcomes, peers
from diagnosis.logs.activity import Activity
from diagnosis.logs.attempts import LoggedAttempt, attempts
from diagnosis.logs.attribution import attributed, is_same
from diagnosis.logs.choice import ERROR_CHOICE, FALLBACKS
from diagnosis.logs.consequences import CONSEQUENCES
from diagnosis.logs.lines import LONGEST, read_line, split_stamp, strip_colour
from diagnosis.logs.matches import Match
from diagnosis.logs.prefilter import Prefilter
from diagnosis.logs.processes import ProcessIndex
from diagnosis.logs.summary import CollectiveCount, FailedAttempt, LoggedError, LostStart, Processes, Summary
from diagnosis.logs.survival import STEPS_AT_THE_END, UNCAUGHT_FACTOR, not_survived
from diagnosis.logs.tracebacks import HEADER, TracebackReader
from diagnosis.logs.trailing_errors import TRAILING_ERRORS, LogEnd
from diagnosis.shortening import shortened
from diagnosis.tolerances import CASCADE

_SHORTEST_TAIL = 1000  # lines: a log that is fetched only in part has at least this many


class ReadAttempt(NamedTuple):
    logged: LoggedAttempt
    matches: Sequence[Match]  # each with its process
    process_index: ProcessIndex


class ScannedLog:
    """A log's lines, and the matches among them."""

    def __init__(self, text: str) -> None:
        self.text = strip_colour(text.removeprefix("\ufeff"))
        self.lines = self.text.split("\n")
        if not self.lines[-1]:
            self.lines.pop()
        self._tracebacks = TracebackReader()
        self._counters: list[CollectiveCount] = []
        self._prefilter = Prefilter(self.text)
        self._scan(self._prefilter.candidate_lines())
        self.activity = Activity(self._prefilter, self.lines, self._tracebacks.matches, self._tracebacks.taken)

    def progress(self, attempts: Sequence[ReadAttempt]) -> tuple[CollectiveCount, ...]:
        """The latest counters of each rank in each attempt."""
        restarts = [attempt.logged.end for attempt in attempts if attempt.logged.restarted]
        counters = (replace(each, attempt=bisect(restarts, each.line)) for each in self._counters)
        return tuple({(each.attempt, each.group, each.rank): each for each in counters}.values())

    def attempts(self) -> Iterator[ReadAttempt]:
        for attempt in attempts(self._tracebacks.matches, self.activity):
            yield ReadAttempt(attempt, *attributed(attempt.matches))

    def trains(self, start: int, end: int, steps: int) -> bool:
        """Whether at least `steps` lines between `start` and `end` report training."""
        training = (index for index, is_training in self._prefilter.ordinary(start, end - 1) if is_training)
        return len(list(islice(training, steps))) == steps

    def trailing_error(self) -> LoggedError | None:
        found = TRAILING_ERRORS.first(LogEnd(self.lines, self.activity, self.activity.end, self._tracebacks.cut_off()))
        return describing.logged_error(found, self.lines) if found else None

    def _scan(self, candidates: Iterable[int]) -> None:
        done = 0
        for start in candidates:
            done = max(done, start)
            while done < len(self.lines) and done < max(start + 1, self._tracebacks.follow_until):
                done += 1
                self._read(done)

    def _read(self, number: int) -> None:
        for line in read_line(number, self.lines[number - 1]):
            self._tracebacks.read(line)
            if progress := peers.progress(line):
                self._counters.append(progress)


def summarize(text: str) -> Summary:
    log = ScannedLog(text)
    read = list(log.attempts())
    results = [_result(log, attempt) for attempt in read]
    failed_attempts = tuple(result for result in results if isinstance(result, FailedAttempt))
    return Summary(
        failed_attempts=failed_attempts,
        progress=log.progress(read),
        ranks=peers.ranks(log.text),
        lines=len(log.lines),
        last_line="" if failed_attempts else _last_line(log.lines),
        trailing_error=None if failed_attempts else log.trailing_error(),
        first_at=_first_stamp(log.lines[:100]),
        last_at=_first_stamp(reversed(log.lines[-100:])),
        processes=next((result for result in results[-1:] if isinstance(result, Processes)), Processes()),
        lost_start=_lost_start(log, failed_attempts),
    )


def _lost_start(log: ScannedLog, failed_attempts: Sequence[FailedAttempt]) -> LostStart:
    """Why the log's start is missing.

    Empty if it trained afterwards, since no cause can then be in the missing part.
    """
    note, why = omissions.lost_start(log.text)
    if not why:
        return ""
    end = next((each.logged_error.line for each in failed_attempts if each.logged_error.line > note), log.activity.end)
    return "" if log.trains(note, end, STEPS_AT_THE_END * UNCAUGHT_FACTOR) else why


def _result(log: ScannedLog, attempt: ReadAttempt) -> FailedAttempt | Processes:
    """A FailedAttempt if the attempt went wrong, and otherwise only its processes."""
    fatal = not_survived(attempt.matches, log.activity, attempt.logged.end)
    relevant = CONSEQUENCES.revise(fatal)
    processes = outcomes.processes(
        outcomes.FilteredMatches(attempt.matches, fatal, relevant),
        attempt.process_index,
        partial(describing.message, lines=log.lines),
        may_be_cut=_may_begin_amid_errors(log.lines, fatal),
    )
    chosen = ERROR_CHOICE.first(relevant)
    if chosen is None:
        return processes
    return FailedAttempt(
        logged_error=describing.logged_error(
            _or_trailing_error(log, FALLBACKS.revise(chosen, attempt.matches)), log.lines
        ),
        declared=any(match.role in ("exit", "declare") for match in attempt.matches),
        restarted=attempt.logged.restarted,
        processes=processes,
    )


def _or_trailing_error(log: ScannedLog, logged_error: Match) -> Match:
    """Where a launcher reports an exit code and no reason, the lines just before it may give one."""
    if not logged_error.is_exit or logged_error.category != "unknown":
        return logged_error
    words = TRAILING_ERRORS.first(LogEnd(log.lines, log.activity, logged_error.line.number, None))
    if words is None or not (words.process.is_anonymous or is_same(words.process, logged_error.process)):
        return logged_error
    return replace(words, process=logged_error.process)


def _may_begin_amid_errors(lines: Sequence[str], matches: Sequence[Match]) -> bool:
    """Whether the log may be a tail that lacks the first errors: it starts in a traceback or a burst of lines."""
    first = next((match for match in matches if match.is_error), None)
    if first is None:
        return False
    if first.raised and first.chain[0].first_line <= 2:
        return not any(HEADER in line for line in lines[:2])
    began = _first_stamp(lines[:100])
    return len(lines) >= _SHORTEST_TAIL and (first.line.at or inf) - (began or 0) < CASCADE


def _last_line(lines: Sequence[str]) -> str:
    texts = (split_stamp(line[:LONGEST])[1].rstrip().rpartition("\r")[2] for line in reversed(lines[-5:]))
    return shortened(next((text for text in texts if text.strip()), ""))


def _first_stamp(lines: Iterable[str]) -> float | None:
    return next((at for line in lines if (at := split_stamp(line[:40])[0]) is not None), None)
