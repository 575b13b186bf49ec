"""The fleet's pages. The period and the namespace are in the URL, and go from one page to the next."""

from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.api import parameters
from dashboard.api.errors import Refusal
from dashboard.fleet import charts, errors, evictions, losses, nodes, trends, windows
from dashboard.fleet.tables import ALL
from dashboard.pages.jobs import MOST_OPTIONS, PAGE_SIZE, Choice
from diagnosis.categories import CATEGORIES
from history.fleet import ranking
from history.fleet.window import Window
from history.models import Incident, JobQuerySet

Context = dict[str, Any]

SHOWN = 10  # rows of a table that shares its page
VIEWS = {"nodes": "Suspect nodes", "losses": "Lost GPU hours", "evictions": "Evictions", "errors": "Recurring errors"}
_AGES = {"24h": "Last 24 hours", "7d": "Last 7 days", "": "Last 30 days", "90d": "Last 90 days", "365d": "Last year"}


def _page(view: str, template: str = "") -> Callable[[Callable[..., Context]], Callable[..., HttpResponse]]:
    def decorate(content: Callable[..., Context]) -> Callable[..., HttpResponse]:
        @require_safe
        @wraps(content)
        def page(request: HttpRequest, **path: str) -> HttpResponse:
            visible, fields = scope.visible_jobs(request.user), windows.Parameters.base_filters
            query = QueryDict(mutable=True)
            query.update({key: request.GET[key] for key in fields if request.GET.get(key)})
            frame = {"view": view, "title": VIEWS[view], "views": VIEWS, "query": query} | _menus(visible, query)
            try:
                window = windows.window(visible, parameters.read(query, {key: fields[key].field for key in fields}))
            except Refusal as refusal:
                return render(request, "fleet/base.html", frame | {"problem": refusal.body.error.message}, status=400)
            context = frame | {"window": window} | content(request, window, **path)
            return render(request, f"fleet/{template or view}.html", context)

        return page

    return decorate


def _menus(visible: JobQuerySet, query: QueryDict) -> Context:
    places = list(visible.order_by().values_list("cluster", "namespace").distinct())
    menus = {"since": _AGES}
    for index, name in enumerate(("cluster", "namespace")):
        values = sorted({each[index] for each in places} - {""})[:MOST_OPTIONS]
        if len(values) > 1 or name in query:
            menus[name] = {"": f"All {name}s"} | {value: value for value in values}
    choices = []
    for name, options in menus.items():
        chosen = query.get(name, "")
        unknown = {} if chosen in options else {chosen: f"From {chosen}" if name == "since" else chosen}
        choices.append(
            Choice(name, "Period" if name == "since" else name.title(), chosen, [*(options | unknown).items()])
        )
    return {"choices": choices, "several_clusters": len({cluster for cluster, _ in places}) > 1}


@_page("nodes")
def node_list(request: HttpRequest, window: Window) -> Context:
    ranked = ranking.rank(window)
    struck = [node for node in ranked if node.strikes or node.flagged_since]
    return {
        "page": Paginator(struck, PAGE_SIZE).get_page(request.GET.get("page")),
        "total": len(ranked),
        "clean": len(ranked) - len(struck),
        "standings": dict(Counter(node.standing for node in ranked)),
        "strikes": sum(node.strikes for node in struck),
        "most": max((max(node.strikes, node.expected_strikes) for node in struck), default=0),
    }


@_page("nodes", "node")
def node(request: HttpRequest, window: Window, node: str) -> Context:
    found = nodes.detail(window, node)
    return {"node": found, "page": _latest(request, nodes.incidents(window, found))}


@_page("losses")
def lost_hours(request: HttpRequest, window: Window) -> Context:
    order: losses.Order = "at_most" if request.GET.get("order") == "at_most" else "certain"
    causes = losses.by_cause(window, ALL, order)
    return {
        "order": order,
        "total": losses.total(causes),
        "causes": causes[:SHOWN],
        "namespaces": losses.by_namespace(window, slice(SHOWN), order),
        "jobs": losses.by_job(window, slice(SHOWN), order),
        "chart": charts.failures(trends.failures(window, ALL), trends.edges(window)),
        "sizes": trends.interruptions(window, ALL),
    }


@_page("evictions")
def eviction_list(request: HttpRequest, window: Window) -> Context:
    rows, unprotected = evictions.counts(window, ALL), evictions.unprotected(window, ALL)
    actors, pools, capacities = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        by = "" if row.actor in (None, "a drain") else f" · {row.actor}"
        actors[CATEGORIES[row.category].title + by] += row.evictions
        pools[row.pool or "No pool label"] += row.evictions
        capacities[row.capacity.replace("_", "-").capitalize()] += row.evictions
    splits = {"By who did it": actors, "By node pool": pools, "By capacity": capacities}
    return {
        "total": actors.total(),
        "spot": capacities["Spot"],
        "preventable": sum(job.evictions for job in unprotected),
        "splits": {title: counts.most_common(SHOWN) for title, counts in splits.items()},
        "annotations": sorted({job.annotation for job in unprotected}),
        "page": Paginator(unprotected, 2 * SHOWN).get_page(request.GET.get("page")),
    }


@_page("errors")
def error_list(request: HttpRequest, window: Window) -> Context:
    return {"page": Paginator(errors.recurring(window, ALL), PAGE_SIZE).get_page(request.GET.get("page"))}


@_page("errors", "error")
def error(request: HttpRequest, window: Window, fingerprint: str) -> Context:
    ever = Incident.objects.filter(job__in=window.jobs, fingerprint=fingerprint)
    if not fingerprint.isalnum() or (first := ever.order_by("at").first()) is None:
        raise Http404
    return {"first": first, "page": _latest(request, window.incidents().filter(fingerprint=fingerprint))}


def _latest(request: HttpRequest, incidents: QuerySet[Incident]) -> "Page[Incident]":
    rows = incidents.select_related("job").defer("job__digest_data", "job__search", "job__labels")
    return Paginator(rows.order_by("-at", "-id"), PAGE_SIZE).get_page(request.GET.get("page"))
