"""Several queries that see the database as it was at one moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

# By default Postgres would JIT-compile these short queries, and prefer table scans as if on a spinning disk.
_POSTGRES = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
    "SELECT set_config('jit', 'off', true), set_config('random_page_cost', '1.1', true)",
)


@contextmanager
def snapshot() -> Iterator[None]:
    """A read-only transaction that blocks no writer."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":  # `atomic` would take the write lock
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                connection.connection.rollback()
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            for statement in _POSTGRES:
                cursor.execute(statement)
            yield
