"""Writes a stored job as a recording."""

import io
import tarfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import msgspec
from django.db.models import Q
from msgspec.structs import replace

from diagnosis.documents import write_document
from diagnosis.facts import ControllerFact, JobFacts
from diagnosis.logs.summary import Summary
from diagnosis.objects.common import placeholder_uid
from history import reading
from history.models import Job, Snapshot
from ingest.files.logs import NO_CONTAINER
from ingest.files.recording import FORMAT, NOTES, Notes

_LONGEST_NAME = 255  # of a file, on most systems


def name_of(job: Job) -> str:
    """The job's name, made safe as the name of a file or a download."""
    return _safe(job.name, 100) or "job"


def archive(job: Job) -> bytes:
    """A .tar.gz with one folder in it."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as tar:
        for path, data in _files(job):
            entry = tarfile.TarInfo(f"{name_of(job)}/{path}")
            entry.size, entry.mtime = len(data), int(job.updated_at.timestamp())
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def write_folder(job: Job, folder: Path) -> None:
    for path, data in _files(job):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _files(job: Job) -> Iterator[tuple[str, bytes]]:
    facts = reading.job_facts(job)
    if watch := b"".join(_watch_lines(job)):
        yield "watch.jsonl", watch
    for log in job.logs.filter(missing="").order_by("id").iterator(chunk_size=20):
        namespace, uid = _safe(job.namespace, 63), _safe(log.pod_uid or placeholder_uid(job.uid, log.pod), 100)
        pod = _safe(log.pod, _LONGEST_NAME - len(f"{namespace}__{uid}")) or "pod"
        container = _safe(log.container, 200) or NO_CONTAINER
        yield f"logs/{namespace}_{pod}_{uid}/{container}/{log.restart}.log", log.text.encode()
    yield from _documents(facts)
    yield NOTES, msgspec.json.format(msgspec.json.encode(_notes(facts)))


def _watch_lines(job: Job) -> Iterator[bytes]:
    snapshots = Snapshot.objects.filter(Q(fact__in=job.facts.all()) | Q(fact__in=reading.node_rows(job)))
    for type, at, obj in snapshots.order_by("at", "id").values_list("type", "at", "object").iterator():
        received = {} if at is None else {"at": datetime.fromtimestamp(at, UTC)}
        yield msgspec.json.encode({**received, "type": type, "object": msgspec.Raw(obj)}) + b"\n"


def _documents(facts: JobFacts) -> Iterator[tuple[str, bytes]]:
    taken = set()
    for number, document in enumerate(facts.documents, 1):
        suffix = ".pb" if document.format == "flyte" else ".json"
        name = (_safe(document.name.removesuffix(suffix), 200) or "error") + suffix
        path = f"{_safe(document.pod, _LONGEST_NAME)}/{name}" if document.pod and suffix == ".json" else name
        if path.lower() in taken:  # one that was overwritten, and that we saw in both versions
            path = f"_{number}/{name}"
        taken.add(path.lower())
        yield f"errors/{path}", write_document(document)


def _notes(facts: JobFacts) -> Notes:
    objects = (facts.root, *facts.controllers, *facts.pods, *facts.nodes, *facts.slices)
    return Notes(
        format=FORMAT,
        site_kind=facts.root.kind if isinstance(facts.root, ControllerFact) and facts.root.description else "",
        gaps=facts.gaps,
        saved_at=facts.saved_at,
        folds={facts.root.uid: facts.folds} if facts.folds else {},
        attachments={facts.root.uid: facts.attachments} if facts.attachments else {},
        vanished={fact.uid: fact.gone_seen for fact in objects if fact.vanished and fact.gone_seen},
        logs=[
            log if log.expired else replace(log, summary=Summary())
            for log in facts.logs
            if log.missing or log.expired or log.checked is not None
        ],
    )


def _safe(name: str, longest: int) -> str:
    """Quotes one part of a path, so that `unquote` restores it. Underscores too: they separate a folder's fields."""
    quoted = quote(name, safe="", errors="replace").replace("_", "%5F")
    return ("%2E" + quoted[1:] if quoted.startswith(".") else quoted)[:longest]
