"""Follows the Python tracebacks in a log, one for each process that writes, and matches the other lines on the way."""

import re
from collections import Counter
from typing import Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from diagnosis.logs import chains
from diagnosis.logs.frames import Frame, Link, Traceback, read_frame
from diagnosis.logs.lines import Line
from diagnosis.logs.matches import Match
from diagnosis.logs.matching import CLASS, EXCEPTION_WITHIN, NETWORK_WORDS, match, match_plain_line, unmatched
from diagnosis.logs.processes import Process
from diagnosis.logs.structure import STRUCTURE
from diagnosis.rulebook import RuleSet

LONGEST_PAUSE = 40  # lines of other output after which a traceback is taken to have been cut off
_LOOK_AHEAD = 8  # lines after a part of a traceback that are read even if the prefilter skipped them
_MOST_TANGLED = 1000  # frames

HEADER = "Traceback (most recent call last)"
_EXCEPTION = re.compile(
    rf"(?:{CLASS}(?:Error|Exception|Interrupt)|Exception|SystemExit|StopIteration|socket\.(?:gaierror|timeout))"
    r"(?: ?\([\w ]*\))?(?::|$)"
)
# Any other class, which ends a traceback. A single plain word is more likely another thread's output.
_OTHER_CLASS = re.compile(
    r"(?:(?:[a-z_][\w<>]*\.)+(?:_?[A-Z]\w*|\w*error|timeout)|(?:[A-Z]+[a-z\d]+){2,8}+|Error|Empty)(?::(?= |$)|$)"
)
_SOURCE = re.compile(
    r"(?:raise|assert|except|return|if|elif|with|print|self\.\w+|logg\w+\.\w+|warnings\.warn)[ (.]"
    r"|[│╰#]|\+ [a-z/]|.*\braise \w+\("  # rich's boxes, comments, and the commands that `set -x` echoes
)
_DEVICE = re.compile(
    r"(?i)(?<![\w./'-])(?:cuda|[gtn]pus?|nvml|accelerators?)(?![\w:'-]|\.\w)|backend '(?:cuda|[gt]pu)'"
)
_LACKING = re.compile(
    r"(?i)\b(?:un)?available\b|not (?:be )?(?:found|detected)|\bno (?:\w+ ){0,2}(?:cuda|[gtn]pu)|initiali[sz]"
    r"|requires? (?:an? )?(?:cuda|gpu)|(?:n't|not|only) support"
)
_DECORATION = re.compile(r"^(?: *\|(?= ))+")  # of an exception group
_ANNOUNCEMENT = re.compile(
    r"(?P<from>The above exception was the direct cause)|(?P<during>During handling of the above exception)"
    r"|(?P<ignored>Exception ignored|Error in atexit)"
    r"|(?P<aside>Exception in (?:thread|callback)|exception was never retrieved|--- Logging error ---)"
)
_DOUBLED = re.compile(r"^([A-Z][A-Za-z]{1,40}?Error)\1(?:\1|: )*(?<=: )")
_OF_RANK = re.compile(r"\(RANK (\d+)\)")  # a distributed checkpoint puts this above each rank's error
_WRAPPED_CLASS = re.compile(r"(?:RayTaskError\(|: Caught )(\w{1,80})")
_LAUNCHER_FILES = ("elastic/agent/", "elastic/rendezvous/", "distributed/launcher/api.py")

# What the line before a traceback says about it. `wrapped`: it is the original of the exception before it. `quoted`: it
# is another rank's. `aside`: it is from a side thread or a callback.
Announcement = Literal["", "from", "during", "ignored", "aside", "wrapped", "quoted"]
_WriterKey = tuple[str, ...]


class _OpenTraceback(Struct):
    """A traceback whose exception has not come yet."""

    began: float | None
    first: int  # the numbers of its first and latest lines
    last: int
    announced: Announcement
    indent: int = 0  # of its frames
    frames: list[Frame] = []
    after_frame: bool = False
    has_header: bool = False
    last_frame: Line | None = None
    interrupted: list[Frame] | None = None  # the frames of another that was still open when this one began

    def closed(self, exception: str, line: int) -> Traceback:
        link: Link = self.announced if self.announced in ("from", "during") else ""
        if not self.has_header and line > self.last + 1:  # the frames are of a stack that was printed before
            return Traceback(exception, line, line, (), link)
        if self.interrupted is None:
            return Traceback(exception, self.first, line, tuple(self.frames), link)
        # Processes that fail in the same way print the same frames, so it does not matter whose they are.
        printed = Counter(replace(frame, source="") for frame in self.interrupted + self.frames)
        alike = min(printed.values(), default=0) > 1
        return Traceback(exception, self.first, line, tuple(printed if alike else self.frames), link, tangled=not alike)


class TracebackReader:
    def __init__(self) -> None:
        self.matches: list[Match] = []
        self.taken: set[int] = set()  # the lines that belong to a traceback or hold a match
        self.follow_until = 0  # every line up to this one must be read
        self._open: dict[_WriterKey, _OpenTraceback] = {}
        self._announced: dict[_WriterKey, tuple[Announcement, int]] = {}  # with its line number
        self._last_raised: dict[_WriterKey, int] = {}  # an index of `matches`

    def read(self, line: Line) -> None:
        text = _ungarbled(_DECORATION.sub("", line.text))
        words = text.lstrip()
        if not words or self._read_announcement(line, words):
            return
        traceback = self._open.get(line.writer_key)
        if traceback and line.number - traceback.last > LONGEST_PAUSE:
            traceback = None
        indent = len(text) - len(words)
        if HEADER in words:
            self._read_header(line, words, traceback)
        elif frame := read_frame(text):
            traceback = traceback or self._begin(line)
            traceback.indent, traceback.after_frame, traceback.last_frame = indent, True, line
            traceback.frames.append(frame)
            self._extend(traceback, line)
        elif traceback and _is_source(traceback, indent, words):
            if traceback.after_frame:
                traceback.frames[-1] = replace(traceback.frames[-1], source=words)
            traceback.after_frame = False
            self._extend(traceback, line)
        elif not _SOURCE.match(words):
            self._read_other(line, words, traceback)

    def cut_off(self) -> Match | None:
        """The earliest traceback that the log leaves without its exception."""
        for traceback in sorted(self._open.values(), key=lambda traceback: traceback.first):
            if traceback.has_header and traceback.last_frame and traceback.announced not in ("ignored", "aside"):
                frame, line = traceback.frames[-1], traceback.last_frame
                text = f"A traceback is cut off before its exception, at {frame.file.rpartition('/')[2]}:{frame.line}"
                chain = (traceback.closed(text, line.number),)
                return replace(unmatched(line, text), began=traceback.began, chain=chain)
        return None

    def _read_announcement(self, line: Line, words: str) -> bool:
        found = _ANNOUNCEMENT.search(words) if "xception" in words or "rror " in words else None
        if found:
            self._announced[line.writer_key] = cast(Announcement, found.lastgroup), line.number
            self.taken.add(line.number)
        return bool(found)

    def _read_header(self, line: Line, words: str, traceback: _OpenTraceback | None) -> None:
        before = words.partition(HEADER)[0]
        if _EXCEPTION.match(words) and not before.rstrip().endswith(":"):
            self._read_other(line, before, traceback)
        interrupts = traceback is not None and self._open.get(line.writer_key) is traceback
        new = self._begin(line)
        if before.endswith("Original "):
            new.announced = "wrapped"
        if (of_rank := _OF_RANK.search(words)) and of_rank[1] != line.rank:
            new.announced = "quoted"
        new.has_header = True
        if traceback and interrupts:
            new.interrupted = ((traceback.interrupted or []) + traceback.frames)[-_MOST_TANGLED:]

    def _new(self, line: Line) -> _OpenTraceback:
        announced, number = self._announced.pop(line.writer_key, ("", 0))
        return _OpenTraceback(
            line.at, line.number, line.number, announced if line.number - number <= LONGEST_PAUSE else ""
        )

    def _begin(self, line: Line) -> _OpenTraceback:
        traceback = self._open[line.writer_key] = self._new(line)
        self._extend(traceback, line)
        return traceback

    def _extend(self, traceback: _OpenTraceback, line: Line) -> None:
        traceback.last = line.number
        self.taken.add(line.number)
        self.follow_until = line.number + _LOOK_AHEAD

    def _read_other(self, line: Line, words: str, traceback: _OpenTraceback | None) -> None:
        if _EXCEPTION.match(words) and (traceback or line.level in ("", "error", "fatal")):
            self._read_exception(line, words, traceback or self._new(line))
        elif traceback and traceback.frames and (found := _OTHER_CLASS.match(words) or EXCEPTION_WITHIN.search(words)):
            self._read_exception(line, words[found.start() :], traceback)
        elif mentioned := match_plain_line(line, words):
            self.matches.append(mentioned)
            self.taken.add(line.number)

    def _read_exception(self, line: Line, words: str, traceback: _OpenTraceback) -> None:
        self._open.pop(line.writer_key, None)
        self.taken.add(line.number)
        frames = "\n".join(f"{frame.file}, in {frame.function}" for frame in traceback.frames)
        found = match(line, words, frames) or unmatched(line, words)
        found = replace(found, began=traceback.began, chain=(traceback.closed(words, line.number),))
        found = EXCEPTIONS.revise(STRUCTURE.first(found) or found, traceback.announced)
        previous = self._last_raised.pop(line.writer_key, None)
        if found.role in ("declare", "exit"):
            self.matches.append(found)
        elif previous is not None and (link := found.chain[0].link):
            self.matches[previous] = chains.joined(self.matches[previous], found, link)
            self._last_raised[line.writer_key] = previous
        else:
            if previous is not None and traceback.announced == "wrapped":
                found = replace(found, chain=(*found.chain, replace(self.matches[previous].chain[-1], link="wraps")))
            self._last_raised[line.writer_key] = len(self.matches)
            self.matches.append(found)


def _ungarbled(text: str) -> str:
    """Repairs an exception line that other ranks wrote into. Python prints it in pieces, and carets one by one."""
    if "Error" not in text:
        return text
    if "^" in text and not _EXCEPTION.match(text) and _EXCEPTION.match(plain := re.sub(r"[\^~]", "", text).lstrip()):
        text = plain
    return _DOUBLED.sub(r"\1: ", text)


def _is_source(traceback: _OpenTraceback, indent: int, words: str) -> bool:
    """Source lines are indented below their frame. Where indentation was lost, they at least come right after it."""
    like_an_exception = bool(_EXCEPTION.match(words))
    if like_an_exception and not words.endswith(":") and ":" in words:
        return False
    if (traceback.frames and indent > traceback.indent) or words.startswith("│"):
        return True
    return traceback.after_frame and not traceback.indent and not (like_an_exception or ": " in words)


EXCEPTIONS = RuleSet[[Match, Announcement], Match]("How seriously is an exception to be taken?")


@EXCEPTIONS.rule("exception-in-network-words")
def in_network_words(found: Match, announced: Announcement) -> Match | None:
    """An unknown exception that mentions connections or timeouts is ambiguous, since it may come from a victim."""
    if found.is_known or not NETWORK_WORDS.search(found.text):
        return None
    return replace(found, weight="doubtful", doubt="A process that has lost a peer may use the same words.")


@EXCEPTIONS.rule("exception-in-device-words")
def in_device_words(found: Match, announced: Announcement) -> Match | None:
    """An unknown exception that says that no accelerator is usable counts as a configuration error. It is ambiguous,
    since the node may have lost the device.
    """
    if found.is_known or not (_DEVICE.search(found.text) and _LACKING.search(found.text)):
        return None
    doubt = "A node that has lost its driver or a device gives such an error too."
    return replace(found, category="config_error", weight="doubtful", doubt=doubt)


@EXCEPTIONS.rule("exception-in-harmless-words")
def in_harmless_words(found: Match, announced: Announcement) -> Match | None:
    """If an exception's message matches a harmless signature, it still counts as an error, but one that the process may
    have survived.
    """
    if found.role != "harmless" or found.is_from_site:
        return None
    return replace(found, role="cause", category="user_error", signature=None, non_fatal=True)


@EXCEPTIONS.rule("wrapper-names-its-class")
def wrapper_names_its_class(found: Match, announced: Announcement) -> Match | None:
    """A wrapper whose original is missing takes the category of the class that it names."""
    named = _WRAPPED_CLASS.search(found.text) if found.weight == "vague" else None
    original = match(found.line, f"{named[1]}: ") if named else None
    if original is None or original.role != "cause":
        return None
    return replace(found, category=original.category, doubt="Only the class of the original error is in the log.")


@EXCEPTIONS.rule("exception-ignored")
def ignored(found: Match, announced: Announcement) -> Match | None:
    """A clean exit is no error, nor is an exception that Python says it ignored."""
    return replace(found, role="harmless") if found.text == "SystemExit: 0" or announced == "ignored" else None


@EXCEPTIONS.rule("exception-on-the-side")
def on_the_side(found: Match, announced: Announcement) -> Match | None:
    """A process may well outlive an exception in a side thread, or one that it logs as a warning."""
    return replace(found, non_fatal=True) if announced == "aside" or found.line.level == "warning" else None


@EXCEPTIONS.rule("exception-of-another-rank")
def of_another_rank(found: Match, announced: Announcement) -> Match | None:
    """If one rank quotes another rank's exception, it is not given to the rank that printed it. The other rank's own
    copy is preferred.
    """
    if announced != "quoted":
        return None
    return replace(found, process=Process(), is_quoted=True, weight="doubtful", doubt="That is another rank's error.")


@EXCEPTIONS.rule("exception-ends-wait")
def ends_wait(found: Match, announced: Announcement) -> Match | None:
    """A wait for a peer that ends in an exception makes the process a victim."""
    return replace(found, role="victim") if found.role == "waiting" else None


@EXCEPTIONS.rule("exception-in-launcher")
def in_launcher(found: Match, announced: Announcement) -> Match | None:
    """If the launcher itself raises an error about a lost peer, the pod is only a bystander. The launcher of a hung pod
    raises that too.
    """
    if found.role != "victim":
        return None
    by_launcher = any(file in frame.file for frame in found.chain[0].frames for file in _LAUNCHER_FILES)
    return replace(found, role="bystander") if by_launcher else None
