"""Muting and unmuting a job's alerts. Anyone who may see the job may do so."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from alerts.models import Mute, subject_of
from dashboard.access import scope


@require_POST
def mute(request: HttpRequest, uid: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    Mute.objects.get_or_create(subject=subject_of(job), defaults={"job": job, "by": request.user.get_username()})
    messages.success(request, f"Alerts are muted for {'all attempts of this run' if job.run_id else 'this job'}.")
    return redirect("job", uid=job.uid)


@require_POST
def unmute(request: HttpRequest, uid: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    Mute.objects.filter(subject=subject_of(job)).delete()
    messages.success(request, "Alerts are on again, for what happens from now on.")
    return redirect("job", uid=job.uid)
