"""The buckets and folders that error documents may be read from."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from diagnosis.masking import mask
from firstfault.doctor.results import Result, fault, ok
from ingest.documents import locations
from ingest.documents.buckets import Bucket
from ingest.documents.folders import Folder
from ingest.documents.stores import Store, Unavailable

MOST_ENTRIES = 200


def check(entries: Iterable[str]) -> Iterator[Result]:
    for _, url in map(locations.split, entries):
        if location := locations.parse(url):  # an invalid one is reported under Settings
            yield _check(mask(url), location)


def _check(name: str, location: locations.Location) -> Result:
    try:
        return _read(name, Folder(location, location) if location.store == "file" else Bucket(location))
    except Unavailable as error:
        remedy = "Check its name, the region and the endpoint, and that the credentials may list and read it."
        return fault(f"{name}: {error}", *([remedy] if str(error).startswith("The store") else []))
    except FileNotFoundError:
        return fault(f"{name}: The store has no such bucket.", "Check its name, the region and the endpoint.")


def _read(name: str, store: Store) -> Result:
    for entry in islice(store.entries(), MOST_ENTRIES):
        if fnmatchcase(entry.name.rpartition("/")[2], "error*.pb"):
            try:
                store.read(entry.name, 1)
            except FileNotFoundError:
                continue
            return ok(f"{name} can be listed and read.")
    return ok(f"{name} can be listed. No error document was at hand to try reading.")
