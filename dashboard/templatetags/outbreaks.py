from datetime import timedelta
from typing import Any

from django import template
from django.utils import timezone

from dashboard.access import scope
from diagnosis.tolerances import OUTBREAK_QUIET
from history.outbreaks import reading

register = template.Library()


@register.inclusion_tag("outbreaks/banner.html", takes_context=True)
def outbreak_banner(context: template.Context) -> dict[str, Any]:
    """The banner for the outbreak that the selected incident belongs to, if any."""
    job, incident = context["job"], context["incident"]
    if incident is None:
        return {}
    outbreak = reading.of_incident(job.id, incident.id)
    seen = outbreak and reading.seen(outbreak, scope.visible_jobs(context["user"]))
    # The page polls for this. A new version at another job's failure would reveal a job that the reader may not see.
    at = incident.first_failure.at
    is_recent = at is not None and timezone.now() < at + timedelta(seconds=OUTBREAK_QUIET)
    return {"seen": seen, "may_grow": not job.imported and (seen.description.ended_at is None if seen else is_recent)}
