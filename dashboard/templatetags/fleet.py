from collections.abc import Iterable
from html import escape

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString

from dashboard.fleet import avoiding, charts, maps
from dashboard.fleet.losses import CAUSES
from diagnosis.fleet import strikes
from diagnosis.words import gpu_name
from history.fleet import suspects

register = template.Library()

register.filter("percent_of", charts.percent)
register.filter("counts_against_node", strikes.counts)
register.filter("suspect_nodes", suspects.of_job)
register.filter("nodes_to_avoid", avoiding.of_job)
register.filter("gpu_name", gpu_name)

_ENDINGS = {"marked": "Marked repaired", "deleted": "Node deleted", "lapsed": "Not seen again by"}


@register.filter
def ending_title(ending: str) -> str:
    return _ENDINGS.get(ending, ending.capitalize())


@register.filter
def state_title(state: maps.State) -> str:
    return maps.STATES[state]


@register.filter
def share_of(part: float, whole: float) -> str:
    return f"{amount(100 * part / whole)}%"


@register.filter
def cause_title(cause: str) -> str:
    return CAUSES[cause][0]


@register.filter
def cause_blame(cause: str) -> str:
    return CAUSES[cause][1]


@register.filter
def amount(value: float) -> str:
    """Two significant figures below 10, and a whole number from there."""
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
    """The URL of a fleet page or CSV, keeping the current filters. An empty value removes that parameter."""
    query = context["query"].dict() | changes
    return reverse(name, args=args, query={key: value for key, value in query.items() if value})


@register.filter
def largest(rows: Iterable[object], field: str) -> float:
    return max((getattr(row, field) or 0 for row in rows), default=0)


@register.simple_tag(takes_context=True)
def node_link_parts(context: template.Context, cluster: str) -> tuple[str, str]:
    """What goes before and after a node's name in its page's URL. Reversing thousands of them is slow."""
    path, _, query = fleet_url(context, "fleet-node", "-", cluster=cluster).partition("?")
    return path.removesuffix("-/"), f"/?{query}"


@register.simple_tag
def map_cells(cells: list[maps.Cell], link: tuple[str, str]) -> SafeString:
    """A template's loop takes several times as long over thousands of nodes. Only the first is a tab stop."""
    before, after = map(escape, link)
    links = (
        f'<a class="cell {cell.state}" href="{before}{escape(cell.name)}{after}" title="{escape(cell.title)}"'
        + (' tabindex="-1"></a>' if place else "></a>")
        for place, cell in enumerate(cells)
    )
    return SafeString("".join(links))
