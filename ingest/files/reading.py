"""Reads files into recordings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from diagnosis.documents import read_document
from diagnosis.logs.lines import split_stamp
from diagnosis.times import latest
from history.compression import compress
from ingest.files import exports, grouping, logs, matching, notes, objects, parsing, text
from ingest.files.described import observing, pastes
from ingest.files.limits import PastLimit, Unreadable
from ingest.files.recording import NOTES, Notes, Recording
from ingest.files.sources import File, Sources

# The first bytes of a Flyte error document in protobuf. Standard input has no file name to recognise it by.
_PROTOBUF = re.compile(rb"\n[\x80-\xff]{0,3}[\x01-\x7f]\n[\x01-\x7f][\w:]{2,127}\x12")
_TABLE = re.compile(rf"(?:{text.COMMAND_LINE}.*\n)?(?:Name: +\S+\nNamespace: |(?:NAMESPACE|NAME|LAST SEEN)  +[A-Z])")
_NOT_READ = (
    "it is kubectl's output for people, with no status or event that can be used. Save `kubectl get … -o yaml` instead"
)


def read(paths: Sequence[str | Path]) -> Recording:
    """Reads everything as one recording. `-` is standard input. Raises Unreadable."""
    warnings: list[str] = []
    return _checked([_recording(Sources(warnings.append).files(paths))], paths, warnings)[0]


def read_each(paths: Sequence[str | Path], *, excerpts: bool = False) -> list[Recording]:
    """Keeps whole recordings apart: two of them may well use the same names for their pods and nodes.

    With `excerpts`, only what diagnosis needs is kept of a large log, and memory does not grow with it.
    """
    warnings: list[str] = []
    parts = grouping.by_recording(list(Sources(warnings.append, excerpts=excerpts).files(paths)))
    return _checked([_recording(_emptying(files)) for files in parts], paths, warnings)


def _emptying(files: list[File]) -> Iterator[File]:
    """Removes each file from the list as it is yielded, so that its bytes are freed once it is read."""
    files.reverse()
    while files:
        yield files.pop()


def _checked(recordings: list[Recording], paths: Sequence[str | Path], warnings: list[str]) -> list[Recording]:
    recordings[0].warnings[:0] = warnings
    warnings = [warning for recording in recordings for warning in recording.warnings]
    if warnings and not any(recording.files for recording in recordings):
        raise Unreadable(", ".join(map(str, paths)), f"nothing in it can be used. {warnings[0]}")
    return recordings


def _recording(files: Iterable[File]) -> Recording:
    builder = _RecordingBuilder()
    for file in files:
        try:
            builder.add(file)
        except Unreadable as error:
            if file.named or isinstance(error, PastLimit):
                raise
            builder.recording.warnings.append(str(error))
    return builder.finish()


class _RecordingBuilder:
    """Logs and documents wait until the end, when all the pods that they may belong to are known."""

    def __init__(self) -> None:
        self.recording = Recording()
        self._logs: list[matching.SavedLog] = []
        self._documents: list[File] = []
        self._outputs: list[pastes.Output] = []
        self._notes: list[Notes] = []

    def add(self, file: File) -> None:
        if file.logs is None:
            self._add_data(file)
        else:
            self._add_logs(file, file.logs)
        self.recording.files += 1

    def _add_logs(self, file: File, parts: Iterable[tuple[logs.Origin, str]]) -> None:
        self._logs += [matching.SavedLog(file.path, origin, compress(part), file.named) for origin, part in parts]

    def _add_data(self, file: File) -> None:
        path, name, suffix = file.path, str(file.path), file.path.suffix.lower()
        content = None if suffix == ".pb" or _PROTOBUF.match(file.data) else text.decode(file.data)
        if _is_document(file, content):
            self._documents.append(file if content is None else file._replace(data=content.encode()))
        elif content is None:
            raise Unreadable(name, "it is not text, an archive or an error document")
        elif not content.strip() and (file.named or suffix in parsing.SUFFIXES) and suffix != ".log":
            raise Unreadable(name, "it is empty")
        elif path.name == NOTES:
            self._notes.append(notes.parse(name, content))
        else:
            self._add_paste(file, content)

    def _add_paste(self, file: File, content: str) -> None:
        """A terminal's text may hold descriptions, logs and YAML, one after another."""
        outputs, rest = ([], content) if parsing.looks_like_objects(content) else pastes.extract(file.path, content)
        self._outputs += outputs
        try:
            if rest.strip() or not outputs:
                self._add_text(file, rest)
        except Unreadable as error:
            if not outputs or isinstance(error, PastLimit):
                raise
            self.recording.warnings.append(f"a part of {error}")

    def _add_text(self, file: File, content: str) -> None:
        path, name, suffix = file.path, str(file.path), file.path.suffix.lower()
        if parts := exports.split(path, content, self.recording.warnings.append):
            self._add_logs(file, parts)
        elif suffix == ".csv" and not file.named:
            raise Unreadable(name, "skipped, as it has no columns for a log line and its time")
        elif suffix != ".log" and _TABLE.match(content) and " logs " not in content:
            raise Unreadable(name, _NOT_READ)
        elif parsing.holds_objects(path, content):
            self.recording.observations += objects.observations(name, content, self.recording.warnings.append)
        else:
            self._add_logs(file, logs.split(path, content))

    def finish(self) -> Recording:
        recording = self.recording
        if self._outputs:
            self._observe_descriptions()
        pods = matching.pods_by_name(observation.fact for observation in recording.observations)
        recording.logs = matching.match(self._logs, pods, recording.warnings.append)
        names = {*pods, *(log.fact.pod for log in recording.logs)}
        for path, data, *_ in self._documents:
            document = read_document(
                text.storable_name(unquote(path.name)), data, pod=matching.document_pod(path, names)
            )
            recording.documents.append(document)
            if document.problem:
                recording.warnings.append(f"{path}: this error document cannot be used. {document.problem}")
        recording.documents = list(dict.fromkeys(recording.documents))
        for each in self._notes:
            notes.apply(each, recording)
        return recording

    def _observe_descriptions(self) -> None:
        """Done last, since `kubectl describe` omits UIDs and dates that the other files may have."""
        recording = self.recording
        saved = [observation.fact for observation in recording.observations]
        uids = {log.origin.pod: log.origin.pod_uid for log in self._logs}
        times = [split_stamp(log.text.rstrip().rpartition("\n")[2])[0] for log in self._logs]
        times += [read_document(file.path.name, file.data).at for file in self._documents]
        found, undated = observing.observations(self._outputs, saved, uids, latest(*times), recording.warnings.append)
        recording.observations += found
        recording.undated = undated


def _is_document(file: File, content: str | None) -> bool:
    name = file.path.name.lower()
    placed = name.startswith("error") or "errors" in file.path.parts[-3:-1]
    if name.endswith(".pb"):
        return placed or file.named
    if content is None:
        return file.named and bool(_PROTOBUF.match(file.data))
    if parsing.looks_like_objects(content):
        return False
    return (placed and name.endswith(".json")) or (content.startswith("{") and '"py_callstack"' in content[:8192])
