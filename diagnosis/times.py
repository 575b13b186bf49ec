"""Times are seconds since the epoch in facts, and datetimes in verdicts."""

from datetime import UTC, datetime
from typing import overload


def seconds(stamp: object) -> float | None:
    """Reads a datetime or RFC 3339 text. Go's zero time and the epoch mean "not set"."""
    if isinstance(stamp, str):
        try:
            stamp = datetime.fromisoformat(stamp)
        except ValueError:
            return None
    if not isinstance(stamp, datetime) or not 1970 < stamp.year < 9000:
        return None
    return (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()


@overload
def moment(at: float) -> datetime: ...
@overload
def moment(at: float | None) -> datetime | None: ...
def moment(at: float | None) -> datetime | None:
    return None if at is None else datetime.fromtimestamp(round(at, 3), UTC)


def earliest(*times: float | None) -> float | None:
    return min((at for at in times if at is not None), default=None)


def latest(*times: float | None) -> float | None:
    return max((at for at in times if at is not None), default=None)


def duration(length: float) -> str:
    """Such as `0.4 s`, `12 min` or `3 h 12 min`."""
    if length < 9.95:
        return f"{length:.1f} s".replace(".0", "")
    if length < 120:
        return f"{length:.0f} s"
    days, minutes = divmod(int(length // 60), 24 * 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(days, "d"), (hours, "h")] if days else [(hours, "h"), (minutes, "min")]
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount)
