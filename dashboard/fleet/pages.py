"""The fleet's pages. The period and the namespace are in the URL, and carry over from page to page."""

from collections import Counter
from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.api import parameters
from dashboard.api.errors import Refusal, bad_parameter
from dashboard.corrections import notes
from dashboard.fleet import (
    accuracy,
    charts,
    errors,
    eviction_lists,
    evictions,
    goodput,
    losses,
    maps,
    nodes,
    trends,
    unknown_errors,
    windows,
)
from dashboard.fleet.tables import ALL
from dashboard.pages.choice import MOST_OPTIONS, Choice
from dashboard.pages.jobs import PAGE_SIZE
from dashboard.pages.period import period
from diagnosis.goodput.words import TITLES
from history.fleet import listing, ranking
from history.fleet.snapshot import snapshot
from history.fleet.window import USUAL, Window
from history.models import Incident, JobQuerySet

Context = dict[str, Any]

SHOWN = 10  # rows of a table that shares its page
VIEWS = {
    "nodes": "Suspect nodes",
    "map": "Map",
    "goodput": "Goodput",
    "losses": "Lost GPU hours",
    "evictions": "Evictions",
    "errors": "Recurring errors",
    "unknown": "Unknown errors",
}


class FilteredOut(Exception):
    """The page's subject exists, but not in the chosen cluster and namespace. The message says so."""


def _page(view: str, template: str = "") -> Callable[[Callable[..., Context]], Callable[..., HttpResponse]]:
    def decorate(content: Callable[..., Context]) -> Callable[..., HttpResponse]:
        @require_safe
        @wraps(content)
        def page(request: HttpRequest, **path: str) -> HttpResponse:
            reach, fields = scope.places(request.user), windows.Parameters.base_filters
            visible = scope.jobs_within(reach)
            query = QueryDict(mutable=True)
            query.update({key: request.GET[key] for key in fields if request.GET.get(key)})
            frame = {"view": view, "title": VIEWS[view], "views": VIEWS, "query": query} | _menus(visible, query)
            frame |= _period(request.GET)
            try:
                asked = parameters.read(query, {key: fields[key].field for key in fields})
                window = windows.window(reach, asked)
                with snapshot():
                    context = frame | {"window": window} | content(request, window, **path)
            except Refusal as refusal:
                return render(request, "fleet/base.html", frame | {"problem": refusal.body.error.message}, status=400)
            except FilteredOut as reason:
                return render(request, "fleet/filtered_out.html", frame | {"reason": reason})
            return render(request, f"fleet/{context.get('template') or template or view}.html", context)

        return page

    return decorate


def _period(query: QueryDict) -> Context:
    """The period control, and the other URL parameters that a change of filter keeps, such as the order."""
    control = period(query, usual=f"{USUAL.days}d")
    carried = [(name, value) for name, value in control.others if name not in windows.Parameters.base_filters]
    return {"period": control, "carried": carried}


def _menus(visible: JobQuerySet, query: QueryDict) -> Context:
    places = list(visible.order_by().values_list("cluster", "namespace").distinct())
    choices = []
    for index, name in enumerate(("cluster", "namespace")):
        values = sorted({each[index] for each in places} - {""})[:MOST_OPTIONS]
        if len(values) > 1 or name in query:
            chosen = query.get(name, "")
            options = {"": f"All {name}s"} | {value: value for value in (*values, chosen) if value}
            choices.append(Choice(name, name.title(), chosen, list(options.items())))
    return {"choices": choices, "several_clusters": len({cluster for cluster, _ in places}) > 1}


@_page("nodes")
def node_list(request: HttpRequest, window: Window) -> Context:
    order = "recent_faults" if request.GET.get("order") == "recent_faults" else "standing"
    ranked = listing.nodes(window, order=order)
    struck = [node for node in ranked if node.last_fault_at or node.flagged_since]
    faulty = sorted((node for node in ranked if node.faulty), key=attrgetter("faulty_since"), reverse=True)
    if order == "standing":  # faulty nodes have their own table, so suspects lead this one
        struck.sort(key=ranking.urgency)
    return {
        "order": order,
        "page": Paginator(struck, PAGE_SIZE).get_page(request.GET.get("page")),
        "faulty": faulty,
        "most_faulty": SHOWN,
        "total": len(ranked),
        "clean": sum(not (node.last_fault_at or node.faulty) for node in ranked),
        "standings": dict(Counter(node.standing for node in ranked)),
        "strikes": sum(node.strikes for node in struck),
        "most": max((max(node.strikes, node.expected_strikes) for node in struck), default=0),
    }


@_page("nodes", "node")
def node(request: HttpRequest, window: Window, node: str) -> Context:
    if not nodes.is_known(window, node) and nodes.is_known(_unfiltered(request, window), node):
        raise FilteredOut(f"No job that matches these filters has run on {node}.")
    found = nodes.detail(window, node)
    return {"node": found, "page": _latest(request, nodes.incidents(window, found))}


@_page("map")
def node_map(request: HttpRequest, window: Window) -> Context:
    by = request.GET.get("by") or "pool"
    if by not in ("pool", "zone"):
        raise bad_parameter("by", "Give pool or zone.")
    return {"by": by, "map": maps.draw(window, "zone" if by == "zone" else "pool"), "listed": maps.LISTED}


@_page("goodput")
def goodput_groups(request: HttpRequest, window: Window) -> Context:
    label = request.GET.get("label", "").strip()
    by = goodput.checked("by", goodput.LABEL + label if label else request.GET.get("by") or "namespace")
    rows = goodput.groups(window, slice(PAGE_SIZE + 1), by)
    return {
        "total": next(iter(goodput.groups(window, ALL, "fleet")), None),
        "rows": rows[:PAGE_SIZE],
        "has_more": len(rows) > PAGE_SIZE,
        "by": by,
        "label": by.removeprefix(goodput.LABEL) if by.startswith(goodput.LABEL) else "",
        "groupings": ("namespace", "owner", "job"),
        "parts": TITLES,
    }


@_page("losses")
def lost_hours(request: HttpRequest, window: Window) -> Context:
    order: losses.Order = "at_most" if request.GET.get("order") == "at_most" else "certain"
    causes = losses.by_cause(window, ALL, order)
    if cause := request.GET.get("cause"):
        if cause not in losses.CAUSES:
            raise bad_parameter("cause", "There is no such cause.")
        jobs = losses.by_job(window, slice(PAGE_SIZE), order, cause)
        total = next((each.jobs for each in causes if each.cause == cause), 0)
        return {"template": "losses_of_cause", "order": order, "cause": cause, "jobs": jobs, "job_count": total}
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
    if selection := eviction_lists.selection(request.GET):
        page = Paginator(eviction_lists.selected(window, selection), PAGE_SIZE).get_page(request.GET.get("page"))
        rows = eviction_lists.with_incidents(list(page))
        return {"template": "eviction_list", "selection": selection, "page": page, "rows": rows}
    counts, unprotected = evictions.counts(window, ALL), evictions.unprotected(window, ALL)
    return {
        "total": sum(row.evictions for row in counts),
        "spot": sum(row.evictions for row in counts if row.capacity == "spot"),
        "preventable": sum(job.evictions for job in unprotected),
        "splits": eviction_lists.splits(counts, SHOWN),
        "annotations": sorted({job.annotation for job in unprotected}),
        "page": Paginator(unprotected, 2 * SHOWN).get_page(request.GET.get("page")),
    }


@_page("errors")
def error_list(request: HttpRequest, window: Window) -> Context:
    page = Paginator(errors.groups(window), PAGE_SIZE).get_page(request.GET.get("page"))
    return {"page": page, "errors": errors.described(window, list(page))}


@_page("errors", "error")
def error(request: HttpRequest, window: Window, fingerprint: str) -> Context:
    if not fingerprint.isalnum():
        raise Http404
    if (first := window.few(Incident).filter(fingerprint=fingerprint).order_by("at").first()) is None:
        if _unfiltered(request, window).few(Incident).filter(fingerprint=fingerprint).exists():
            raise FilteredOut("No job that matches these filters has had this error.")
        raise Http404
    page = _latest(request, window.few_incidents().filter(fingerprint=fingerprint))
    return {"first": first, "page": page, "notes": notes.across(window.jobs, [first])[0]}


@_page("unknown")
def unknown_error_list(request: HttpRequest, window: Window) -> Context:
    page = Paginator(unknown_errors.groups(window), PAGE_SIZE).get_page(request.GET.get("page"))
    found = unknown_errors.described(list(page))
    signatures = (row.signature and unknown_errors.as_block(row.signature) for row in found)
    rows = list(zip(found, signatures, notes.across(window.jobs, found), strict=True))
    rates = [(rate, f"{rate.share:.1%}") for rate in accuracy.by_confidence(window, ALL)]
    return {"page": page, "rows": rows, "rates": rates}


def _unfiltered(request: HttpRequest, window: Window) -> Window:
    return windows.window(scope.places(request.user), {"since": window.since, "until": window.until})


def _latest(request: HttpRequest, incidents: QuerySet[Incident]) -> "Page[Incident]":
    rows = incidents.select_related("job").defer("job__digest_data", "job__search", "job__labels")
    return Paginator(rows.order_by("-at", "-id"), PAGE_SIZE).get_page(request.GET.get("page"))
