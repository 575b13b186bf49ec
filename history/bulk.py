"""Many rows as one value. The ORM spends far longer on each row than the database does."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.db import connection, models

BATCH = 500  # of the largest logs, that is 250 MB: a quarter of what either database takes as one value


def insert(rows: Iterable[models.Model], *, unique: Sequence[str] = (), update: Sequence[str] = ()) -> None:
    """With `unique` columns, a stored row that matches has its `update` columns set instead, and rows get their ids.

    For models of text, numbers, booleans, JSON objects and times, with every value set: `auto_now` is not applied.
    """
    rows = list(rows)
    if not rows:
        return
    columns = [field.column for field in rows[0]._meta.fields if field.column and not field.primary_key]
    statement = _statement(rows[0]._meta.db_table, columns, unique, update)
    with connection.cursor() as cursor:
        for first in range(0, len(rows), BATCH):
            some = rows[first : first + BATCH]
            values = [{column: getattr(row, column) for column in columns} for row in some]
            if connection.vendor == "sqlite":
                _spell_times(values)
            cursor.execute(statement, [msgspec.json.encode(values).decode()])
            if unique:
                for row, (pk,) in zip(some, cursor.fetchall(), strict=True):
                    row.pk = pk


def lines(rows: models.QuerySet[Any], column: str) -> str:
    """One column that holds no newline, as one text. SQLite gives up the GIL at each row, and then has to queue."""
    query, values = rows.values(column).query.sql_with_params()
    join = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {join}({column}, '\n') FROM ({query}) AS selected", values)
        return cursor.fetchone()[0] or ""


def _statement(table: str, columns: list[str], unique: Sequence[str], update: Sequence[str]) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    if connection.vendor == "sqlite":  # its parser needs a WHERE before ON CONFLICT
        values = ", ".join(f"json_extract(value, '$.{column}')" for column in columns)
        source = f"SELECT {values} FROM json_each(%s) WHERE true"
    else:
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
    changes = ", ".join(f'"{column}" = excluded."{column}"' for column in update)
    conflict = f"ON CONFLICT ({', '.join(unique)}) DO UPDATE SET {changes} RETURNING id" if unique else ""
    return f"INSERT INTO {table} ({names}) {source} {conflict}"


def _spell_times(rows: list[dict[str, Any]]) -> None:
    """SQLite compares times as text, so they must be written as Django writes them."""
    adapt = connection.ops.adapt_datetimefield_value
    for row in rows:
        row.update({column: adapt(value) for column, value in row.items() if isinstance(value, datetime)})
