"""The alerts that a route would have received in the last week, judged by the current verdicts."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from alerts import filters, subjects
from alerts.blocks import Message
from alerts.models import Route
from alerts.notification import PastAlert
from alerts.subjects import weeks
from diagnosis.categories import CATEGORIES

PERIOD = timedelta(days=7)
LISTED = 20


class Row(NamedTuple):
    latest: PastAlert
    times: int

    @property
    def category(self) -> str:
        cause = self.latest.cause
        return CATEGORIES[cause.category].title if cause and cause.category else ""


class Preview(NamedTuple):
    since: datetime
    rows: list[Row]  # the latest, one for each subject and kind
    total: int  # the number of rows before the list was cut
    left_out: int  # in the route's clusters and namespaces, but rejected by its other filters
    kinds: list[tuple[str, int]]
    summary: Message | None


def of(route: Route) -> Preview:
    """The route need not have been saved."""
    now = timezone.now()
    since = now - PERIOD
    past = [alert for subject in set(subjects.by_kind().values()) for alert in subject.past(route, since)]
    past = _without_replaced(route, past)
    rows: dict[tuple[str, str], Row] = {}
    for alert in sorted(past, key=lambda alert: alert.at, reverse=True):
        if _passes(route, alert):
            latest, times = rows.get(key := (alert.subject, alert.kind), (alert, 0))
            rows[key] = Row(latest, times + 1)
    left_out = len({(alert.subject, alert.kind) for alert in past}) - len(rows)
    kinds = Counter(row.latest.kind.label for row in rows.values()).most_common()
    summary = weeks.message(route, weeks.summarise(route, since, now)) if route.weekly_summary else None
    return Preview(since, list(rows.values())[:LISTED], len(rows), left_out, kinds, summary)


def _passes(route: Route, alert: PastAlert) -> bool:
    return filters.matches_kind(route, alert.kind) and not filters.rejecting_filter(route, alert.cause)


def _without_replaced(route: Route, past: list[PastAlert]) -> list[PastAlert]:
    """Removes the jobs' alerts that an outbreak's alert would have replaced."""
    since = {
        (subject, alert.cause and alert.cause.category): alert.at
        for alert in sorted(past, key=lambda alert: alert.at, reverse=True)
        if alert.replaces and _passes(route, alert)
        for subject in alert.replaces
    }
    starts = (since.get((alert.subject, alert.cause and alert.cause.category)) for alert in past)
    return [alert for alert, start in zip(past, starts, strict=True) if start is None or alert.at < start]
