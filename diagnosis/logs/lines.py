"""One line of a log: when it was written, who wrote it, and what is left without its prefixes."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal

import msgspec

from diagnosis.times import seconds

LONGEST = 4000  # for a longer line, this many characters of each end are read
LONGEST_JSON = 1_000_000
_LONGEST_REMEMBERED = 400

Level = Literal["", "info", "warning", "error", "fatal"]

_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d))(?: |\r?$)")
_COLOUR = re.compile(r"\x1b(?:\[[0-?]{0,60}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])")
_LEVEL_NAMES = "DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL"
_LEVELS: dict[str, Level] = {"D": "info", "I": "info", "W": "warning", "E": "error", "C": "error", "F": "fatal"}
_TIME = r"\d\d:\d\d:\d\d(?:[.,:]\d{1,9})?"
_JSON_TEXT = ("message", "msg", "event", "log", "error", "exc_info", "exception", "traceback", "stack_trace")

# Prefixes come in any order. A group's name, without its digit, is the field of Line that it fills.
_PREFIXES = (
    r"\[rank(?P<rank1>\d{1,7})\]:",
    r"\[rank: (?P<rank2>\d{1,7})\]",  # Lightning
    r"\[(?:[\w.@-]+,)?(?P<task1>\d{1,7})\] ?<std(?:out|err)>:",  # mpirun --tag-output, horovodrun
    r"\[(?P<tag1>[a-z_]+(?P<local_rank1>\d{1,7}))\]:",  # torchrun --tee
    r"\[(?P<host1>[a-zA-Z][\w.-]*):\d{4,}\]",  # Open MPI
    r"\[(?P<host2>[a-zA-Z][\w.-]*) *:\d+ *:\d+(?::\d+)?\]",  # UCX
    r"\((?P<tag2>[\w.<>:() -]{0,80}?pid=(?P<pid1>\d{1,10}))(?:, ip=(?P<host4>[\d.]+))?\)",  # Ray
    r"(?P<machine1>[\w.-]+):\d+:\d+ \[\d+\](?: [\w/.]+:\d+(?= NCCL))?",  # NCCL
    r"^(?!python|pip|cuda|s3:)(?P<host3>(?=[a-z.-]*\d)(?=\d*[a-z.])[a-z\d][a-z\d.-]+):(?= |$)",  # pdsh
    r"^ {0,3}(?P<label1>\d{1,5}):(?= |$)",  # srun --label
    # glog, torch and TensorFlow
    r"\[?(?P<level1>[IWEF])(?:\d{3,8} \d\d:\d\d:[\d.]{2,20})? +(?:\d+ +)?(?P<source1>[^\s\]]+):\d+\]",
    rf"\[[\d-]{{10}} {_TIME} (?P<level5>[IWEC]) \d+ \d+\](?: \(\w+\))?(?: (?P<source4>\w+\.cc):\d+:)?",  # Ray's core
    rf"\[?(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d[-/]\d\d(?:[-/]\d{{2,4}})?)[ T_]{_TIME}(?:Z|[+-]\d\d:?\d\d)?\]?(?::| [-|])?",
    rf"\[{_TIME}\]|[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [ \d]\d {_TIME} \d{{4}}|std(?:out|err):",
    r"\[NeMo (?P<level4>[IWE]) [^\]]+\]",
    r"^\[(?P<label2>\d{1,5})\](?= )",  # MPICH's -l
    rf"(?P<level2>{_LEVEL_NAMES}):(?P<source2>[\w.]+):",  # Python's default
    rf"(?:(?P<source3>[a-z_][\w.]*)(?::| -) )? *\[?(?P<level3>{_LEVEL_NAMES})\b *(?:\|[\w.:]+)?\]?(?::| [-|])?",
    r"\[[\w./-]+\.py:\d+(?::\w+)?\]|\[pod[/ ][^\]\s]+\]|\[MFLOG\|[^\]]+\]|\[[\w/-]+ \(pid \d+\)\]",
    r"[^|\[]{0,80}\d%\|[^|]*\|[^\[]{0,40}\[[^\]]*\]",  # a progress bar, which never ends its line
    r"\d+it \[\d\d:[^\]]{0,60}\]",  # one that has no total
    r"\[\d{1,2}(?:;\d{1,3}){0,4}m",  # a colour whose escape character was lost in a paste
)
# Where a process begins to write into a line that another had not ended.
_INTERRUPTION = re.compile(r"((?:\[(?:rank|default)\d{1,7}\]:|\[\d{1,7},\d{1,7}\] ?<std(?:out|err)>:)+)")
# Where line breaks became spaces in a traceback: before a frame, its source line, and the exception.
_LOST_BREAK = re.compile(r' (?=  File "|    \S|[\w.]{0,120}(?:Error|Exception): )')


class Line(msgspec.Struct):
    number: int
    at: float | None
    text: str = ""  # with its indentation
    whole: str = ""  # with its prefixes too, cut to LONGEST
    level: Level = ""
    source: str = ""  # the file or logger that wrote it
    rank: str = ""
    local_rank: str = ""
    pid: str = ""
    task: str = ""  # the number with which mpirun tags a process
    label: str = ""  # a bare number, as srun and MPICH put first
    host: str = ""  # a name or an address, from a launcher that gathers the output of several pods
    machine: str = ""  # the host as NCCL names it, in any log
    tag: str = ""  # any other name for the process

    @property
    def writer_key(self) -> tuple[str, ...]:
        """Identifies the process that wrote the line, by its prefixes. Equal for all the lines of one traceback."""
        return self.rank, self.task, self.label, self.host, self.tag


def split_stamp(line: str) -> tuple[float | None, str]:
    """Splits off the timestamp that `kubectl logs --timestamps` puts first."""
    found = _STAMP.match(line)
    return (seconds(found[1]), line[found.end() :]) if found else (None, line)


def strip_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def read_line(number: int, raw: str) -> Iterator[Line]:
    """Parses one raw line.

    It gives several if a progress bar redraws it, ranks interleave, or JSON wraps a traceback.
    """
    at, text = split_stamp(raw)
    for line in _remembered(text) if len(text) <= _LONGEST_REMEMBERED else _parts(text):
        yield msgspec.structs.replace(line, number=number, at=at)


@lru_cache(maxsize=4096)  # the pods of one job print many of the same lines
def _remembered(text: str) -> tuple[Line, ...]:
    return tuple(_parts(text))


def _parts(text: str) -> Iterator[Line]:
    for part in dict.fromkeys(text.replace("\0", "").rstrip("\r").split("\r")):
        line = _without_prefixes(Line(0, None), part)
        if wrapped := _unwrap(line) or _unflattened(line.text):
            for inner in wrapped.split("\n"):
                yield from _cut(_without_prefixes(msgspec.structs.replace(line), strip_colour(inner)))
        elif _INTERRUPTION.search(line.text) and not line.text.startswith('{"'):
            for own in _untangled(part):
                yield from _cut(_without_prefixes(Line(0, None, host=line.host), own))
        else:
            yield from _cut(line)


def _untangled(text: str) -> list[str]:
    """Splits an interleaved line by process. mpirun tags every write, so one process may have several pieces."""
    start, *rest = _INTERRUPTION.split(text)
    written = {"": start}
    for prefix, piece in zip(rest[::2], rest[1::2], strict=True):
        written[prefix] = written.get(prefix, "") + piece
    return [prefix + pieces for prefix, pieces in written.items()]


@cache
def _prefix() -> re.Pattern[str]:
    return re.compile("(?:" + "|".join(_PREFIXES) + ") ?")


def _without_prefixes(line: Line, text: str) -> Line:
    start, match = 0, _prefix().match
    while start < 600 and (found := match(text, start, start + 400)):
        start = found.end()
        for group, value in found.groupdict().items() if found.lastindex else ():
            if group == "rank1" and value and line.rank:
                line.local_rank = line.rank  # torchrun's own prefix, where the role is called "rank"
            if value:
                setattr(line, group[:-1], _LEVELS[value[0]] if group.startswith("level") else value)
    line.text, line.whole = text[start:].rstrip(), text[:LONGEST].strip()
    return line


def _unwrap(line: Line) -> str:
    if not line.text.startswith('{"') or len(line.text) > LONGEST_JSON:
        return ""
    try:
        record = msgspec.json.decode(line.text)
    except (ValueError, RecursionError):
        return ""
    level = record.get("levelname") or record.get("level") or record.get("severity")
    line.level = _LEVELS.get(str(level)[:1].upper(), line.level)
    return "\n".join(record[key] for key in _JSON_TEXT if isinstance(record.get(key), str))


def _unflattened(text: str) -> str:
    """Restores the line breaks of a traceback in which they were escaped, or lost in a paste. Otherwise empty."""
    if not text.startswith("Traceback (most recent call last):") or ' File "' not in text or len(text) > LONGEST_JSON:
        return ""
    if "\\n" in text[:40]:
        return text.replace("\\n", "\n")
    return _LOST_BREAK.sub("\n", text)


def _cut(line: Line) -> Iterator[Line]:
    if len(line.text) <= LONGEST:
        yield line
        return
    # Whole words only: half a secret could not be recognised.
    for end in (line.text[:LONGEST].rpartition(" ")[0], line.text[-LONGEST:].partition(" ")[2]):
        yield msgspec.structs.replace(line, text=end)
