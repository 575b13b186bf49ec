"""Makes a match from a line, by the table of signatures."""

import re

from msgspec.structs import replace

from diagnosis import site
from diagnosis.logs import site_signatures
from diagnosis.logs.lines import Line
from diagnosis.logs.matches import Match
from diagnosis.logs.prefilter import candidates, shape_of
from diagnosis.logs.processes import Process
from diagnosis.logs.structure import STRUCTURE
from diagnosis.rulebook import RuleSet

CLASS = r"(?:[A-Za-z_][\w<>]*\.)*_?[A-Z]\w*"
EXCEPTION_WITHIN = re.compile(rf"(?<![\w.<>\"'])(?:{CLASS}(?:Error|Exception)|Exception): ")
# The last alternative is a message that was cut off in gloo's long path.
NETWORK_WORDS = re.compile(
    r"(?i)connection|socket|\bpeer|timed? ?out|barrier|rendezvous|heartbeat|broken ?pipe|nccl|gloo|^\w+: \[[^\]]*$"
)

# These count at any log level.
_EVENTS = ("layout", "exit", "finished", "cleanup", "restart", "declare", "stopped", "waiting")
_CARRIES_ON = re.compile(r"retrying|will retry|retry loop|skipping|ignoring|falling back|trying again")


def match(line: Line, text: str, frames: str | None = None) -> Match | None:
    """Finds the first signature that matches. `frames` is a string for an exception, even if empty, and else None."""
    if own := site_signatures.first(line, text):
        return replace(unmatched(line, text), role=own.role, category=own.category, signature=own)
    lowered = text.lower()
    for signature in candidates(shape_of(text), site.current()):
        if signature.frames and (frames is None or not any(file in frames for file in signature.frames)):
            continue
        if found := signature.search(lowered):
            values = found.groupdict()
            return Match(
                line,
                text,
                _process(line, values, is_report=signature.role in _EVENTS),
                role=signature.role,
                category=signature.category,
                weight=signature.weight,
                signature=signature,
                values=values,
                began=line.at,
                secondary=signature.trait == "later_failure",
            )
    return None


def unmatched(line: Line, text: str) -> Match:
    """A match with no signature, for an exception that we do not recognise."""
    return Match(line, text, _process(line, {}, is_report=False), began=line.at)


def match_plain_line(line: Line, text: str) -> Match | None:
    """Matches a line that is not an exception. Its log level decides how seriously it is taken."""
    found = match(line, text)
    if found and (found.role in _EVENTS or (found.is_from_site and found.role != "harmless")):
        return found
    carries_on = line.level == "warning" or bool(_CARRIES_ON.search(text.lower()))
    if found is None and (fatal := UNKNOWN_LINES.first(line, text)):
        return fatal
    if found is None:
        quoted = None if carries_on else EXCEPTION_WITHIN.search(text)
        if not quoted:
            return None
        found = unmatched(line, text[quoted.start() :])
        found = STRUCTURE.first(found) or found
    # TensorFlow reports the loss of a parameter server at INFO, and then waits for it.
    chatter = line.level == "info" and (found.role, line.source) != ("victim", "tensorflow")
    if found.role == "harmless" or chatter or "Warning: " in text:
        return None
    return replace(found, non_fatal=carries_on or line.level == "info" or found.signature is None)


UNKNOWN_LINES = RuleSet[[Line, str], Match]("Is a line that no signature knows an error?")


@UNKNOWN_LINES.rule("fatal-line")
def fatal_line(line: Line, text: str) -> Match | None:
    """Native code that logs at the level FATAL then aborts the process."""
    if line.level != "fatal" or not line.source.endswith((".cc", ".cpp", ".h", ".cu")):
        return None
    doubt = "Native code also aborts like this when it has lost a peer or a device."
    return replace(unmatched(line, text), category="native_crash", weight="doubtful", doubt=doubt)


def _process(line: Line, values: dict[str, str], *, is_report: bool) -> Process:
    """The process that a line is about. An error's prefix beats a rank in its text, which may be within a group."""
    host = values.get("host") or line.host or line.machine
    named = {"rank", "local_rank", "pid"} & values.keys()
    numbers = (
        values
        if named and (is_report or not line.rank)
        else {"rank": line.rank, "local_rank": line.local_rank, "pid": line.pid}
    )
    rank, local_rank, pid = (_number(numbers.get(name)) for name in ("rank", "local_rank", "pid"))
    return Process(rank, local_rank, pid, host, line.task or line.label)


def _number(text: str | None) -> int | None:
    return int(text) if text else None
