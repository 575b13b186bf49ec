from django import template

from alerts import routes
from alerts.models import Mute, subject_of
from diagnosis.verdict import FINISHED
from history.models import Job

register = template.Library()


@register.simple_tag
def mute_of(job: Job) -> Mute | None:
    return Mute.objects.filter(subject=subject_of(job)).first()


@register.filter
def can_alert(job: Job) -> bool:
    """A run may have further attempts."""
    return not job.imported and (job.state not in FINISHED or bool(job.run_id)) and bool(routes.current())


@register.simple_tag
def any_route_is_disabled() -> bool:
    return any(map(routes.why_disabled, routes.current()))
