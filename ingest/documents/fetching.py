"""One look at a prefix. It touches no table, so several can run in threads."""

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

LOOK_SECONDS = 10
MAX_ENTRIES = 10_000
MAX_PREFIX_BYTES = 100 * 1024 * 1024

_NAME = re.compile(r"error(-[\w.-]{1,200})?\.pb", re.ASCII)


@dataclass
class Found:
    documents: list[DocumentFact] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    bytes_read: int = 0
    unfinished: bool = False  # time ran out with documents still to read
    problem: str = ""
    refused: bool = False


def fetch(prefix: Prefix) -> Found:
    """Reads the documents that are new or have changed. What was read before a problem arose is kept."""
    found = Found()
    try:
        location, root = locations.allow(prefix.url, locations.open_to(prefix.job.namespace, settings.ERROR_LOCATIONS))
        store = Folder(location, root) if location.store == "file" else Bucket(location)
        entries = [entry for entry in _listed(store, found) if prefix.versions.get(entry.name) != entry.version]
        _read_all(store, entries, MAX_PREFIX_BYTES - prefix.bytes_read, found)
    except (locations.Refused, Unavailable) as error:
        found.problem, found.refused = str(error), isinstance(error, locations.Refused)
    except FileNotFoundError:
        found.problem = "The store has no such bucket."
    return found


def _listed(store: Store, found: Found) -> Iterator[Entry]:
    deadline = monotonic() + LOOK_SECONDS
    for count, entry in enumerate(store.entries(), 1):
        if count > MAX_ENTRIES or monotonic() > deadline:
            found.problem = f"Listing it was stopped after {count - 1:,} files."
            return
        if _NAME.fullmatch(entry.name):
            yield entry


def _read_all(store: Store, entries: list[Entry], allowance: int, found: Found) -> None:
    deadline = monotonic() + LOOK_SECONDS
    for entry in sorted(entries, key=lambda entry: entry.size):  # small first, so that large ones crowd none out
        if monotonic() > deadline and (found.documents or found.problem):
            found.unfinished = bool(found.documents)
            return
        if entry.size > MAX_DOCUMENT_BYTES:
            data = bytes(MAX_DOCUMENT_BYTES + 1)  # not downloaded: its size is all that will be said of it
        elif found.bytes_read + entry.size > allowance:
            raise Unavailable(f"Its documents pass the limit of {MAX_PREFIX_BYTES >> 20} MiB in all.")
        else:
            try:
                data = store.read(entry.name, MAX_DOCUMENT_BYTES + 1)
            except FileNotFoundError:
                continue
            except Unavailable as error:  # the others may still be readable
                found.problem = f"{entry.name}: {error}"
                continue
            found.bytes_read += len(data)
        found.documents.append(read_document(entry.name, data))
        found.versions[entry.name] = entry.version
