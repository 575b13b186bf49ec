from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from dashboard.pages import words
from diagnosis import catalog, times
from diagnosis.categories import CATEGORIES, Blame, Category
from diagnosis.verdict import FirstFailure
from diagnosis.words import (
    ROLES,
    beside,
    claim,
    count,
    ending,
    file_and_line,
    line_of_code,
    next_step,
    particulars,
    ranks,
    replica_label,
    rival_name,
    with_rank,
)
from history.models import Gap

register = template.Library()

register.filter("beside", beside)
register.filter("claim", claim)
register.filter("replica_label", replica_label)
register.filter("ending", ending)
register.filter("file_and_line", file_and_line)
register.filter("line_of_code", line_of_code)
register.filter("next_step", next_step)
register.filter("particulars", particulars)
register.filter("ranks", ranks)
register.filter("rival_name", rival_name)
register.filter("aftermath", words.aftermath)
register.filter("counted", lambda number, names: count(number, *names.split(",")))


@register.filter
def when(at: datetime | float | None, style: str = "full") -> str:
    """A <time> in UTC. static/js/times.js rewrites it in the reader's zone and in `style`: full, exact, short, ago."""
    moment = times.moment(at) if isinstance(at, int | float) else at
    if not moment:
        return ""
    text = f"{moment:%b} {moment.day}, {moment:%H:%M:%S} UTC"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', moment.isoformat(), style, text)


@register.filter
def lasted(start: datetime, end: datetime | None) -> str:
    return times.duration(max(0, ((end or timezone.now()) - start).total_seconds()))


@register.filter
def jobs_alive_in(gap: Gap) -> str:
    """The address of the list of jobs that a gap touched. Its ends are rounded outwards to whole seconds."""
    since, until = (f"{at:%Y-%m-%dT%H:%M:%SZ}" for at in (gap.start, gap.end + timedelta(seconds=1)))
    query = {"cluster": gap.cluster, "namespace": gap.namespace, "since": since, "until": until}
    return reverse("jobs", query={key: value for key, value in query.items() if value})


@register.filter
def cause(category: Category) -> str:
    return CATEGORIES[category].title


@register.filter
def fault(blame: Blame) -> str:
    return words.BLAMES[blame]


@register.filter
def role(name: str) -> str:
    return ROLES[name]


@register.filter
def origin(failure: FirstFailure) -> str:
    """The replica and the rank, as far as they are known."""
    return with_rank(replica_label(failure.replica or ""), failure.rank, failure.local_rank)


@register.filter
def rule_sentence(rule: str) -> str:
    """The rule's description, or "" if the verdict was made by a release with other rules."""
    return _rule_sentences().get(rule, "")


@cache
def _rule_sentences() -> dict[str, str]:
    return {rule.id: rule.sentence for rule in catalog.rules()}


@register.simple_tag
def modules(*names: str) -> str:
    """Preloads JavaScript modules, which saves a round trip for each level of imports."""
    return format_html_join("", '<link rel="modulepreload" href="{}">', ([static(f"js/{name}.js")] for name in names))


@register.simple_tag(takes_context=True)
def here(context: template.Context, **changes: Any) -> str:
    """A link to this job's page that keeps the selected incident and sets these parameters."""
    query = context["pinned"] | changes
    return "?" + urlencode({key: value for key, value in query.items() if value not in (None, "")})


@register.filter
def run_key(place: Any) -> str:
    """Names the container run of a step or an affected pod, as in the `run` parameter."""
    return "" if place.restart is None else f"{place.container or ''}/{place.restart}"
