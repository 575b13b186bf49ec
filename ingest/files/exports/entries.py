"""The lines of an export, and how they become one log for each container."""

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from diagnosis.times import seconds
from ingest.files.logs import Origin
from ingest.files.text import storable_name

_NANO = 10**9
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
# Seconds, milliseconds, microseconds or nanoseconds since 1970. Any recent time has ten digits of seconds.
_EPOCH = re.compile(r"(\d{10})\.?(\d{0,9})")


class Entry(NamedTuple):
    text: str
    at: int | None = None  # in nanoseconds: a float would lose the order of a traceback's lines
    pod: str = ""
    container: str = ""
    namespace: str = ""
    run: str = ""  # anything that differs between the runs of a container, such as its ID
    partial: bool = False  # the runtime broke a long line, and the next entry goes on with it


class Export(NamedTuple):
    entries: list[Entry]
    newest_first: bool = False  # the tool's usual order, used when all times are equal
    caveat: str = ""


def nanoseconds(stamp: str) -> int | None:
    """Reads ISO 8601, or a count since 1970. A time with no zone is taken for UTC."""
    stamp = stamp.strip()
    if epoch := _EPOCH.fullmatch(stamp):
        return int(epoch[1] + epoch[2].ljust(9, "0"))
    fraction = _FRACTION.search(stamp)
    whole = seconds(_FRACTION.sub("", stamp))
    return None if whole is None else int(whole) * _NANO + int((fraction[1] if fraction else "")[:9].ljust(9, "0"))


def by_container(export: Export, file: Origin) -> list[tuple[Origin, str]]:
    """Joins the entries into one log for each container run. Lines that name no pod get the origin `file`."""
    streams: dict[tuple[str, str, str, str], list[Entry]] = defaultdict(list)
    for entry in _oldest_first(export):
        streams[entry.namespace, entry.pod, entry.container, entry.run].append(entry)
    namesakes = Counter(pod for _, pod in {key[:2] for key in streams})
    runs: Counter[tuple[str, str]] = Counter()
    found = []
    for (namespace, pod, container, _), own in streams.items():
        name = f"{pod}.{namespace}" if pod and namesakes[pod] > 1 else pod
        origin = (
            Origin(storable_name(name), container=storable_name(container), restart=runs[name, container])
            if pod
            else file
        )
        runs[name, container] += 1
        found.append((origin._replace(exported=True), _text(own)))
    return found


def _oldest_first(export: Export) -> list[Entry]:
    """Lines often share a time, and then only the direction of the file tells their order."""
    entries = export.entries
    if any(entry.at is None for entry in entries):
        return entries
    times: dict[tuple[str, str], list[int]] = defaultdict(list)
    for entry in entries:
        times[entry.pod, entry.container].append(entry.at or 0)
    forwards = sum((a < b) - (a > b) for own in times.values() for a, b in pairwise(own))
    newest_first = forwards < 0 if forwards else export.newest_first
    return sorted(reversed(entries) if newest_first else entries, key=lambda entry: entry.at or 0)


def _text(entries: list[Entry]) -> str:
    lines, unfinished = [], []
    for entry in entries:
        unfinished.append(entry)
        if not entry.partial or entry is entries[-1]:
            text = "".join(piece.text for piece in unfinished).replace("\r\n", "\n").removesuffix("\n")
            stamp = _stamp(unfinished[0].at)
            lines += [f"{stamp}{line}\n" for line in text.split("\n")]
            unfinished = []
    return "".join(lines).encode(errors="replace").decode()  # JSON can hold half a character


def _stamp(at: int | None) -> str:
    return "" if at is None else f"{datetime.fromtimestamp(at // _NANO, UTC):%Y-%m-%dT%H:%M:%S}.{at % _NANO:09}Z "
