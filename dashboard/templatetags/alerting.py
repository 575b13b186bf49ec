from collections.abc import Iterator

from django import template

from alerts import destinations, routes
from alerts.models import Kind, Mute, Route, subject_of
from diagnosis.categories import BLAMES, CATEGORIES
from diagnosis.verdict import FINISHED
from history.models import Job

register = template.Library()


@register.simple_tag
def mute_of(job: Job) -> Mute | None:
    return Mute.objects.filter(subject=subject_of(job)).first()


@register.filter
def can_alert(job: Job) -> bool:
    """True if the job may still raise alerts. A finished job can if it is part of a run, which may be retried."""
    return not job.imported and (job.state not in FINISHED or bool(job.run_id)) and bool(routes.current())


@register.simple_tag
def route_states() -> set[str]:
    """The health states of the routes that are not paused."""
    return {routes.health(route).state for route in routes.current() if not route.paused_at}


@register.filter
def kinds_in_words(route: Route) -> str:
    labels = [dict(Kind.choices).get(kind, kind) for kind in route.kinds] or ["All alerts"]
    return ", ".join(dict.fromkeys([*labels, *[Kind.WEEKLY_SUMMARY.label] * route.weekly_summary]))


@register.filter
def filter_tags(route: Route) -> Iterator[str]:
    yield from (f"cluster {name}" for name in route.clusters)
    yield from (f"namespace {name}" for name in route.namespaces)
    yield from (f"{key}={value}" for key, value in sorted(route.labels.items()))
    yield from (BLAMES.get(blame, blame) for blame in route.blame)
    yield from (CATEGORIES[each].title if each in CATEGORIES else each for each in route.category)
    for name, least in (
        ("confidence", route.min_confidence),
        ("severity", route.min_severity),
        ("GPUs", route.min_gpus),
    ):
        if least:
            yield f"{name} ≥ {least}"


@register.filter
def destination(route: Route) -> str:
    found = destinations.by_type().get(route.type)
    return found.TITLE if found else route.type
