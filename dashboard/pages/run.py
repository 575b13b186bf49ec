"""The page of one run: its attempts, what each cost, and the goodput of them all."""

from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.live import versions
from dashboard.pages.rows import row
from diagnosis.goodput import figures


@require_safe
def page(request: HttpRequest, run_id: str) -> HttpResponse:
    visible = scope.visible_jobs(request.user)
    version = versions.of_list(visible)  # read before the jobs, so that a change in between is fetched again
    attempts = visible.none() if "\0" in run_id else visible.filter(run_id=run_id).defer("search")
    rows = [row(job) for job in attempts.order_by("created_at", F("attempt").asc(nulls_first=True), "id")]
    if not rows:
        raise Http404
    measured = [each.digest.goodput for each in rows if each.digest.goodput]
    context = {
        "version": version,
        "rows": rows,
        "last": rows[-1],
        "run": rows[-1].digest.run,
        "goodput": figures.total(measured),
        "unmeasured": len(rows) - len(measured),
        "furthest": next((each for each in reversed(rows) if each.reached), None),
    }
    return render(request, "run/page.html", context)
