"""Fetches the error documents under one prefix. It uses no database, so several fetches can run in threads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from django.conf import settings

from diagnosis.documents import MAX_DOCUMENT_BYTES, read_document
from diagnosis.facts import DocumentFact
from ingest.documents import locations
from ingest.documents.buckets import Bucket
from ingest.documents.folders import Folder
from ingest.documents.models import Prefix
from ingest.documents.stores import Entry, Store, Unavailable

FETCH_SECONDS = 10
MAX_ENTRIES = 10_000
MAX_PREFIX_BYTES = 100 * 1024 * 1024

_NAME = re.compile(r"error(-[\w.-]{1,200})?\.pb", re.ASCII)


@dataclass
class FetchResult:
    documents: list[DocumentFact] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    bytes_read: int = 0
    unfinished: bool = False  # time ran out with documents still to read
    problem: str = ""
    refused: bool = False


def fetch(prefix: Prefix) -> FetchResult:
    """Reads the documents that are new or have changed. What was read before a problem arose is kept."""
    result = FetchResult()
    try:
        location, root = locations.allow(prefix.url, locations.open_to(prefix.job.namespace, settings.ERROR_LOCATIONS))
        store = Folder(location, root) if location.store == "file" else Bucket(location)
        entries = [entry for entry in _listed(store, result) if prefix.versions.get(entry.name) != entry.version]
        _read_all(store, entries, MAX_PREFIX_BYTES - prefix.bytes_read, result)
    except (locations.Refused, Unavailable) as error:
        result.problem, result.refused = str(error), isinstance(error, locations.Refused)
    except FileNotFoundError:
        result.problem = "The store has no such bucket."
    return result


def _listed(store: Store, result: FetchResult) -> Iterator[Entry]:
    deadline = monotonic() + FETCH_SECONDS
    for count, entry in enumerate(store.entries(), 1):
        if count > MAX_ENTRIES or monotonic() > deadline:
            result.problem = f"Listing it was stopped after {count - 1:,} files."
            return
        if _NAME.fullmatch(entry.name):
            yield entry


def _read_all(store: Store, entries: list[Entry], allowance: int, result: FetchResult) -> None:
    deadline = monotonic() + FETCH_SECONDS
    for entry in sorted(entries, key=lambda entry: entry.size):  # small first, so that large ones crowd none out
        if monotonic() > deadline and (result.documents or result.problem):
            result.unfinished = bool(result.documents)
            return
        if entry.size > MAX_DOCUMENT_BYTES:
            data = bytes(MAX_DOCUMENT_BYTES + 1)  # not downloaded, as it is only reported as too large
        elif result.bytes_read + entry.size > allowance:
            raise Unavailable(f"Its documents pass the limit of {MAX_PREFIX_BYTES >> 20} MiB in all.")
        else:
            try:
                data = store.read(entry.name, MAX_DOCUMENT_BYTES + 1)
            except FileNotFoundError:
                continue
            except Unavailable as error:  # the others may still be readable
                result.problem = f"{entry.name}: {error}"
                continue
            result.bytes_read += len(data)
        result.documents.append(read_document(entry.name, data))
        result.versions[entry.name] = entry.version
