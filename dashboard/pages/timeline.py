"""The JSON that static/js/timeline/ draws."""

from datetime import datetime
from functools import lru_cache

import msgspec
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard.access import scope
from dashboard.pages import collapsing, training
from dashboard.pages.saved import DecodedVerdict, saved
from diagnosis.digits import whole
from diagnosis.times import moment
from diagnosis.verdict import FINISHED, Incident, Timeline


@require_safe
def data(request: HttpRequest, uid: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    # `open=50:victim/Lost a peer` shows the first 50 lanes of that fold.
    asked = (each.partition(":") for each in request.GET.getlist("open"))
    opened = tuple((key, size) for text, _, key in asked if (size := whole(text, 8)) is not None)
    drawing = _drawing(saved(job), request.GET.get("incident"), request.GET.get("find", "").strip(), opened)
    ticking = job.state not in FINISHED and not job.imported
    body = {"now": timezone.now() if ticking else None, "drawing": msgspec.Raw(drawing)}
    return HttpResponse(msgspec.json.encode(body), content_type="application/json")


@lru_cache(maxsize=16)
def _drawing(job: DecodedVerdict, incident_id: str | None, find: str, opened: tuple[tuple[str, int], ...]) -> bytes:
    timeline, incident = job.timeline, job.incident(incident_id)
    times = [*_times(timeline), *filter(None, [job.verdict.created_at, job.verdict.ended_at])]
    curves = training.curves(job.series, job.verdict, timeline) if job.verdict.progress else None
    if curves:
        times += [moment(curves["at"][0] / 1000), moment(curves["at"][-1] / 1000)]
    return msgspec.json.encode({
        "whole": (min(times), max(times)) if times else None,
        "incident": _window(timeline, incident) if incident else None,
        "fault": incident and incident.first_failure.at,
        "lanes": len(timeline.lanes),
        "rows": collapsing.rows(timeline, incident, find=find, opened=dict(opened)),
        "events": timeline.marks,
        "shades": timeline.spans,
        "counts": job.verdict.retries.history,
        "training": curves,
    })  # fmt: skip


def _times(timeline: Timeline) -> list[datetime]:
    marks = [mark.at for lane in timeline.lanes for mark in lane.marks] + [mark.at for mark in timeline.marks]
    return marks + [at for lane in timeline.lanes for span in lane.spans for at in (span.start, span.end) if at]


def _window(timeline: Timeline, incident: Incident) -> tuple[datetime, datetime] | None:
    """The time from the fault to its last victim. Teardown is left out, as it may take far longer than all that."""
    marks = [mark for lane in timeline.lanes for mark in lane.marks if mark.incident == incident.id]
    cascade = [mark for mark in marks if mark.kind != "torn_down"]
    times = [mark.at for mark in (cascade if len(cascade) > 1 else marks)]
    times += filter(None, [incident.first_failure.at or incident.began_at])
    return (min(times), max(times)) if times else None
