"""Follows the Python tracebacks in a log, one for each process that speaks, and marks the other lines on the way."""

import re

from msgspec import Struct

from diagnosis.logs.lines import Line
from diagnosis.logs.marks import CLASS, EXCEPTION_WITHIN, Mark, match, remark

PATIENCE = 40  # lines of other output after which a traceback is taken to have been cut off

_EXCEPTION = re.compile(
    rf"(?:{CLASS}(?:Error|Exception|Interrupt)|Exception|SystemExit|StopIteration|socket\.(?:gaierror|timeout))"
    r"(?: ?\([\w ]*\))?(?::|$)"
)
# Any other class, which ends a traceback. A single plain word is more likely another thread's output.
_OTHER_CLASS = re.compile(
    r"(?:(?:[a-z_][\w<>]*\.)+(?:_?[A-Z]\w*|\w*error|timeout)|(?:[A-Z]+[a-z\d]+){2,8}+|Error|Empty)(?::(?= |$)|$)"
)
_SUMMARY_RANK = re.compile(r"rank +: (\d+) \(local_rank")
_FRAME = re.compile(r'File "[^"]*", line \d+(?:,|$)|^ *│ \S+:\d+ in ')
_SOURCE = re.compile(
    r"(?:raise|assert|except|return|if|elif|with|print|self\.\w+|logg\w+\.\w+|warnings\.warn)[ (.]"
    r"|[│╰#]|\+ [a-z/]|.*\braise \w+\("  # rich's boxes, comments, and the commands that `set -x` echoes
)
# An exception in these terms may be a victim's, in a wording that the table lacks, or cut off in gloo's long path.
_PEERS = re.compile(
    r"(?i)connection|socket|\bpeer|timed? ?out|barrier|rendezvous|heartbeat|broken ?pipe|nccl|gloo|^\w+: \[[^\]]*$"
)
_DECORATION = re.compile(r"^(?: *\|(?= ))+")  # of an exception group
# What the line before a traceback says of it.
_CONTEXT = re.compile(
    r"(?P<from>The above exception was the direct cause)|(?P<during>During handling of the above exception)"
    r"|(?P<ignored>Exception ignored|Error in atexit)"
    r"|(?P<aside>Exception in (?:thread|callback)|exception was never retrieved|--- Logging error ---)"
)
_LAUNCHER = ("elastic/agent/", "elastic/rendezvous/", "distributed/launcher/api.py")


class _Traceback(Struct):
    began: float | None
    last: int  # the number of its latest line
    indent: int = 0  # of its frames
    frames: list[str] = []
    after_frame: bool = False
    context: str = ""


class Follower:
    def __init__(self) -> None:
        self.marks: list[Mark] = []
        self.taken: set[int] = set()  # the lines that belong to a traceback or hold a mark
        self.follow_until = 0  # every line up to this one is wanted, whatever it says
        self._open: dict[tuple[str, ...], _Traceback] = {}
        self._contexts: dict[tuple[str, ...], tuple[str, int]] = {}  # what the next traceback is, and who said so
        self._raised: dict[tuple[str, ...], int] = {}  # the place in marks of each speaker's last exception
        self._secondary = False
        self._summary_rank = ""

    def read(self, line: Line) -> None:
        text = _DECORATION.sub("", line.text)
        words = text.lstrip()
        if not words or self._is_announcement(line, words):
            return
        traceback = self._open.get(line.speaker)
        if traceback and line.number - traceback.last > PATIENCE:
            traceback = None
        if (header := words.find("Traceback (most recent call last)")) >= 0:
            if _EXCEPTION.match(words) and not words[:header].rstrip().endswith(":"):
                self._read_other(line, words[:header], traceback)
            self._begin(line)
        elif frame := _FRAME.search(text):
            traceback = traceback or self._begin(line)
            traceback.indent, traceback.after_frame = len(text) - len(words), True
            traceback.frames.append(text[frame.start() :])
            self._extend(traceback, line)
        elif traceback and _is_source(traceback, text, words):
            traceback.after_frame = False
            self._extend(traceback, line)
        elif not _SOURCE.match(words):
            self._read_other(line, words, traceback)

    def _is_announcement(self, line: Line, words: str) -> bool:
        if words == "Failures:":
            self._secondary = True
            return True
        found = _CONTEXT.search(words) if "xception" in words or "rror " in words else None
        if not found:
            return False
        self._contexts[line.speaker] = found.lastgroup or "", line.number
        self.taken.add(line.number)
        return True

    def _context(self, line: Line) -> str:
        context, number = self._contexts.pop(line.speaker, ("", 0))
        return context if line.number - number <= PATIENCE else ""

    def _begin(self, line: Line) -> _Traceback:
        traceback = self._open[line.speaker] = _Traceback(line.at, line.number, context=self._context(line))
        self._extend(traceback, line)
        return traceback

    def _extend(self, traceback: _Traceback, line: Line) -> None:
        traceback.last = line.number
        self.taken.add(line.number)
        self.follow_until = line.number + 8

    def _read_other(self, line: Line, words: str, traceback: _Traceback | None) -> None:
        if _EXCEPTION.match(words) and (traceback or line.level in ("", "error")):
            self._raise(line, words, traceback or _Traceback(line.at, line.number, context=self._context(line)))
        elif traceback and traceback.frames and (found := _OTHER_CLASS.match(words) or EXCEPTION_WITHIN.search(words)):
            self._raise(line, words[found.start() :], traceback)
        elif mark := remark(line, words):
            self._add(mark)
        elif found := _SUMMARY_RANK.match(words):
            self._summary_rank = found[1]

    def _raise(self, line: Line, words: str, traceback: _Traceback) -> None:
        self._open.pop(line.speaker, None)
        self.taken.add(line.number)
        frames = "\n".join(traceback.frames)
        mark = match(line, words, frames) or Mark(line, words, weight="doubtful" if _PEERS.search(words) else "sure")
        if words == "SystemExit: 0" or traceback.context == "ignored":
            mark.role = "harmless"  # kept, so that what is chained to it is passed over too
        elif mark.role == "harmless":
            mark = Mark(line, words, passing=True)
        mark.raised, mark.began = True, traceback.began
        mark.passing |= traceback.context == "aside" or line.level == "warning"
        if mark.role == "waiting":
            mark.role = "victim"
        if mark.role == "victim" and any(file in frames for file in _LAUNCHER):
            mark.role = "bystander"
        place = self._raised.get(line.speaker)
        if mark.role in ("declare", "exit"):
            self._raised.pop(line.speaker, None)
            self._add(mark)
        elif traceback.context in ("from", "during") and place is not None:
            self.marks[place] = _of_chain(self.marks[place], mark, traceback.context)
        else:
            self._raised[line.speaker] = len(self.marks)
            self._add(mark)

    def _add(self, mark: Mark) -> None:
        if mark.role == "declare" or mark.phrase.startswith("failed (exitcode"):
            self._secondary, self._summary_rank = False, ""
        mark.secondary, mark.dead_rank = self._secondary, self._summary_rank
        self.marks.append(mark)
        self.taken.add(mark.line.number)


def _is_source(traceback: _Traceback, text: str, words: str) -> bool:
    """Source lines are indented below their frame. Where indentation was lost, they at least come right after it."""
    if _EXCEPTION.match(words) and not words.endswith(":") and ":" in words:
        return False
    if (traceback.frames and len(text) - len(words) > traceback.indent) or words.startswith("│"):
        return True
    return traceback.after_frame and not traceback.indent and not (_EXCEPTION.match(words) or ": " in words)


def _of_chain(inner: Mark, outer: Mark, link: str) -> Mark:
    """Which of two chained exceptions tells the story."""
    if outer.weight == "vague" or inner.role == "harmless":
        return inner
    if inner.weight == "vague" or (outer.role == "bystander" and (inner.role != "cause" or link == "from")):
        chosen = outer
    elif inner.phrase:
        surer = outer.phrase and inner.weight == "doubtful" and outer.weight == "sure"
        chosen = outer if surer and outer.role == inner.role else inner
    else:
        # Cleaning up after its own exception, a process often finds its peers gone.
        cleaning_up = link == "during" and outer.role != "cause" and inner.weight == "sure"
        chosen = inner if cleaning_up else outer
    chosen.began, chosen.passing = inner.began, inner.passing
    return chosen
