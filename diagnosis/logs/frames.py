"""The frames of a Python traceback, and which of them are the job's own code."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from diagnosis.logs.summary import Location
from diagnosis.masking import mask

_FUNCTION = r"(?P<function>[\w<>.]{1,200})"
_FRAMES = (
    re.compile(rf'File "(?P<file>[^"]{{0,500}})", line (?P<line>\d{{1,9}})(?:, in {_FUNCTION}|,|$)'),
    re.compile(rf"^ *│ (?P<file>\S{{1,500}}):(?P<line>\d{{1,9}}) in {_FUNCTION}?"),  # rich
)
_CRASH_FRAME = re.compile(rf'File "(?P<file>[^"]{{1,500}})", line (?P<line>\d{{1,9}}) in {_FUNCTION}')
_PACKAGE = re.compile(r"(?:site|dist)-packages/|/lib(?:64)?/python\d[\d.]*/")
# Cython's sources, generated code, and the scripts that pip writes for a package's commands.
_NOT_WRITTEN_BY_HAND = re.compile(r"\.(?:pyx|pxi|cc|cpp)$|^<|/torchinductor_|/__autograph_generated|/bin/[\w-]+$")
# Python's names for a mistake in a program. A broken machine or a lost peer raises none of them.
_MISTAKE = re.compile(
    r"(?:Assertion|Attribute|FileExists|FileNotFound|Import|Indentation|Index|IsADirectory|Key|ModuleNotFound|Name"
    r"|NotADirectory|NotImplemented|Overflow|Recursion|Syntax|Type|UnboundLocal|Unicode\w+|Value|ZeroDivision"
    r"|json\.decoder\.JSONDecode|Permission)Error\b|StopIteration\b"
    # And what libraries call a mistake in how they were used.
    r"|[\w.]*(?:Validation|Misconfiguration|Config\w*|Usage|InvalidArgument|Pickling)(?:Error|Exception)\b"
    # torch raises RuntimeError for everything. These words mean tensors or models that do not fit together.
    r"|RuntimeError: (?!.*(?:CUDA|cuDNN|INTERNAL)).*\b(?:shapes?|dimensions?|dtypes?|state_dict|requires?.grad)\b"
)
_ON_PURPOSE = re.compile(r"(?:if .*: )?(?:raise|assert) \w")

# How an exception follows the one before it.
# from: it was raised from it. during: it was raised while handling it. wraps: it passes it on from another process.
Link = Literal["", "from", "during", "wraps"]


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str
    source: str = ""

    @property
    def is_own(self) -> bool:
        """Whether it is the job's code, and not a library's."""
        return not (_PACKAGE.search(self.file) or _NOT_WRITTEN_BY_HAND.search(self.file))


class Traceback(Struct, frozen=True):
    """One exception. Its frames run from the outermost to the innermost."""

    exception: str
    first_line: int  # in the log
    line: int  # of the exception
    frames: tuple[Frame, ...] = ()
    link: Link = ""
    tangled: bool = False  # several processes printed at once with no prefixes, so the frames may be another process's


def read_frame(text: str) -> Frame | None:
    if ", line " not in text and "│" not in text:
        return None
    found = _FRAMES[0].search(text) or _FRAMES[1].search(text)
    return _frame(found) if found else None


def crash_frames(lines: Iterable[str]) -> tuple[Frame, ...]:
    """Reads faulthandler's dump, which lists the crashed thread's frames from the innermost on."""
    frames: list[Frame] = []
    in_crashed_thread = False
    for text in lines:
        found = _CRASH_FRAME.search(text)
        if in_crashed_thread and found:
            frames.append(_frame(found))
        elif frames:
            break
        in_crashed_thread |= text.startswith(("Current thread 0x", "Stack (most recent call first)"))
    return tuple(reversed(frames))


def _frame(found: re.Match[str]) -> Frame:
    return Frame(found["file"], int(found["line"]), found["function"] or "")


def location(chain: Sequence[Traceback], line: int) -> Location | None:
    """Where the exception on that line was raised. If it has no frame of the job's code, chained ones are searched."""
    nearest_first = sorted(chain, key=lambda traceback: abs(traceback.line - line))
    frames = [frame for each in nearest_first if not each.tangled for frame in reversed(each.frames)]
    own = next((frame for frame in frames if frame.is_own), None)
    frame = own or next(iter(frames), None)
    return Location(mask(frame.file), frame.line, frame.function) if frame else None


def is_own_error(traceback: Traceback) -> bool:
    """Whether the exception's type, or the place where it was raised, shows a mistake in the job's code."""
    if _MISTAKE.match(traceback.exception):
        return True
    innermost = traceback.frames[-1] if traceback.frames else None
    return innermost is not None and innermost.is_own and bool(_ON_PURPOSE.match(innermost.source))
