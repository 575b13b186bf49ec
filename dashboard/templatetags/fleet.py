from django import template
from django.urls import reverse

from dashboard.fleet import charts
from diagnosis.categories import CATEGORIES
from diagnosis.fleet import labels, strikes
from history.fleet.models import Suspect
from history.models import Job

register = template.Library()

register.filter("percent_of", charts.percent)
register.filter("counts_against_node", strikes.counts)

_CAUSES: dict[str, tuple[str, str]] = {
    **{category: (meaning.title, meaning.blame) for category, meaning in CATEGORIES.items()},
    "slow_start": ("Replicas slow to start", "cluster"),
    "stall": ("Stalled", "open"),
}


@register.filter
def cause_title(cause: str) -> str:
    return _CAUSES[cause][0]


@register.filter
def cause_blame(cause: str) -> str:
    return _CAUSES[cause][1]


@register.filter
def amount(value: float) -> str:
    """To about two figures, or whole."""
    if 0 < value < 0.01:
        return "< 0.01"
    return f"{value:,.0f}" if value >= 10 or value == 0 else f"{value:.2g}"


@register.filter
def odds(chance: float) -> str:
    if chance < 1e-6:
        return "under 1 in a million"
    return "likely" if chance > 0.5 else f"1 in {float(f'{1 / chance:.2g}'):,.0f}"


@register.simple_tag(takes_context=True)
def fleet_url(context: template.Context, name: str, *args: str, **changes: str) -> str:
    """A page or file of the fleet, over the same period."""
    query = context["query"].dict() | changes
    return reverse(name, args=args, query=query)


@register.simple_tag
def suspect_node(job: Job, node: str | None) -> Suspect | None:
    return Suspect.objects.filter(cluster=job.cluster, node=node).first() if labels.is_node_name(node) else None
