"""Loki's lines as text: Grafana's download, and logcli's usual output. Their JSON and CSV are in `records`."""

import re
from itertools import pairwise

from diagnosis.logs.lines import strip_colour
from ingest.files.exports import fields
from ingest.files.exports.entries import Export, nanoseconds
from ingest.files.text import PROMPT

_ISO = r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)"
_LOCAL = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{3})?"
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
# Older Grafanas write the browser's time, and newer ones milliseconds since 1970 and then UTC.
_GRAFANA = re.compile(rf"(?P<at>\d{{13}}|{_LOCAL}|{_ISO})\t(?:{_ISO}(?:\t|$))?(?P<labels>)(?P<text>.*)")
# logcli pads the labels with spaces, and leaves out those that all lines share.
_LOGCLI = re.compile(rf"(?P<at>{_ISO}) (?P<labels>\{{(?:\w+={_QUOTED}(?:, )?)*+\}})(?: +|$)(?P<text>.*)")
_UNLABELLED = re.compile(rf"(?P<at>{_ISO})(?: |$)(?P<labels>)(?P<text>.*)")  # with --no-labels
_LABEL = re.compile(r'"?(\w+)"?[=:] ?"([^"]*)"')
_HEADING = re.compile(
    rf"(?:[\d/]{{10}} [\d:]{{8}} )?(?:https?://\S+|(?P<name>[A-Z][A-Za-z ]{{2,40}}): .*)|{PROMPT} ?logcli .*|\s*"
)
_COMMON = "Common labels"
_SAMPLE = 100_000


def read(text: str) -> Export | None:
    head = strip_colour(text[:_SAMPLE]).split("\n")
    start = next((number for number, line in enumerate(head) if not _HEADING.fullmatch(line)), len(head))
    common = next((line for line in head[:start] if _COMMON in line), "")
    layout = _layout(head[start:], has_heading=bool(common) or any("Line limit" in line for line in head[:start]))
    if layout is None:
        return None
    rows: list[tuple[re.Match[str], list[str]]] = []
    for line in text.removesuffix("\n").split("\n")[start:]:
        if found := layout.fullmatch(strip_colour(line)):
            rows.append((found, [found["text"]]))
        elif rows and not (layout is _LOGCLI and _is_logcli_notice(line)):
            rows[-1][1].append(line)  # an entry of several lines
    entries = []
    for found, lines in rows:
        labels = dict(_LABEL.findall(common + found["labels"]))
        entries.append(fields.entry("\n".join(lines), nanoseconds(found["at"]), labels))
    is_local = re.fullmatch(_LOCAL, rows[0][0]["at"])
    caveat = "its times have no zone, and were read as UTC. Grafana's JSON download has exact ones" if is_local else ""
    return Export(entries, newest_first=True, caveat=caveat)


def _layout(lines: list[str], *, has_heading: bool) -> re.Pattern[str] | None:
    if lines and _LOGCLI.fullmatch(lines[0]):
        labelled = [bool(_LOGCLI.fullmatch(line)) for line in lines if re.match(_ISO, line)]
        return _LOGCLI if all(labelled[:-1]) and (len(labelled) > 1 or has_heading) else None
    layout = next((each for each in (_GRAFANA, _UNLABELLED) if lines and each.fullmatch(lines[0])), None)
    if layout is None:
        return None
    # A job's own lines may also begin with the time, but it never runs backwards or counts from 1970.
    stamps = [found["at"] for line in lines if (found := layout.fullmatch(line))]
    return layout if has_heading or stamps[0].isdigit() or _runs_backwards(stamps) else None


def _runs_backwards(stamps: list[str]) -> bool:
    """A container's two streams may be out of order by an instant, so the seconds must differ."""
    times = (nanoseconds(stamp) or 0 for stamp in stamps)
    return stamps[0][:19] != stamps[-1][:19] and all(a >= b for a, b in pairwise(times))


def _is_logcli_notice(line: str) -> bool:
    """logcli repeats its query and the common labels before each batch."""
    return _COMMON in line or "/loki/api/" in line
