"""The page of one job. Whatever is selected on it is in the URL."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header, urlencode
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.corrections import notes
from dashboard.live import versions
from dashboard.pages import evidence, gaps, links, summary, tracebacks, training, words
from dashboard.pages.meter import meter
from dashboard.pages.saved import saved
from diagnosis.verdict import Incident
from diagnosis.words import controller_reason, rank_groups_to_show, why_not_counted
from history.models import Job
from ingest.files import exporting

MOST_ATTEMPTS = 20


@require_safe
def page(request: HttpRequest, uid: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    current = saved(job)
    verdict, incident = current.verdict, current.incident(request.GET.get("incident"))
    backoff = meter(verdict.retries, verdict.state, verdict.incidents)
    pinned = {"incident": incident.id} if incident else {}
    address = request.build_absolute_uri(f"{request.path}?{urlencode(pinned)}".rstrip("?"))
    context = {
        "job": job,
        "version": versions.of_job(job),
        "verdict": verdict,
        "incident": incident,
        "failure": incident and incident.first_failure,
        "picker": _picker(verdict.incidents, incident),
        "headline": incident and words.headline(incident.first_failure, verdict.replicas),
        "traceback": incident and tracebacks.traceback(job, incident.first_failure),
        "rank_groups": incident and rank_groups_to_show(incident),
        "reason": controller_reason(verdict),
        "needs_attention": any(finding.severity != "info" for finding in verdict.findings),
        "meter": backoff,
        "reached": training.progress_summary(verdict.progress, verdict.state, verdict.findings),
        "loss_is_nan": verdict.progress and training.ends_in_nan(current.series),
        "not_counted": why_not_counted(verdict),
        "unwatched": gaps.unwatched(job),
        "pinned": pinned,
        "notes": incident and notes.on_job(job, [incident.first_failure]),
        "attempts": _attempts(request, job),
        "links": links.links(job, incident.first_failure if incident else None, verdict.run),
        "summary": summary.markdown(verdict, incident, backoff, job.cluster, address),
    }
    return render(request, "job/page.html", context | evidence.context(job, verdict, incident, request.GET))


@require_safe
def export(request: HttpRequest, uid: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    headers = {"Content-Disposition": content_disposition_header(True, f"{exporting.name_of(job)}.tar.gz")}
    return HttpResponse(exporting.archive(job), content_type="application/gzip", headers=headers)


def _picker(incidents: list[Incident], chosen: Incident | None) -> list[Incident | None]:
    """The incidents to offer: the first, the last, and the chosen one with its neighbours. None marks a gap."""
    if chosen is None or len(incidents) < 2:
        return []
    offered: list[Incident | None] = []
    for index, each in enumerate(incidents):
        near = abs(each.number - chosen.number) <= 1
        if near or each.ended_job or index in (0, len(incidents) - 1) or len(incidents) <= 5:
            offered.append(each)
        elif offered[-1]:
            offered.append(None)
    return offered


def _attempts(request: HttpRequest, job: Job) -> list[Job]:
    if not job.run_id:
        return []
    newest = list(scope.visible_jobs(request.user).filter(run_id=job.run_id).order_by("-created_at")[:MOST_ATTEMPTS])
    return newest[::-1] if len(newest) > 1 else []
