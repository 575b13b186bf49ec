"""Reads and writes one job's rows in the fleet's tables. In plain SQL: the ORM would take most of a verdict's time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

from django.db import connection

from diagnosis.fleet import evictions, exposure, faulty, losses, strikes, time_use
from history.fleet import models

Row = tuple[Any, ...]

SHAPES: dict[Any, Any] = {  # each model, and the tuple that it mirrors
    models.NodeUsage: exposure.NodeUsage,
    models.RunInterval: exposure.Interval,
    models.Strike: strikes.Strike,
    models.Eviction: evictions.Eviction,
    models.JobFault: faulty.JobFault,
    models.Loss: losses.Loss,
    models.TimeUse: time_use.TimeUse,
}
_TYPES = {"TextField": "text", "FloatField": "double precision", "BigIntegerField": "bigint"}
_MOST_PARAMETERS = 10_000


class Difference(NamedTuple):
    stale: list[int]  # ids
    missing: list[Row]


def read(job_id: int) -> dict[Any, dict[int, Row]]:
    """The job's rows by model and id, in one query."""
    query, layouts = _union()
    found: dict[Any, dict[int, Row]] = defaultdict(dict)
    with connection.cursor() as cursor:
        cursor.execute(query, [job_id] * len(layouts))
        for table, id, *values in cursor.fetchall():
            model, positions = layouts[table]
            found[model][id] = SHAPES[model](*[values[each] for each in positions])
    return found


@cache
def _union() -> tuple[str, list[tuple[Any, list[int]]]]:
    """One UNION query over all the tables, which share columns by type, and the positions of each model's fields."""
    columns: list[tuple[str, int]] = []  # a type, and an index among the columns of that type
    layouts = []
    for model, shape in SHAPES.items():
        types = [_TYPES[model._meta.get_field(name).get_internal_type()] for name in shape._fields]
        own = [(type, types[:index].count(type)) for index, type in enumerate(types)]
        columns += [each for each in own if each not in columns]
        layouts.append((model, [columns.index(each) for each in own]))
    selects = []
    for table, (model, positions) in enumerate(layouts):
        names = dict(zip(positions, SHAPES[model]._fields, strict=True))
        values = (f'"{names[n]}"' if n in names else f"CAST(NULL AS {type})" for n, (type, _) in enumerate(columns))
        selects.append(f"SELECT {table}, id, {', '.join(values)} FROM {model._meta.db_table} WHERE job_id = %s")
    return " UNION ALL ".join(selects), layouts


def difference(stored: Mapping[int, Row], wanted: Iterable[Row]) -> Difference:
    missing, stale = Counter(wanted), []
    for id, row in stored.items():
        if missing[row]:
            missing[row] -= 1
        else:
            stale.append(id)
    return Difference(stale, list(missing.elements()))


def write(job_id: int, model: Any, change: Difference) -> None:
    """New rows overwrite stale ones, so closing an open interval takes one statement instead of two."""
    table, fields = model._meta.db_table, SHAPES[model]._fields
    reused, spare = change.stale[: len(change.missing)], change.stale[len(change.missing) :]
    rows = list(zip_longest(reused, change.missing))
    at_once = (connection.features.max_query_params or _MOST_PARAMETERS) // len(fields)
    new_id, placeholders = "NULL" if connection.vendor == "sqlite" else "DEFAULT", ", %s" * len(fields)
    names = ", ".join(f'"{name}"' for name in fields)
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in fields)
    with connection.cursor() as cursor:
        for first in range(0, len(rows), at_once):
            some = rows[first : first + at_once]
            values = ", ".join(f"({id or new_id}, {job_id:d}{placeholders})" for id, _ in some)
            cursor.execute(
                f"INSERT INTO {table} (id, job_id, {names}) VALUES {values} ON CONFLICT (id) DO UPDATE SET {updates}",
                [value for _, row in some for value in row],
            )
        if spare:
            cursor.execute(f"DELETE FROM {table} WHERE id IN ({', '.join(map(str, spare))})")
