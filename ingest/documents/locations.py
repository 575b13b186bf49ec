"""Decides whether a prefix, which comes from a user's pod spec, lies below a location that the operator allows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

SETTING = "FIRSTFAULT_ERROR_LOCATIONS"
LONGEST_URL = 600

_STORES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "abfs": "abfs", "abfss": "abfs", "az": "abfs"}
# Anything that a store or a proxy might decode into another path is refused, not interpreted.
_AMBIGUOUS = re.compile(r"[%\\?#\x00-\x1f\x7f\ufffd]|(?:^|/)\.\.?(?:/|$)")


class Refused(Exception):
    """One sentence that says why a prefix is not read."""


class Location(NamedTuple):
    store: str  # s3, gs, abfs or file
    bucket: str
    parts: tuple[str, ...]

    def holds(self, other: "Location") -> bool:
        return self == other._replace(parts=other.parts[: len(self.parts)])


def parse(url: str) -> Location | None:
    if len(url) >= LONGEST_URL or _AMBIGUOUS.search(url):
        return None
    scheme, _, rest = ("file", "", url) if url.startswith("/") else url.partition("://")
    bucket, _, path = rest.partition("/")
    parts = tuple(filter(None, path.split("/")))
    if scheme == "file" and rest.startswith("/"):
        return Location("file", "", parts)
    return Location(_STORES[scheme], bucket, parts) if scheme in _STORES and bucket else None


def split(entry: str) -> tuple[str, str]:
    """Splits an entry of the setting into its namespace ("" for all) and its location."""
    namespace, equals, url = entry.partition("=")
    return (namespace, url) if equals and "/" not in namespace else ("", entry)


def open_to(namespace: str, entries: Sequence[str]) -> list[str]:
    return [url for owner, url in map(split, entries) if owner in ("", namespace)]


def allow(url: str, allowed: Sequence[str]) -> tuple[Location, Location]:
    """Returns the prefix, and the narrowest allowed location that holds it."""
    prefix = parse(url)
    if prefix is None:
        raise Refused("It is not a plain path on S3, GCS, Azure or a local folder.")
    roots = {entry: parse(entry) for entry in allowed}
    if holding := [root for root in roots.values() if root and root.holds(prefix)]:
        return prefix, max(holding)
    remark = " One of its entries is not a URL or an absolute path." if None in roots.values() else ""
    raise Refused(f"It is not below a location in {SETTING}.{remark}")
