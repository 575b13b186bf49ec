"""A kubeconfig's `as`, `as-uid`, `as-groups` and `as-user-extra`, which the `kubernetes` client ignores."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec

from ingest.cluster.errors import ClusterError


class _User(msgspec.Struct, rename="kebab"):
    name: str | None = msgspec.field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


def headers(entry: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The headers for a kubeconfig's user. Each value gets its own, since the API server does not split at commas."""
    try:
        user = msgspec.convert(entry, _User)
    except msgspec.ValidationError as error:
        raise ClusterError(f"The kubeconfig's user cannot be used ({error}): correct that field.") from None
    if not user.name:
        if given := [name for name in ("as-uid", "as-groups", "as-user-extra") if entry.get(name)]:
            raise ClusterError(f"The kubeconfig's `{given[0]}` needs `as`: name the user to act as.")
        return []
    found = [("Impersonate-User", user.name)]
    found += [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    found += [("Impersonate-Group", group) for group in user.as_groups or []]
    for key, values in (user.as_user_extra or {}).items():
        found += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value.encode().decode("latin-1")) for name, value in found]  # so that UTF-8 is what is sent
