"""A broken GPU pages a platform team once: the page on its node stands for those on the jobs that it hit."""

from datetime import timedelta

from alerts import outbox, routes
from alerts.models import Alert, Kind
from alerts.subjects.faulty_nodes import FaultyNodeNotification, subject_of_node
from diagnosis.verdict import Incident
from history.models import Fact

TOLD_AS_NODE = "The page on its faulty node stands for it."
# A person may have resolved an older page and left the node in service, so a later failure pages again.
TOGETHER = timedelta(minutes=15)

_OF_FAILURES = (Kind.FAILED, Kind.INCIDENT, Kind.BACKOFF, Kind.LOOP)


def standing_for(alert: Alert, incident: Incident | None) -> Alert | None:
    """The alert on a node, sent or waiting, that makes this alert on a job needless."""
    # A team must hear of its own job, whatever becomes of the node.
    if not routes.opens_pages(alert.route) or alert.route.is_for_some_jobs:
        return None
    failure = incident.first_failure if incident and alert.kind in _OF_FAILURES else None
    if failure and failure.node:
        nodes = [failure.node]
    elif alert.kind == Kind.ON_FAULTY_NODE:
        pods = Fact.objects.filter(job=alert.job_id, type=Fact.Type.POD, gone=False)
        nodes = list(pods.order_by().values_list("node", flat=True).distinct())
    else:
        return None
    subjects = {subject_of_node(alert.cluster, node) for node in nodes}
    recent = alert.route.alerts.filter(kind=Kind.FAULTY_NODE, raised_at__gte=alert.raised_at - TOGETHER)
    standing = recent.filter(status__in=(Alert.Status.PENDING, *outbox.HEARD)).order_by("id")
    of_nodes = (each for each in standing if each.subject in subjects)
    return next((each for each in of_nodes if not failure or _category(each) == failure.category), None)


def _category(of_node: Alert) -> str | None:
    return FaultyNodeNotification(of_node, [], of_node.raised_at).cause().category
