"""Reads `firstfault.json`, which anyone may have edited."""

from typing import Any

import msgspec
from msgspec.structs import replace

from diagnosis import kinds
from diagnosis.decoding import decode
from diagnosis.logs.summary import Summary
from diagnosis.masking import mask
from diagnosis.times import latest, moment
from ingest.files.limits import PastLimit, Unreadable
from ingest.files.recording import FORMAT, LogText, Notes, Recording


class _Header(msgspec.Struct):
    format: int


def parse(file: str, content: str) -> Notes:
    try:
        if msgspec.json.decode(content, type=_Header).format > FORMAT:
            raise PastLimit(file, "a newer firstfault wrote it. Upgrade this one")
        notes = decode(content, Notes)
        _check_times(msgspec.to_builtins(replace(notes, attachments={})))
        return msgspec.convert(_masked(msgspec.to_builtins(notes)), Notes)
    except (msgspec.MsgspecError, ValueError, OverflowError, OSError, RecursionError) as error:
        raise Unreadable(file, f"it is not as `firstfault export` writes it ({error})") from None


def _check_times(value: Any) -> None:
    """Every float is a time, and must be one that can be shown."""
    if isinstance(value, float):
        moment(value)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            _check_times(each)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(each) for each in value]
    return mask(value) if isinstance(value, str) else value


def apply(notes: Notes, recording: Recording) -> None:
    if notes.site_kind and notes.site_kind not in kinds.current().by_name:
        problem = f"the job is a {notes.site_kind[:80]}, which no site file describes here, so only its parts were read"
        recording.warnings.append(f"{problem}. Set FIRSTFAULT_SITE_FILE")
    recording.gaps += notes.gaps
    recording.folds |= notes.folds
    recording.attachments |= notes.attachments
    recording.saved_at = latest(recording.saved_at, notes.saved_at)
    recording.vanished |= notes.vanished
    runs = {(log.fact.pod_uid or log.fact.pod, log.fact.container, log.fact.restart): log for log in recording.logs}
    for note in notes.logs:
        key = note.pod_uid, note.container, note.restart or 0
        if key in runs:
            runs[key] = runs[key]._replace(fact=replace(runs[key].fact, checked=note.checked))
        elif note.expired or note.missing:
            runs[key] = LogText(replace(note, restart=key[2], summary=note.summary if note.expired else Summary()))
    recording.logs = list(runs.values())
