"""Reads files into recordings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from diagnosis.documents import read_document
from diagnosis.masking import mask
from diagnosis.times import moment
from ingest.files import logs, matching, objects, parsing, text
from ingest.files.limits import PastLimit, Unreadable
from ingest.files.recording import NOTES, LogText, Notes, Recording
from ingest.files.sources import File, Sources

_DATA = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
_TABLE = re.compile(rf"(?:{text.COMMAND_LINE}.*\n)?(?:Name: +\S+\nNamespace: |(?:NAMESPACE|NAME|LAST SEEN)  +[A-Z])")
_LANDMARKS = ("watch.jsonl", "logs", "errors")


def read(paths: Sequence[str | Path]) -> Recording:
    """Everything as one recording. `-` is standard input. Raises Unreadable."""
    warnings: list[str] = []
    return _checked([_recording(Sources(warnings.append).files(paths))], paths, warnings)[0]


def read_each(paths: Sequence[str | Path]) -> list[Recording]:
    """Keeps whole recordings apart: two of them may well use the same names for their pods and nodes."""
    warnings: list[str] = []
    groups: dict[PurePosixPath | None, list[File]] = defaultdict(list)
    for file in Sources(warnings.append).files(paths):
        groups[_recording_folder(file.path)].append(file)
    whole = [groups.pop(folder) for folder, files in list(groups.items()) if folder and _is_whole(files)]
    rest = [file for files in groups.values() for file in files]
    parts = [*whole, rest] if len(whole) > 1 else [[*(whole[0] if whole else []), *rest]]
    return _checked([_recording(files) for files in parts], paths, warnings)


def _recording_folder(path: PurePosixPath) -> PurePosixPath | None:
    return next((part.parent for part in (path, *path.parents) if part.name in _LANDMARKS), None)


def _is_whole(files: list[File]) -> bool:
    """`node-0/logs/train.log` is one pod's part of a job."""
    return len({file.path.stem for file in files} - {"stdout", "stderr"}) > 1 or files[0].path.name == _LANDMARKS[0]


def _checked(recordings: list[Recording], paths: Sequence[str | Path], warnings: list[str]) -> list[Recording]:
    recordings[0].warnings[:0] = warnings
    warnings = [warning for recording in recordings for warning in recording.warnings]
    if warnings and not any(recording.files for recording in recordings):
        raise Unreadable(", ".join(map(str, paths)), f"nothing in it can be used. {warnings[0]}")
    return recordings


def _recording(files: Iterable[File]) -> Recording:
    recording = Recording()
    found: list[matching.Found] = []
    notes: list[Notes] = []
    for file in files:
        try:
            _add(file, recording, found, notes)
            recording.files += 1
        except Unreadable as error:
            if file.named or isinstance(error, PastLimit):
                raise
            recording.warnings.append(str(error))
    pods = matching.pods_by_name(observation.fact for observation in recording.observations)
    recording.logs = matching.match(found, pods, recording.warnings.append)
    recording.documents = list(dict.fromkeys(recording.documents))
    for note in notes:
        _apply(note, recording)
    return recording


def _add(file: File, recording: Recording, found: list[matching.Found], notes: list[Notes]) -> None:
    path, name = file.path, str(file.path)
    suffix = path.suffix.lower()
    content = None if suffix == ".pb" else text.decode(file.data)
    if _is_document(file, content):
        folder = path.parent.name if path.parent.parent.name == "errors" else ""
        pod = "" if folder.startswith("_") else unquote(folder)
        recording.documents.append(read_document(_plain(unquote(path.name)), file.data, pod=_plain(pod)))
    elif content is None:
        raise Unreadable(name, "it is not text, an archive or an error document")
    elif not content.strip() and (file.named or suffix in _DATA) and suffix != ".log":
        raise Unreadable(name, "it is empty")
    elif path.name == NOTES:
        notes.append(_notes(name, content))
    elif _TABLE.match(content):
        raise Unreadable(name, "it is kubectl's output for people. Save `kubectl get … -o yaml` instead")
    elif suffix in _DATA or (suffix != ".log" and parsing.looks_like_objects(content)):
        recording.observations += objects.observations(name, content, recording.warnings.append)
    else:
        found += [matching.Found(path, origin, part, file.named) for origin, part in logs.split(path, content)]


def _is_document(file: File, content: str | None) -> bool:
    name = file.path.name.lower()
    placed = name.startswith("error") or "errors" in file.path.parts[-3:-1]
    if name.endswith(".pb"):
        return placed or file.named
    if content is None:
        return file.named and file.data.startswith(b"\n")  # protobuf's first field, as on standard input
    if parsing.looks_like_objects(content):
        return False
    return (placed and name.endswith(".json")) or (content.startswith("{") and '"py_callstack"' in content[:8192])


def _plain(name: str) -> str:
    return name.encode(errors="replace").decode().replace("\0", "")


def _notes(file: str, content: str) -> Notes:
    try:
        notes = msgspec.json.decode(content, type=Notes)
        times = [at for gap in notes.gaps for at in (gap.start, gap.end)] + [log.checked or 0 for log in notes.logs]
        for at in (*times, *notes.vanished.values()):
            moment(at)
    except (msgspec.MsgspecError, ValueError, OverflowError, OSError, RecursionError) as error:
        raise Unreadable(file, f"it is not as `firstfault export` writes it ({error})") from None
    return notes


def _apply(notes: Notes, recording: Recording) -> None:
    recording.gaps += notes.gaps
    recording.vanished |= notes.vanished
    known = {(log.fact.pod_uid, log.fact.container, log.fact.restart): log for log in recording.logs}
    for note in notes.logs:
        log = known.get((note.pod_uid, note.container, note.restart))
        if log is None and note.missing:
            recording.logs.append(LogText(replace(note, missing=mask(note.missing), restart=note.restart or 0), ""))
        elif log:
            recording.logs[recording.logs.index(log)] = LogText(replace(log.fact, checked=note.checked), log.text)
