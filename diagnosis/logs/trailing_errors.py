"""Finds a likely error in the last lines of a log that holds no error we recognise.

Healthy programs log errors too, so a trailing error counts only if the program is known to have failed, or if the log
is all that we have.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.logs import services
from diagnosis.logs.activity import LAST_LINES, Activity
from diagnosis.logs.lines import LONGEST, Line, read_line
from diagnosis.logs.matches import Match
from diagnosis.logs.matching import NETWORK_WORDS, match, unmatched
from diagnosis.logs.structure import STRUCTURE, waits_for_peers
from diagnosis.logs.survival import LINES_BETWEEN
from diagnosis.rulebook import RuleSet

_LOOK_BACK = 30  # lines
_COMPLAINT = re.compile(r"(?:[\w./-]{1,60}: )?\[?(?:error|fatal|critical)\b(?!.{0,12}[=:] ?\d+\.\d)", re.IGNORECASE)


class LogEnd(NamedTuple):
    lines: Sequence[str]
    activity: Activity
    end: int  # the line at which the program was gone
    cut_off: Match | None  # a traceback whose exception never came

    def went_on_after(self, number: int) -> bool:
        return self.activity.steps(number, self.end) > 0 or self.activity.lines(number, self.end) >= LINES_BETWEEN

    def last_lines(self) -> Iterator[Line]:
        """The last lines that match no signature, and after which the program did not carry on."""
        for number in range(max(self.end - _LOOK_BACK, 1), self.end):
            text = self.lines[number - 1]
            if len(text) < LONGEST and not self.went_on_after(number):
                yield from (line for line in read_line(number, text) if not match(line, line.text.strip()))


TRAILING_ERRORS = RuleSet[[LogEnd], Match](
    "What does a log with no known error end in?", lambda found, rule: replace(found, rule=rule)
)


@TRAILING_ERRORS.rule("log-ends-in-failed-request")
def failed_request(ending: LogEnd) -> Match | None:
    """A request that failed just before the end is the likely reason, whichever tool made it."""
    for line in ending.last_lines():
        found = None if line.level == "info" else unmatched(line, line.text.strip())
        if found and (_got_a_bad_answer(found) or _by_structure(found).category == "external_service"):
            doubt = "The program may have outlived this, or the cluster's own network may be at fault."
            return replace(found, category="external_service", weight="doubtful", doubt=doubt)
    return None


@TRAILING_ERRORS.rule("log-ends-in-cut-traceback")
def cut_traceback(ending: LogEnd) -> Match | None:
    """A traceback that is cut off before its exception still shows where a process failed, or waited for a peer."""
    found = ending.cut_off
    if found is None or ending.end - found.line.number >= LAST_LINES or ending.went_on_after(found.line.number):
        return None
    if waits_for_peers(found):
        return replace(found, role="victim", category="peer_lost", weight="doubtful")
    doubt = "The log ends before the exception, which would say why."
    return replace(found, category="unknown", weight="doubtful", doubt=doubt)


@TRAILING_ERRORS.rule("log-ends-in-complaint")
def complaint(ending: LogEnd) -> Match | None:
    """If one of the last lines is marked as an error, the program probably exited because of it."""
    first = next(filter(_complains, ending.last_lines()), None)
    if first is None:
        return None
    doubt = "Only its place among the last lines says that this error was fatal."
    found = _by_structure(unmatched(first, first.text.strip()))
    may_be_a_victims = not found.is_known and NETWORK_WORDS.search(found.text)
    return replace(found, category="unknown" if may_be_a_victims else found.category, weight="doubtful", doubt=doubt)


def _complains(line: Line) -> bool:
    is_called_an_error = line.level in ("error", "fatal") or (not line.level and bool(_COMPLAINT.match(line.text)))
    return is_called_an_error and len(line.text.split()) > 1


def _got_a_bad_answer(found: Match) -> bool:
    status = services.status(found.text) if "HTTP" in found.text or "curl" in found.text else None
    return status is not None and services.is_the_services_fault(status)


def _by_structure(found: Match) -> Match:
    return STRUCTURE.first(found) or found
