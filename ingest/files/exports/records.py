"""Exports that have a record for each line, in JSON or CSV: Cloud Logging, CloudWatch, Grafana, logcli and stern."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from diagnosis.logs.lines import split_stamp
from ingest.files import limits, parsing
from ingest.files.exports import fields
from ingest.files.exports.entries import Entry, Export, nanoseconds
from ingest.files.limits import Unreadable
from ingest.files.text import PROMPT

Record = dict[str, Any]

_TEXT = ("textpayload", "line", "log", "message")
_TIME = ("tsns", "timestamp", "date", "time")  # the most exact first
# A job may log JSON of its own, so a record is an export's only if it has all the keys of one of these.
_SHAPES = (
    {"logName", "timestamp"}, {"insertId", "timestamp"}, {"textPayload"}, {"jsonPayload"},  # Cloud Logging
    {"@message"}, {"message", "logStreamName"}, {"message", "ingestionTime"},  # CloudWatch
    {"message", "podName", "containerName"},  # stern
)  # fmt: skip
_LOKI_KEYS = {"line", "timestamp", "date", "labels", "fields"}
_STERN_KEYS = {"pod", "container", "namespace", "message"}  # with --output extjson
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
# Comments above the records, or the command that printed them.
_PREAMBLE = re.compile(rf"\A(?:\s*+(?:#|//|{PROMPT} ?(?:gcloud|aws|logcli|stern) ).*\n)*+")
_EXPORT_KEY = re.compile(r'"(?:logName|insertId|textPayload|jsonPayload|@?message|line|resultType)"\s*:')
_KUBERNETES = re.compile(r'"(?:apiVersion|kind)"\s*:')
_DATE_AND_SECONDS = re.compile(r"(?=.*\d{4}\b.*:.*:)[\w./, -]{8,20} \d\d?:\d\d:\d\d(?:\.\d+)?(?: [AP]M)?")
_MOST_TITLES = 5  # rows above a table's header


def read(file: str, text: str, warn: Callable[[str], None]) -> Export | None:
    errors = limits.ParseErrors(file)
    plain = _PREAMBLE.sub(lambda found: "\n" * found[0].count("\n"), text, count=1)  # keeps the line numbers
    records = _from_json(file, plain, errors.add) if _JSON.match(plain) else _from_csv(file, text)
    if records is None:
        return None
    own = [record for record in records if _is_container_log(record)]
    if not own:
        raise Unreadable(file, "it is an export of logs, and holds no line of a container")
    for cause in errors:
        warn(f"{file}: {cause}")
    entries = [_entry(file, record) for record in own]
    others = len(records) - len(own)
    newest_first = not any(key in own[0] for key in ("podName", "logStreamName", "ingestionTime"))
    return Export(entries, newest_first, f"skipped the entries that are no container's ({others:,})" if others else "")


def _from_json(file: str, text: str, on_error: parsing.OnError) -> list[Record] | None:
    head = text[:20_000]
    export_key, kubernetes = _EXPORT_KEY.search(head), _KUBERNETES.search(head)
    if not export_key or (kubernetes and kubernetes.start() < export_key.start()):
        return None
    if not _is_exported(next(_records(next(parsing.values(file, head, lambda _: None), None)), {})):
        # The head may end inside a record that holds all the others.
        is_one_record = re.search(r'"(?:events|entries|result)"\s*:\s*\[', head)
        if not is_one_record or not _is_exported(next(_records(next(parsing.values(file, text, on_error), None)), {})):
            return None
    return [record for value in parsing.values(file, text, on_error) for record in _records(value)]


def _records(value: Any) -> Iterator[Record]:
    """Unwraps the lists in which the tools and their APIs return records."""
    if isinstance(value, dict):
        data = value.get("data")
        if isinstance(data, dict) and data.get("resultType") == "streams":
            yield from _loki_streams(data.get("result"))
            return
        lists = (value[key] for key in ("items", "entries", "events") if isinstance(value.get(key), list))
        value = next(lists, [value])
    if isinstance(value, list):
        yield from (record for record in value if isinstance(record, dict))


def _loki_streams(streams: Any) -> Iterator[Record]:
    for stream in _records(streams if isinstance(streams, list) else []):
        pairs = stream.get("values")
        for pair in pairs if isinstance(pairs, list) else []:
            if isinstance(pair, list) and len(pair) > 1:
                yield {"timestamp": pair[0], "line": pair[1], "labels": stream.get("stream")}


def _is_exported(record: Record) -> bool:
    keys = set(record)
    from_loki = {"line", "timestamp"} <= keys <= _LOKI_KEYS and isinstance(record["line"], str)
    from_stern = keys | {"namespace"} == _STERN_KEYS
    return from_loki or from_stern or any(shape <= keys for shape in _SHAPES)


def _from_csv(file: str, text: str) -> list[Record] | None:
    """Allows for another separator or a title row, since a spreadsheet may have saved the file again."""
    for number, line in enumerate(text[:20_000].split("\n")[:_MOST_TITLES]):
        for separator in ",;\t":
            names = [name.strip('" ') for name in line.split(separator)]
            columns = set(map(fields.simple, names))
            if columns.intersection(_TEXT) and columns.intersection(_TIME) and not re.search(r"[:{]", line):
                csv.field_size_limit(limits.MAX_FILE_BYTES)
                rows = csv.reader(io.StringIO(text.split("\n", number + 1)[-1], newline=""), delimiter=separator)
                try:
                    return [
                        dict(zip(names, row, strict=False)) for row in rows if "".join(row).strip() and row != names
                    ]
                except csv.Error as error:
                    raise Unreadable(file, f"line {number + 1 + rows.line_num} is not valid CSV ({error})") from None
    return None


def _is_container_log(record: Record) -> bool:
    """Cloud Logging also exports the audit log, events and the nodes' own logs."""
    resource = record.get("resource")
    kind = resource.get("type") if isinstance(resource, dict) else record.get("resource.type")
    return kind not in ("k8s_pod", "k8s_node", "k8s_cluster", "gke_cluster") and "protoPayload" not in record


def _entry(file: str, record: Record) -> Entry:
    values = {fields.simple(str(key)): value for key, value in record.items() if value not in ("", None)}
    content = next((values[name] for name in (*_TEXT, "jsonpayload") if name in values), "")
    text = _text(content)
    stamp = next((str(values[name]) for name in _TIME if name in values), None)
    at = (nanoseconds(stamp) or _spreadsheet_time(file, stamp)) if stamp else None
    if at is None and split_stamp(text)[0]:  # stern puts the time into the message
        first, _, text = text.partition(" ")
        at = nanoseconds(first)
    labels = dict(fields.flat({key: value for key, value in record.items() if value is not content}))
    if isinstance(labels.get("labels"), str):  # Grafana's CSV has them all in one cell
        labels |= dict(re.findall(r'"?(\w+)"?[=:] ?"([^"]{0,1000})"', labels["labels"]))
    return fields.entry(text, at, labels)


def _spreadsheet_time(file: str, stamp: str) -> int:
    """Reads a date in a spreadsheet's local format. An ambiguous one is refused."""
    from dateutil.parser import parse  # few files need it

    readings: set[int | None] = set()
    if _DATE_AND_SECONDS.fullmatch(stamp):
        with suppress(ValueError, OverflowError):
            orders = [False] if stamp[:4].isdigit() else [False, True]
            readings = {nanoseconds(parse(stamp, dayfirst=order).isoformat()) for order in orders}
    if len(readings) == 1 and (at := readings.pop()):
        return at
    cause = "may have its day or its month first" if readings else "is no date with a time to the second"
    raise Unreadable(file, f"{stamp[:40]!r} {cause}. If a spreadsheet saved it, use the file as it was downloaded")


def _text(content: Any) -> str:
    """A record that the job logged stays JSON, unless it is only a message."""
    if isinstance(content, dict) and set(content) == {"message"}:
        content = content["message"]
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
