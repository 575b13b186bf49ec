"""The list of jobs. Its filters, order and page are in the URL."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.filters import NEEDS_ATTENTION, JobFilter
from dashboard.live import versions
from dashboard.pages.choice import MOST_OPTIONS, Choice
from dashboard.pages.period import period
from dashboard.pages.rows import row
from dashboard.pages.words import BLAMES
from diagnosis.categories import CATEGORIES
from diagnosis.verdict import State
from history.fields import as_stored

PAGE_SIZE = 50
SORTS = {
    "": ("Most urgent", ["-attention", "-active_at"]),
    "recent": ("Latest activity", ["-active_at"]),
    "created": ("Newest", ["-created_at"]),
    "gpus": ("Most GPUs", ["-gpus", "-replicas"]),
    "name": ("Name", ["name"]),
}
_LIVE = ["pending", "suspended", "running", "restarting"]
_FACETS = ("namespace", "owner", "kind", "cluster", "stored_state", "attention")  # in the order of job_facets

Group = Mapping[str, Any]  # one combination of _FACETS, with its count under `jobs`


class Preset(NamedTuple):
    """A preset filter above the list, such as "Failed"."""

    title: str
    query: str
    tally: int
    current: bool


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    visible = scope.visible_jobs(request.user)
    version = versions.of_list(visible)  # read before the jobs, so that a change in between is fetched again
    query = _without_blanks(request.GET)
    job_filter = JobFilter(query, visible, request=request)
    found = job_filter.qs if job_filter.is_valid() else visible.none()
    sort = query.get("sort", "") if query.get("sort") in SORTS else ""
    shown = Paginator(found.order_by(*SORTS[sort][1], "-id"), PAGE_SIZE).get_page(query.get("page"))
    facets = visible.annotate(stored_state=as_stored("state")).order_by().values(*_FACETS)
    groups = list(facets.annotate(jobs=Count("*")))
    views = _views(groups, query)
    choices = _choices(groups, query)
    offered = {"q", "mine", "since", "until", *(choice.name for choice in choices)}
    rows = [row(job) for job in shown]
    context = {
        "version": version,
        "page": shown,
        "rows": rows,
        "any_progress": any(each.reached for each in rows),
        "several_clusters": "cluster" in offered,
        "views": views,
        "choices": choices,
        "period": period(query),
        "sort": Choice("sort", "Sort", sort, [(key, title) for key, (title, _) in SORTS.items()]),
        "carried": [(key, each) for key in job_filter.filters if key not in offered for each in query.getlist(key)],
        "narrowed": any(key in query for key in job_filter.filters),
        "errors": job_filter.errors,
        "first_start": not views[0].tally,
        "clusters": [] if views[0].tally else scope.visible_clusters(request.user),
    }
    return render(request, "jobs/page.html", context)


def _without_blanks(query: QueryDict) -> QueryDict:
    kept = QueryDict(mutable=True)
    for key, values in query.lists():
        if given := [value for value in values if value]:
            kept.setlist(key, given)
    return kept


def _views(groups: Sequence[Group], query: QueryDict) -> list[Preset]:
    kinds: dict[str, tuple[dict[str, list[str]], Sequence[Group]]] = {
        "All": ({}, groups),
        "Needs attention": ({"attention": ["true"]}, [g for g in groups if g["attention"] >= NEEDS_ATTENTION]),
        "Active": ({"state": _LIVE}, [g for g in groups if g["stored_state"] in _LIVE]),
        "Failed": ({"state": ["failed"]}, [g for g in groups if g["stored_state"] == "failed"]),
    }
    now = {key: query.getlist(key) for key in ("attention", "state") if key in query}
    views = []
    for title, (parameters, shown) in kinds.items():
        target = QueryDict(mutable=True)
        for key, values in parameters.items():
            target.setlist(key, values)
        views.append(Preset(title, target.urlencode(), sum(group["jobs"] for group in shown), now == parameters))
    return views


def _choices(groups: Sequence[Group], query: QueryDict) -> list[Choice]:
    menus: dict[str, tuple[str, Any]] = {}
    for name in ("cluster", "namespace", "owner", "kind"):
        values = sorted({group[name] for group in groups} - {""})[:MOST_OPTIONS]
        if len(values) > 1 or name in query:
            menus[name] = (name.title(), {value: value for value in values})
    menus |= {
        "state": ("State", {state: state.title() for state in get_args(State)}),
        "blame": ("Fault", BLAMES),
        "category": ("Cause", {key: meaning.title for key, meaning in CATEGORIES.items()}),
    }
    choices = []
    for name, (label, options) in menus.items():
        if len(query.getlist(name)) <= 1:  # a menu cannot show several values, so those go in hidden fields
            chosen = query.get(name, "")
            unknown = [(chosen, chosen)] if chosen and chosen not in options else []
            choices.append(Choice(name, label, chosen, [("", label), *options.items(), *unknown]))
    return choices
