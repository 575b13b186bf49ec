"""What the fleet adds up, straight from the jobs' rows.

Each job is counted in one place and one batch, so even counts of distinct jobs can be added.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, get_args

from django.db.models import Case, Count, F, Max, Q, Sum, Value, When

from diagnosis.categories import EVICTIONS
from diagnosis.corrections.suggesting import phrase_for
from diagnosis.fleet.losses import CANNOT_START, Kind
from diagnosis.goodput.figures import PARTS
from history.fleet.models import Eviction, Loss, NodeUsage, RunInterval, TimeUse
from history.fleet.window import Window
from history.models import Incident

VERSION = 1  # raise it when a measure changes, to rebuild the stored rollups

SIZES = [0, 1, 9, 33, 129, 513]  # the fewest GPUs of each class
USES = ("held", *PARTS)
LOSSES = ("certain", "at_most", *get_args(Kind))
_PLACE = ("job__cluster", "job__namespace")
_ROUNDING = 0.002  # seconds; a verdict's times are rounded to milliseconds

Row = tuple[str, str, Any, Sequence[Any]]  # a cluster, a namespace, a key and its values


def joined(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(lists))


def distinct(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(set(chain.from_iterable(lists)))


class Measure(NamedTuple):
    name: str
    rows: Callable[[Window], Iterable[Row]]
    columns: dict[str, Callable[[Any], Any]]  # each value's name, and the function that combines several

    def merged(self, parts: dict[Any, list[Sequence[Any]]]) -> dict[Any, Sequence[Any]]:
        ways = self.columns.values()
        return {
            key: [way(column) for way, column in zip(ways, zip(*own, strict=True), strict=True)] if own[1:] else own[0]
            for key, own in parts.items()
        }


def _sums(*names: str) -> dict[str, Callable[[Any], Any]]:
    return dict.fromkeys(names, sum)


def _grouped(rows: Any, key: Sequence[str], values: Iterable[Any]) -> Iterator[Row]:
    """Groups rows by cluster, namespace and the `key` columns, and aggregates `values`."""
    columns = list(dict.fromkeys((*_PLACE, *key)))
    positions = [columns.index(each) for each in key]
    for row in rows.values_list(*columns).annotate(**{f"value_{n}": each for n, each in enumerate(values)}):
        yield row[0], row[1], tuple([row[n] for n in positions]), row[len(columns) :]


def _jobs() -> Count:
    return Count("job", distinct=True)


def lost_hours(window: Window) -> dict[str, Sum]:
    """Aggregates over Loss rows, one for each name in LOSSES."""
    lost = F("gpus") * window.hours()
    certain = Sum(lost, filter=~Q(kind="failed_attempt"), default=0.0)
    kinds = {kind: Sum(lost, filter=Q(kind=kind), default=0.0) for kind in get_args(Kind)}
    return {"certain": certain, "at_most": Sum(lost), **kinds}


def used_hours(window: Window) -> dict[str, Sum]:
    """Aggregates over TimeUse rows, one for each name in USES."""
    return {kind: Sum(F("gpus") * window.hours(), filter=Q(kind=kind), default=0.0) for kind in USES}


def _losses(key: Sequence[str], window: Window) -> Iterator[Row]:
    return _grouped(window.stretches(Loss), key, [_jobs(), *lost_hours(window).values()])


def _uses(key: Sequence[str], window: Window) -> Iterator[Row]:
    return _grouped(window.stretches(TimeUse), key, [_jobs(), *used_hours(window).values()])


def node_hours(window: Window) -> Iterable[tuple[str, str, str, float]]:
    """By cluster, namespace and node."""
    rows: Iterable[Any] = window.stretches(NodeUsage).values_list(*_PLACE, "node").annotate(hours=Sum(window.hours()))
    return rows


def _failures(seconds: int, window: Window) -> Iterator[Row]:
    """Counts incidents by time step, category and blame. A step is `seconds` long."""
    rows = window.incidents().values_list(*_PLACE, "at", "category", "blame")
    for cluster, namespace, at, category, blame in rows:
        yield cluster, namespace, (int(at.timestamp() // seconds) * seconds, category, blame), [1]


def _size() -> Case:
    below = [When(job__gpus__lt=start, then=Value(index)) for index, start in enumerate(SIZES[1:])]
    return Case(*below, default=Value(len(SIZES) - 1))


def _running(window: Window) -> Iterator[Row]:
    return _grouped(window.stretches(RunInterval).annotate(size=_size()), ["size"], [_jobs(), Sum(window.hours())])


def _interruptions(window: Window) -> Iterator[Row]:
    rows = window.incidents().exclude(category__in=CANNOT_START).annotate(size=_size())
    return _grouped(rows, ["size"], [Count("id"), Count("id", filter=Q(blame="cluster"))])


def _evictions(window: Window) -> Iterator[Row]:
    rows = Eviction.objects.filter(job__in=window.jobs, at__range=(window.since.timestamp(), window.until.timestamp()))
    key = ["job__cluster", "category", "actor", "pool", "capacity"]
    return _grouped(rows, key, [Count("id"), _jobs(), Max("at")])


def _confidences(window: Window) -> Iterator[Row]:
    """Counts incidents and corrections by our original confidence."""
    rows = window.incidents().values_list(*_PLACE, "confidence", "said_confidence")
    counts = rows.annotate(left=Count("id", filter=Q(corrected_by="")), every=Count("id"))
    for cluster, namespace, confidence, said, left, every in counts:
        yield cluster, namespace, confidence, [left, 0]
        yield cluster, namespace, said, [every - left, every - left]


def error_incidents(rows: Any) -> Any:
    """Leaves out evictions, which have their own page."""
    return rows.exclude(category__in=EVICTIONS).exclude(fingerprint="")


def _errors(window: Window) -> Iterator[Row]:
    values = [_jobs(), Count("id"), Max("at"), Max("id")]
    for cluster, namespace, key, row in _grouped(error_incidents(window.incidents()), ["fingerprint"], values):
        yield cluster, namespace, key[0], [*row, [namespace]]


def _unknown_errors(window: Window) -> Iterator[Row]:
    """Groups unrecognised errors by their message without numbers, paths and quoted names."""
    rows = window.incidents().filter(unrecognised=True)
    incidents = list(rows.values_list(*_PLACE, "job", "message", "at", "id", "category", "corrected_by"))
    at_most, certain = _lost_to_incidents(window.only({row[2] for row in incidents}))
    phrase_of, counted = cache(phrase_for), set()
    for cluster, namespace, job, message, at, id, category, corrected_by in incidents:
        phrase = phrase_of(message)
        jobs, place_in_time = int((job, phrase) not in counted), [at.timestamp(), id]
        counted.add((job, phrase))
        corrections = [[*place_in_time, category]] if corrected_by else []
        yield cluster, namespace, phrase, [at_most[id], certain[id], jobs, 1, place_in_time, place_in_time, corrections]


def _lost_to_incidents(window: Window) -> tuple[dict[int, float], dict[int, float]]:
    """GPU hours lost at most and for certain, by Incident id. A loss names no incident, so it is matched by time."""
    times: dict[tuple[int, str], list[tuple[float, int]]] = defaultdict(list)
    incidents = Incident.objects.filter(job__in=window.jobs).order_by("at", "id")
    for id, job, category, at in incidents.values_list("id", "job", "category", "at"):
        times[job, category].append((at.timestamp(), id))
    at_most: dict[int, float] = defaultdict(float)
    certain: dict[int, float] = defaultdict(float)
    losses = window.stretches(Loss).annotate(hours=F("gpus") * window.hours())
    for job, cause, kind, end, hours in losses.values_list("job", "cause", "kind", "end", "hours"):
        if not (own := times.get((job, cause))):
            continue
        # A failed attempt is charged to the incident that ends it, and any other loss to the incident before it.
        following = bisect_left(own, (end - _ROUNDING,))
        _, id = own[min(following, len(own) - 1) if kind == "failed_attempt" else max(following - 1, 0)]
        at_most[id] += hours
        certain[id] += 0 if kind == "failed_attempt" else hours
    return at_most, certain


LOST_BY_CAUSE = Measure("lost-by-cause", partial(_losses, ["cause"]), _sums("jobs", *LOSSES))
LOST_BY_NAMESPACE = Measure("lost-by-namespace", partial(_losses, _PLACE), _sums("jobs", *LOSSES))
USED_BY_NAMESPACE = Measure("used-by-namespace", partial(_uses, _PLACE), _sums("jobs", *USES))
USED_BY_OWNER = Measure("used-by-owner", partial(_uses, ["job__cluster", "job__owner"]), _sums("jobs", *USES))
FAILURES = {  # by the seconds of a step
    hours * 3600: Measure(f"failures-{hours}h", partial(_failures, hours * 3600), _sums("incidents"))
    for hours in (1, 6, 24)
}
RUNNING = Measure("running", _running, _sums("jobs", "hours"))
INTERRUPTIONS = Measure("interruptions", _interruptions, _sums("every", "of_cluster"))
EVICTED = Measure("evicted", _evictions, _sums("evictions", "jobs") | {"last_at": max})
CONFIDENCES = Measure("confidences", _confidences, _sums("incidents", "corrected"))
ERRORS = Measure(
    "errors", _errors, _sums("jobs", "incidents") | {"last_at": max, "example": max, "namespaces": distinct}
)
UNKNOWN_ERRORS = Measure(
    "unknown-errors",
    _unknown_errors,
    _sums("at_most", "certain", "jobs", "incidents") | {"oldest": min, "latest": max, "corrections": joined},
)
ALL = (
    LOST_BY_CAUSE, LOST_BY_NAMESPACE, USED_BY_NAMESPACE, USED_BY_OWNER, *FAILURES.values(), RUNNING, INTERRUPTIONS,
    EVICTED, CONFIDENCES, ERRORS, UNKNOWN_ERRORS,
)  # fmt: skip
NODE_HOURS = "node-hours"  # its rollups are two lists: of NodeNumber ids, and of hours
