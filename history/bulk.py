"""Reads and writes many rows as one JSON value.

The ORM spends far longer on each row than the database does. SQLite's driver also releases the GIL for each row that
it fetches, and in a busy process must then wait to get it back.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.core.exceptions import EmptyResultSet
from django.db import connection, models

BATCH = 500
BATCH_BYTES = 4 << 20  # limits the binary columns, since a statement is copied several times
_IN_JSON = {  # SQLite's own JSON rounds to 15 digits, and has no booleans
    "FloatField": "json(CASE WHEN {0} IS NOT NULL THEN printf('%%!.18e', {0}) END)",
    "BooleanField": "json(CASE WHEN {0} THEN 'true' ELSE 'false' END)",
}


def insert(rows: Iterable[models.Model], *, unique: Sequence[str] = (), update: Sequence[str] = ()) -> None:
    """Inserts rows. With `unique`, a matching stored row gets the `update` columns instead, and rows get their ids.

    For models of text, bytes, numbers, booleans, JSON objects and times, with every value set: `auto_now` is ignored.
    """
    rows = list(rows)
    if not rows:
        return
    fields = [field for field in rows[0]._meta.fields if field.column and not field.primary_key]
    columns = {str(field.column): field.attname for field in fields}
    binary = [field.attname for field in fields if isinstance(field, models.BinaryField)]
    statement = _statement(rows[0]._meta.db_table, list(columns), binary, unique, update)
    with connection.cursor() as cursor:
        for some in _batches(rows, binary):
            data = [{column: getattr(row, name) for column, name in columns.items()} for row in some]
            blobs: list[Any] = []
            if connection.vendor == "sqlite":
                _encode_times(data)
                blobs = [_take_bytes(data, column) for column in binary]
            else:
                _encode_bytes(data, binary)
            cursor.execute(statement, [*blobs, msgspec.json.encode(data).decode()])
            if unique:
                for row, pk in zip(some, _ids(cursor, some, unique), strict=True):
                    row.pk = pk


def lines(rows: models.QuerySet[Any], column: str) -> str:
    """The values of one column, joined by newlines. The values must hold none themselves."""
    try:
        query, parameters = rows.values(column).query.sql_with_params()
    except EmptyResultSet:
        return ""
    join = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {join}({column}, '\n') FROM ({query}) AS selected", parameters)
        return cursor.fetchone()[0] or ""


def values(rows: models.QuerySet[Any], *columns: str) -> list[Any]:
    """As `values_list`, for columns of text, numbers and booleans."""
    selected = rows.values_list(*columns)
    if connection.vendor != "sqlite":
        return list(selected)
    fields = [rows.model._meta.get_field(column).get_internal_type() for column in columns]
    names = [f"c{place}" for place in range(len(columns))]
    encoded = ", ".join(_IN_JSON.get(type, "{0}").format(name) for type, name in zip(fields, names, strict=True))
    try:
        query, parameters = selected.query.sql_with_params()
    except EmptyResultSet:
        return []
    with connection.cursor() as cursor:
        gathered = f"SELECT json_group_array(json_array({encoded})) FROM selected"
        cursor.execute(f"WITH selected ({', '.join(names)}) AS ({query}) {gathered}", parameters)
        found: list[Any] = msgspec.json.decode(cursor.fetchone()[0])
    return found


def _ids(cursor: Any, rows: list[models.Model], unique: Sequence[str]) -> list[int]:
    """The ids of the rows that the cursor has just inserted or updated."""
    if connection.vendor != "sqlite":
        return [pk for (pk,) in cursor.fetchall()]
    same = " AND ".join(f"{column} = json_extract(given.value, '$[{place}]')" for place, column in enumerate(unique))
    keys = [[getattr(row, column) for column in unique] for row in rows]
    query = f"SELECT json_group_array((SELECT id FROM {rows[0]._meta.db_table} WHERE {same})) FROM json_each(%s) given"
    cursor.execute(query, [msgspec.json.encode(keys).decode()])
    return msgspec.json.decode(cursor.fetchone()[0], type=list[int])


def _batches(rows: list[models.Model], binary: list[str]) -> Iterator[list[models.Model]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(getattr(row, column) or b"") for column in binary)
        if len(batch) >= BATCH or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _statement(table: str, columns: list[str], binary: list[str], unique: Sequence[str], update: Sequence[str]) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    if connection.vendor == "sqlite":  # its parser needs a WHERE before ON CONFLICT
        taken = ", ".join(_slice(column) if column in binary else _value(column) for column in columns)
        source = f"SELECT {taken} FROM json_each(%s) WHERE true"
    else:
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
    changes = ", ".join(f'"{column}" = excluded."{column}"' for column in update)
    returning = "" if connection.vendor == "sqlite" else "RETURNING id"
    conflict = f"ON CONFLICT ({', '.join(unique)}) DO UPDATE SET {changes} {returning}" if unique else ""
    return f"INSERT INTO {table} ({names}) {source} {conflict}"


def _value(path: str) -> str:
    return f"json_extract(value, '$.{path}')"


def _slice(column: str) -> str:
    return f"substr(%s, {_value(column + '[0]')}, {_value(column + '[1]')})"


def _take_bytes(rows: list[dict[str, Any]], column: str) -> bytearray:
    """Moves a column's bytes into one blob, leaving each row an offset and a length.

    SQLite's JSON cannot hold bytes.
    """
    joined = bytearray(1)  # substr() of an empty value is NULL
    for row in rows:
        if (part := row[column]) is not None:
            row[column] = (len(joined) + 1, len(part))
            joined += part
    return joined


def _encode_bytes(rows: list[dict[str, Any]], columns: list[str]) -> None:
    """Encodes bytes in Postgres' hex format."""
    for row in rows:
        row.update({column: "\\x" + row[column].hex() for column in columns if row[column] is not None})


def _encode_times(rows: list[dict[str, Any]]) -> None:
    """SQLite compares times as text, so they must be written as Django writes them."""
    adapt = connection.ops.adapt_datetimefield_value
    for row in rows:
        row.update({column: adapt(value) for column, value in row.items() if isinstance(value, datetime)})
