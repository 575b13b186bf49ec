"""Works out which containers a log file is from, and converts it to the format of `kubectl logs --timestamps`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from ingest.files.text import COMMAND_LINE, storable_name

NO_CONTAINER = "_"  # the folder of a log whose container is not known

_RUN = re.compile(
    r"[^_/]*_(?P<pod>[^_/]+)_(?P<uid>[^_/]+)/(?P<container>[^/]+)/(?P<restart>\d{1,9})\.(?:log|txt)(?:\.[\d-]+)?"
)
_CONTAINER_LINK = re.compile(r"(?P<pod>[^_]+)_[^_]+_(?P<container>.+)-[0-9a-f]{64}\.log")  # in /var/log/containers
_SUFFIXES = re.compile(r"(?:\.(?:log|txt|out|err|jsonl?))+$", re.IGNORECASE)
_PREVIOUS = re.compile(r"[._-]prev(?:ious)?$")
_PREFIX = re.compile(r"^\[pod/([^/\s\]]{1,253})/([^/\s\]]{1,63})\] ?", re.M)
CRI = re.compile(r"(\d{4}-\d\d-\d\dT\S{8,30}) (stdout|stderr) ([FP])(?: |$)")
_HEADING = re.compile(
    rf"^(?:{COMMAND_LINE}(?P<words>.*)|==> (?P<file>.{{1,500}}) <=="
    r"|==== START logs for container (?P<container>\S+) of pod [^/\s]+/(?P<pod>\S+) ====)$\n?",
    re.M,
)
_KUBECTL_NOTICE = re.compile(r'\ADefaulted container ".*\n|^==== END logs for container .*\n?', re.M)
_FLAGS_WITH_VALUE = ("-n", "--namespace", "-c", "--container", "--context", "--tail", "--since", "-l", "--kubeconfig")


class Origin(NamedTuple):
    """The container run that a log is from, as far as the file shows it."""

    pod: str
    pod_uid: str = ""
    container: str = ""
    restart: int | None = None
    previous: bool = False  # from `kubectl logs --previous`
    guessed: bool = False  # `pod` is only the file's name
    exported: bool = False  # from a log tool, which does not separate a container's runs


def split(path: PurePosixPath, text: str) -> Iterator[tuple[Origin, str]]:
    for origin, section in _sections(origin_of(path), text):
        if not origin.pod_uid and _PREFIX.search(section, 0, 4096):
            yield from _by_prefix(origin, section)
        else:
            yield origin, _without_runtime_format(section)


def split_pieces(path: PurePosixPath, start: str, pieces: Iterable[str]) -> Iterator[tuple[Origin, str]]:
    """Like `split`, for a file that begins with `start` and comes in pieces of whole lines."""
    origin = origin_of(path)
    if list(split(path, start)) == [(origin, start)]:
        yield from ((origin, piece) for piece in pieces)
        return
    has_headings, heading = bool(_HEADING.match(start)), ""
    for piece in pieces:
        yield from split(path, heading + piece)
        if has_headings:
            heading = [heading, *(found[0] for found in _HEADING.finditer(piece))][-1]


def origin_of(path: PurePosixPath) -> Origin:
    path = PurePosixPath(storable_name(str(path)))
    if run := _RUN.fullmatch("/".join(path.parts[-3:])):
        pod, uid, container = (storable_name(unquote(run[part])) for part in ("pod", "uid", "container"))
        return Origin(pod or "pod", uid, "" if run["container"] == NO_CONTAINER else container, int(run["restart"]))
    if link := _CONTAINER_LINK.fullmatch(path.name):
        return Origin(link["pod"], container=link["container"])
    name, previous = _PREVIOUS.subn("", _SUFFIXES.sub("", path.name))
    return Origin(name or "log", previous=bool(previous), guessed=True)


def _sections(origin: Origin, text: str) -> Iterator[tuple[Origin, str]]:
    """Only a file that opens with a heading is split, since a job may print such a line itself."""
    if origin.pod_uid or not _HEADING.match(text):
        yield origin, _without_notices(text)
        return
    headings = list(_HEADING.finditer(text))
    for heading, end in zip(headings, [*(h.start() for h in headings[1:]), len(text)], strict=True):
        section = _without_notices(text[heading.end() : end])
        if heading["pod"]:
            yield Origin(heading["pod"], container=heading["container"]), section
        elif heading["file"]:
            yield origin_of(PurePosixPath(heading["file"])), section
        elif "logs" in (words := heading["words"].split()):
            yield _from_command(words[words.index("logs") + 1 :]) or origin, section
        elif words and not {"get", "describe"} & set(words):  # as after `cat`
            yield origin if len(headings) == 1 else origin_of(PurePosixPath(words[-1])), section


def _without_notices(text: str) -> str:
    """The pattern is slow, so it is tried only where it may match."""
    return _KUBECTL_NOTICE.sub("", text) if text.startswith("Defaulted") or "==== END logs" in text else text


def _from_command(words: list[str]) -> Origin | None:
    """Reads the origin from the arguments of `kubectl logs`."""
    before = dict(zip(words, ["", *words], strict=False))
    names = [word for word in words if not word.startswith("-") and before[word] not in _FLAGS_WITH_VALUE]
    pod = re.fullmatch(r"(?:pods?/)?([a-z0-9][a-z0-9.-]*)", names[0]) if names else None
    container = next((word for word in words if before[word] in ("-c", "--container")), "")
    return Origin(pod[1], container=container, previous="-p" in words or "--previous" in words) if pod else None


def _by_prefix(file: Origin, text: str) -> Iterator[tuple[Origin, str]]:
    lines: dict[Origin, list[str]] = defaultdict(list)
    origin = None
    for line in text.removesuffix("\n").split("\n"):
        if prefix := _PREFIX.match(line):
            origin = Origin(prefix[1], container=prefix[2], previous=file.previous)
        if origin:
            lines[origin].append(line[prefix.end() if prefix else 0 :] + "\n")
    return ((origin, "".join(own)) for origin, own in lines.items())


def _without_runtime_format(text: str) -> str:
    """Removes the container runtime's prefix from each line, and joins the long lines that it split."""
    if not (CRI.match(text) or text.startswith('{"log":')):
        return text
    lines: list[list[str]] = []
    unfinished: dict[str, list[str]] = {}
    for line in text.removesuffix("\n").split("\n"):
        stamp, stream, content, whole = _entry(line)
        pieces = unfinished.pop(stream, None)
        if pieces is None:
            lines.append(pieces := [f"{stamp} "] if stamp else [])
        pieces.append(content)
        if not whole:
            unfinished[stream] = pieces
    return "".join("".join(pieces) + "\n" for pieces in lines)


def _entry(line: str) -> tuple[str, str, str, bool]:
    if found := CRI.match(line):
        return found[1], found[2], line[found.end() :], found[3] == "F"
    try:
        entry = json.loads(line)  # Docker's
        content = entry["log"].encode(errors="replace").decode()
        return str(entry["time"]), str(entry["stream"]), content.removesuffix("\n"), content.endswith("\n")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return "", "", line, True
