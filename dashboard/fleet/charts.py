"""The geometry of the charts, in percent, so that they stretch to any width while their text and patterns do not."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from math import ceil, floor, log10
from typing import NamedTuple

from dashboard.fleet.trends import FailureCount
from dashboard.pages.words import BLAMES
from diagnosis.categories import CATEGORIES, Category
from diagnosis.words import count

MOST_CAUSES = 8
LABELS = 5  # along the time axis: as many as fit on a phone


class Bar(NamedTuple):
    blame: str
    title: str
    x: str
    y: str
    width: str
    height: str


class AxisLabel(NamedTuple):
    at: str
    text: str


class Series(NamedTuple):
    title: str
    blame: str
    total: int
    peak: int
    bars: list[Bar]


class Failures(NamedTuple):
    step: str
    totals: dict[str, int]
    bars: list[Bar]
    levels: list[AxisLabel]
    dates: list[AxisLabel]
    causes: list[Series]
    other_causes: int


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole if whole else 0:.2f}%"


def failures(rows: list[FailureCount], edges: list[datetime]) -> Failures:
    """One chart stacked by blame, which has few enough values for patterns, and a strip for each main cause."""
    blames: dict[str, Counter[datetime]] = {blame: Counter() for blame in BLAMES}
    causes: dict[Category, Counter[datetime]] = defaultdict(Counter)
    for row in rows:
        blames[row.blame][row.start] += row.incidents
        causes[row.category][row.start] += row.incidents
    half = _round_up(max(sum(blames.values(), Counter()).values(), default=1) / 2)
    bars, below = [], Counter[datetime]()
    for blame, title in BLAMES.items():
        bars += _bars(blames[blame], below, edges, 2 * half, blame, title)
        below += blames[blame]
    ranked = sorted(causes, key=lambda category: (-causes[category].total(), category))
    return Failures(
        step=_step(edges[1] - edges[0]),
        totals={blame: counts.total() for blame, counts in blames.items()},
        bars=bars,
        levels=[AxisLabel(percent(2 - n, 2), f"{n * half:,}") for n in range(3)],
        dates=_dates(edges),
        causes=[_series(category, causes[category], edges) for category in ranked[:MOST_CAUSES]],
        other_causes=len(ranked[MOST_CAUSES:]),
    )


def _series(category: Category, counts: Counter[datetime], edges: list[datetime]) -> Series:
    blame, title, _ = CATEGORIES[category]
    peak = max(counts.values())
    return Series(title, blame, counts.total(), peak, _bars(counts, Counter(), edges, peak, blame, title))


def _bars(
    counts: Counter[datetime], below: Counter[datetime], edges: list[datetime], top: int, blame: str, title: str
) -> list[Bar]:
    steps = len(edges) - 1
    return [
        Bar(
            blame, f"{title}: {count(counts[start], 'incident')} from {_day(start)}, {start:%H:%M} UTC",
            percent(index + 0.1, steps), percent(top - below[start] - counts[start], top), percent(0.8, steps),
            percent(counts[start], top),
        )
        for index, start in enumerate(edges[:-1])
        if counts[start]
    ]  # fmt: skip


def _dates(edges: list[datetime]) -> list[AxisLabel]:
    steps, span = len(edges) - 1, edges[-1] - edges[0]
    every = ceil(steps / LABELS)

    def label(at: datetime) -> str:
        return f"{at:%H:%M}" if span < timedelta(days=3) else f"{at:%b %Y}" if span > timedelta(days=300) else _day(at)

    return [
        AxisLabel(percent(index + 0.5, steps), label(edges[index])) for index in range(every // 2, steps - 1, every)
    ]


def _step(length: timedelta) -> str:
    return (count(length.days, "day") if length.days else count(length.seconds // 3600, "hour")).removeprefix("1 ")


def _day(at: datetime) -> str:
    return f"{at:%b} {at.day}"


def _round_up(value: float) -> int:
    unit: int = 10 ** max(0, floor(log10(max(value, 1))))
    return next(ceil(n * unit) for n in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if n * unit >= value)
