"""The response of a job's `freshness/` route. `firstfault wait` decodes it too, so this file must not import Django."""

from datetime import datetime

from msgspec import Struct

from diagnosis.verdict import State


class Freshness(Struct, kw_only=True):
    """How up to date a job's verdict is. `now`, `watched_until` and `evidence_at` use the server's clock.

    `watched_until` is the time up to which the watch is current, and `problem` says why it is behind.
    `evidence_at` is when the latest object, log or error document of a finished job was stored.
    `diagnosed` is true if the verdict takes all stored evidence into account.
    `deleted_at` is when the job's object was deleted, and `replaced` is true if a newer job has its name.
    """

    state: State
    now: datetime
    watched_until: datetime | None
    problem: str | None
    evidence_at: datetime | None
    diagnosed: bool
    deleted_at: datetime | None
    replaced: bool
