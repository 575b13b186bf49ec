"""Finds kubectl's descriptions and event tables in a file, and which object each is about."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from diagnosis.logs.lines import strip_colour
from diagnosis.logs.reader import summarize
from ingest.files import logs
from ingest.files.described import custom, events, jobs, lines, nodes, pods
from ingest.files.described.events import Age, Row, Subject
from ingest.files.described.lines import Object
from ingest.files.text import COMMAND_LINE, FENCE

_COMMAND = re.compile(rf"^(?={COMMAND_LINE})", re.M)
_DESCRIBES = re.compile(
    r"describe (?:(?:-n|--namespace) \S+ )?([\w.]+)[ /](?:(?:-n|--namespace) \S+ )?([a-z0-9][\w.-]*)"
)
# Lines that kubectl prints, and a job hardly ever does.
_KUBECTL_LINE = re.compile(
    r"\s*(?:(?:Last )?State:\s+(?:Waiting|Running|Terminated)|Pods Statuses:\s+\d.*|Controlled By:\s+\w+/\S+"
    r"|API Version:\s+\S+/v\d\w*|Status:\s+(?:Pending|Running|Failed|Succeeded|Terminating \(lasts .*)"
    r"|Unschedulable:\s+(?:true|false)|Events:\s+<none>)"
)
_OPENING_KEYS = frozenset({
    "Name", "Namespace", "Node", "Start Time", "Labels", "Annotations", "Status", "Controlled By", "Init Containers",
    "Containers", "Container ID", "Image", "State", "Last State", "Conditions", "Volumes", "QoS Class",
    "Node-Selectors", "Tolerations", "Events", "API Version", "Parallelism", "Pods Statuses", "Taints", "Mounts",
    "Environment", "Limits", "Requests", "Ready", "Restart Count", "Reason", "Port", "Command", "Args",
})  # fmt: skip
_POD_IN_A_MESSAGE = re.compile(
    r"Successfully assigned (?P<namespace>[\w-]+)/(?P<name>\S+)|in pod (?P<pod>[a-z0-9.-]+)_(?P<its>[a-z0-9-]+)\("
)
_NODE_IN_A_MESSAGE = re.compile(r"Node (\S+) (?:status is now|event:)")
_MOST_PROSE = 10  # lines of other text that may precede the paste
_SAMPLE = 100_000


@dataclass
class Description:
    subject: Subject
    object: Object | None  # None if only its events were pasted
    rows: list[Row]
    terminating: Age | None = None  # since its grace period ran out, or 0 if it has not
    grace: int = 0


@dataclass
class Output:
    """What one command printed, so that all its ages count from one moment."""

    file: str
    descriptions: list[Description] = field(default_factory=list)


def extract(path: PurePosixPath, text: str) -> tuple[list[Output], str]:
    """Returns kubectl's outputs and the rest of the text. A file that opens with a command is split at each one."""
    is_session = any(map(_COMMAND.match, text[:_SAMPLE].lstrip().split("\n")[:_MOST_PROSE]))
    outputs, rest = [], ""
    for section in _COMMAND.split(text) if is_session else [text]:
        command = section.partition("\n")[0] if _COMMAND.match(section) else ""
        body = section.removeprefix(command)
        start = None if " logs " in command else _start(body, may_have_prose=path.suffix.lower() != ".log")
        if start is None:
            rest += section
            continue
        own = _lines(body)
        end = _end(own)
        outputs.append(Output(str(path), _descriptions(own[start:end], _from_command(command), path)))
        around = "\n".join(own[:start] + own[end:]) + "\n"
        rest += around if summarize(around).failed_attempts else ""  # a log that was pasted beside it
    return outputs, rest if outputs else text


def _lines(text: str) -> list[str]:
    """The lines, without colours and Markdown's code marks."""
    own = strip_colour(text).lstrip("\n").expandtabs().split("\n")
    return [line.rstrip().strip("`") for line in own if not FENCE.fullmatch(line)]


def _is_kubectl_line(line: str) -> bool:
    return any((_KUBECTL_LINE.fullmatch(line), events.is_row(line), nodes.CONDITION.fullmatch(line)))


def _start(text: str, *, may_have_prose: bool) -> int | None:
    """The first line that is kubectl's, if it comes early. A log that quotes a description further down stays a log."""
    head = _lines("\n".join(text[:_SAMPLE].lstrip("\n").split("\n", 500)[:500]))
    for number, line in enumerate(head[: _MOST_PROSE if may_have_prose else 1]):
        key = lines.field(line)[0]
        names_a_container = key.islower() and lines.field("".join(head[number + 1 : number + 2]))[0] == "Container ID"
        if key in _OPENING_KEYS or names_a_container or events.HEADER.fullmatch(line) or _is_kubectl_line(line):
            signs = [each for each in head[number:] if _is_kubectl_line(each)]
            # A job may print its own status, so that line needs another of kubectl's beside it.
            has_more = any(lines.field(each)[0] in ("Namespace", "Reason", "Node") for each in head[number:])
            return number if any("Status:" not in sign or has_more for sign in signs) else None
    return None


def _end(own: list[str]) -> int:
    """The events come last, so whatever follows the blank line below them is not kubectl's."""
    last = max(number for number, line in enumerate(own) if _is_kubectl_line(line))
    if not (events.is_row(own[last]) or lines.field(own[last])[0] == "Events"):
        return len(own)
    return next((number for number in range(last, len(own)) if not own[number]), len(own))


def _from_command(command: str) -> Subject | None:
    found = _DESCRIBES.search(command)
    return Subject(events.kind_called(found[1]), "", found[2]) if found else None


def _descriptions(own: list[str], asked: Subject | None, path: PurePosixPath) -> list[Description]:
    keys = [lines.field(line)[0] for line in own]
    starts = [n for n in range(1, len(own) - 1) if keys[n] == "Name" and _opens_an_object(own[n], keys[n + 1], own[0])]
    found = []
    for start, end in zip([0, *starts], [*starts, len(own)], strict=True):
        rows = events.rows(own[start:end])
        described = [row for row in rows if row.about is None]
        found.append(_description(own[start:end], described, asked, path))
        found += [Description(row.about, None, [row]) for row in rows if row.about]
    return [each for each in found if each.subject.kind and (each.object or each.rows)]


def _opens_an_object(line: str, next_key: str, first: str) -> bool:
    """A reference within a custom resource has a name and a namespace too, but is indented further."""
    is_outermost = len(line) - len(line.lstrip()) <= len(first) - len(first.lstrip())
    return is_outermost and next_key in ("Namespace", "Roles")


def _description(own: list[str], rows: list[Row], asked: Subject | None, path: PurePosixPath) -> Description:
    end = next((n for n, line in enumerate(own) if events.is_row(line) or events.HEADER.fullmatch(line)), len(own))
    fields = own[:end]
    guessed = asked or _subject_of(rows) or Subject("Pod", "", "")
    obj = _object(fields, guessed.kind)
    named = lines.field(own[0])[0] == "Name"
    name = lines.field(own[0])[1] if named else guessed.name or logs.origin_of(path).pod
    if obj is None:
        is_another_kind = named and not asked and not rows
        return Description(Subject("" if is_another_kind else guessed.kind, guessed.namespace, name), None, rows)
    namespace = (obj["metadata"]["namespace"] if obj["kind"] != "Node" else "") or guessed.namespace
    obj["metadata"] |= {"name": name, "namespace": namespace}
    lasts = re.fullmatch(rf"Terminating \(lasts ({events.AGE})\)", lines.value(fields, "Status"))
    grace = lines.number(lines.value(fields, "Termination Grace Period")) or 0
    terminating = events.age(lasts[1]) if lasts else None
    return Description(Subject(obj["kind"], namespace, name), obj, rows, terminating, grace)


def _object(fields: list[str], kind: str) -> Object | None:
    keys = {lines.field(line)[0] for line in lines.until(fields, "Containers", "Init Containers", "Volumes")}
    if {"API Version", "Kind"} <= keys:
        if lines.value(fields, "Kind") in ("Pod", "Node", "Event"):  # they are never described in this way
            return None
        return custom.custom(fields)
    if keys & {"Parallelism", "Pods Statuses"} and "Schedule" not in keys:
        return jobs.job(fields)
    if keys & {"Roles", "Taints", "Unschedulable"} or any(map(nodes.CONDITION.fullmatch, fields)):
        return nodes.node(fields)
    if "Last Transition Time" in keys:  # the status of a custom resource, without what says which kind it is
        return custom.custom(fields) | {"kind": kind} if kind not in ("Pod", "Node", "") else None
    pod = pods.pod(fields)
    return pod if pod["status"]["phase"] and "Pod Template" not in keys else None


def _subject_of(rows: list[Row]) -> Subject | None:
    """Events that were pasted without their object often name it, or come from its controller."""
    for row in rows:
        if pod := _POD_IN_A_MESSAGE.search(row.message):
            return Subject("Pod", pod["namespace"] or pod["its"], pod["name"] or pod["pod"])
        if node := _NODE_IN_A_MESSAGE.match(row.message):
            return Subject("Node", "", node[1])
    kinds = (events.kind_called(re.sub(r"-(?:controller|operator)$", "", row.source)) for row in rows)
    return next((Subject(kind, "", "") for kind in kinds if kind not in ("", "Node")), None)
