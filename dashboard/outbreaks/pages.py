"""The list of outbreaks, and the page of one."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import scope
from diagnosis.outbreaks.failures import Failure
from history.models import Job
from history.outbreaks import reading

OUTBREAKS_A_PAGE, JOBS_A_PAGE = 25, 50
MOST_NAMED = 8


class AffectedJob(NamedTuple):
    job: Job
    first: Failure
    incidents: int


def outbreak_or_404(id: str, jobs: QuerySet[Job]) -> reading.Seen:
    if (seen := reading.by_id(id, jobs)) is None:
        raise Http404("No outbreak that you may see has this id.")
    return seen


@require_safe
def outbreak_list(request: HttpRequest) -> HttpResponse:
    jobs = scope.visible_jobs(request.user)
    rows = reading.listed(jobs).order_by("-began", "-outbreak_id")
    page = Paginator(list(rows), OUTBREAKS_A_PAGE).get_page(request.GET.get("page"))
    outbreaks = reading.by_ids([row.outbreak_id for row in page], jobs)
    return render(request, "outbreaks/list.html", {"page": page, "outbreaks": outbreaks})


@require_safe
def outbreak(request: HttpRequest, outbreak_id: str) -> HttpResponse:
    visible = scope.visible_jobs(request.user)
    seen = outbreak_or_404(outbreak_id, visible)
    by_job = defaultdict(list)
    for failure in sorted(seen.failures, key=lambda each: (each.at, each.id)):
        by_job[failure.job].append(failure)
    page = Paginator(list(by_job), JOBS_A_PAGE).get_page(request.GET.get("page"))
    affected = visible.filter(id__in=seen.outbreak.failures.values("job"))
    shown = {job.uid: job for job in affected.filter(uid__in=list(page)).defer("search", "digest_data")}
    sizes = list(affected.values_list("namespace", "gpus"))
    context = {
        "outbreak": seen.outbreak,
        "about": seen.description,
        "page": page,
        "rows": [AffectedJob(shown[uid], by_job[uid][0], len(by_job[uid])) for uid in page if uid in shown],
        "gpus": sum(gpus for _, gpus in sizes),
        "namespaces": Counter(namespace for namespace, _ in sizes).most_common(),
        "most_named": MOST_NAMED,
    }
    return render(request, "outbreaks/page.html", context)
