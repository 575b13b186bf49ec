"""Cursor paging on a unique key that never changes, so that concurrent writes neither repeat nor hide a row.

Django REST framework's cursor breaks ties by offset, and Kubernetes' whole-second timestamps tie all the time.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec
from django.db.models import Q, QuerySet

from dashboard.api.errors import bad_parameter

# The columns to order by, as for order_by(), and the type of each.
Key = dict[str, Any]
Id = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Time = Annotated[datetime, msgspec.Meta(tz=True)]
Text = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]


def page(rows: QuerySet[Any, Any], key: Key, cursor: str | None, limit: int) -> tuple[list[Any], str | None]:
    """The rows after `cursor`, and the next cursor if there are more."""
    if cursor:
        rows = rows.filter(_after(key, _decode(cursor, key)))
    found = list(rows.order_by(*key)[: limit + 1])
    if len(found) <= limit:
        return found, None
    last = found[limit - 1]
    position = [getattr(last, column.lstrip("-")) for column in key]
    return found[:limit], urlsafe_b64encode(msgspec.json.encode(position)).decode().rstrip("=")


def _decode(cursor: str, key: Key) -> Sequence[Any]:
    try:
        position = msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=list[str | int])
        values = [msgspec.convert(value, type) for value, type in zip(position, key.values(), strict=True)]
        if all(1 < value.year < 9999 for value in values if isinstance(value, datetime)):
            return values
    except (ValueError, msgspec.DecodeError):
        pass
    raise bad_parameter("cursor", "It is not one that this route gave. Follow `next` as it is.")


def _after(key: Key, position: Sequence[Any]) -> Q:
    after, tied = Q(), Q()
    for column, value in zip(key, position, strict=True):
        name = column.lstrip("-")
        after |= tied & Q(**{f"{name}__{'lt' if column.startswith('-') else 'gt'}": value})
        tied &= Q(**{name: value})
    return after
