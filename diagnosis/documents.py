"""Reads and writes error documents: Flyte's error.pb and torchelastic's error.json."""

import json
import re
from typing import Any, Literal

from msgspec.structs import replace

from diagnosis.facts import DocumentFact
from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import FailedAttempt, LoggedError, Summary
from diagnosis.masking import mask
from diagnosis.shortening import LONGEST_MESSAGE

MAX_DOCUMENT_BYTES = 10 * 1024 * 1024  # the most that Flyte's own chart reads

_ORIGINS = {1: "USER", 2: "SYSTEM"}
_HOST = re.compile(r"^ *host +: ([\w-]+)", re.MULTILINE)
_PROBLEM = "firstfault_problem"  # the key under which an export keeps why the original could not be read
_LATEST = 2**37  # seconds since the epoch; anything later is not a real date


def read_document(name: str, data: bytes, *, pod: str = "") -> DocumentFact:
    """Never raises: a document that cannot be read has its `problem` set."""
    blank = DocumentFact(name=name, format=_format(name, data), pod=pod)
    if len(data) > MAX_DOCUMENT_BYTES:
        return replace(blank, problem=f"It is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB.")
    if not data.strip():
        return replace(blank, problem="It is empty.")
    try:
        if data.startswith(b'{"%s"' % _PROBLEM.encode()):
            return _read_problem(blank, _json(data))
        fact = _read_flyte(blank, data) if blank.format == "flyte" else _read_torchelastic(blank, _json(data))
    except ValueError as error:
        return replace(blank, problem=str(error))
    host = _HOST.search(fact.message)
    return replace(fact, pod=fact.pod or (host[1] if host else ""), summary=_summary(fact))


def write_document(fact: DocumentFact) -> bytes:
    """Serialises a document so that `read_document`, given the same name, returns the same fact."""
    if fact.problem:
        return json.dumps({_PROBLEM: fact.problem, "format": fact.format, "worker": fact.pod}).encode()
    if fact.format == "torchelastic":
        fields = {"message": fact.message, "timestamp": fact.at, "errorCode": fact.code, "worker": fact.pod}
        return json.dumps(fields, indent=1).encode()
    from diagnosis.flyte_schema import ErrorDocument

    document = ErrorDocument()
    error = document.error
    error.code, error.message, error.worker = fact.code.encode(), fact.message.encode(), fact.pod.encode()
    error.kind = int(bool(fact.recoverable))
    error.origin = next((number for number, origin in _ORIGINS.items() if origin == fact.origin), 0)
    if fact.at is not None:
        error.timestamp.seconds, error.timestamp.nanos = int(fact.at), round(fact.at % 1 * 1e9)
    return bytes(document.SerializeToString())


def _format(name: str, data: bytes) -> Literal["flyte", "torchelastic"]:
    if name.lower().endswith((".pb", ".json")):
        return "flyte" if name.lower().endswith(".pb") else "torchelastic"
    # A protobuf document starts with a line feed and a length byte, which may happen to be a brace.
    return "torchelastic" if re.match(rb'[\xef\xbb\xbf\xfe\xff\0\s]*\{[\0\s]*["}]', data[:200]) else "flyte"


def _read_flyte(blank: DocumentFact, data: bytes) -> DocumentFact:
    # Imported here because protobuf is slow to load, and most jobs have no such document.
    from diagnosis.flyte_schema import DecodeError, ErrorDocument

    try:
        error = ErrorDocument.FromString(data).error
    except DecodeError:
        raise ValueError("It is cut off, or is not a Flyte error document.") from None
    if not error.code and not error.message:
        raise ValueError("It holds no error.")
    return replace(
        blank,
        pod=_text(error.worker) or blank.pod,
        at=_time(error.timestamp.seconds + error.timestamp.nanos / 1e9),
        code=_text(error.code),
        message=_text(error.message),
        recoverable=error.kind == 1,
        origin=_ORIGINS.get(error.origin, ""),
    )


def _json(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        raise ValueError("It is cut off, or is not JSON.") from None
    if not isinstance(document, dict):
        raise ValueError("It is not a JSON object.")
    return document


def _read_torchelastic(blank: DocumentFact, document: dict[str, Any]) -> DocumentFact:
    fields = dict(document)
    for nested in ("message", "extraInfo"):
        if isinstance(fields.get(nested), dict):
            fields |= fields.pop(nested)
    exception, stack = _text(fields.get("message")), _text(fields.get("py_callstack"))
    if not exception and not stack:
        raise ValueError("It holds no error.")
    return replace(
        blank,
        pod=_text(fields.get("worker")) or blank.pod,
        at=_time(fields.get("timestamp")),
        code=_text(fields.get("errorCode")),
        message=stack if exception.strip() in stack else f"{stack.rstrip()}\n{exception}" if stack else exception,
    )


def _read_problem(blank: DocumentFact, document: dict[str, Any]) -> DocumentFact:
    return replace(
        blank,
        format="flyte" if document.get("format") == "flyte" else "torchelastic",
        pod=_text(document.get("worker")) or blank.pod,
        problem=_text(document.get(_PROBLEM)) or "It could not be read.",
    )


def _text(value: object) -> str:
    if isinstance(value, str | int):
        value = str(value).encode(errors="replace")
    return mask(value.decode(errors="replace").replace("\0", "")) if isinstance(value, bytes) else ""


def _time(value: object) -> float | None:
    try:
        at = float(value) if isinstance(value, str | int | float) else 0.0
    except (ValueError, OverflowError):
        return None
    return round(at, 6) if 1 <= at < _LATEST else None


def _summary(fact: DocumentFact) -> Summary:
    """Summarises the message like a log. A document always means a failure, even if no line looks like an error."""
    summary = summarize(fact.message)
    failed_attempts = tuple(replace(found, declared=True) for found in summary.failed_attempts)
    if not failed_attempts:
        lines = enumerate(fact.message.split("\n"), 1)
        number, text = next(((n, line.strip()) for n, line in lines if line.strip()), (1, fact.code))
        category: Literal["user_error", "unknown"] = "user_error" if fact.origin == "USER" else "unknown"
        failed_attempts = (
            FailedAttempt(
                LoggedError("cause", category, text[:LONGEST_MESSAGE], number, ambiguous=True), declared=True
            ),
        )
    return replace(summary, failed_attempts=failed_attempts)
