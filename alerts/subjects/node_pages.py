"""Pages a platform team once for a broken GPU: the node's page replaces the pages of the jobs that it hit."""

from datetime import timedelta

from alerts import outbox, routes
from alerts.models import Alert, Kind
from alerts.subjects.faulty_nodes import FaultyNodeNotification, subject_of_node
from diagnosis.verdict import Incident
from history.models import Fact

REPLACED_BY_NODE = "The page on its faulty node stands for it."
# A person may have resolved an older page and left the node in service, so a later failure pages again.
TOGETHER = timedelta(minutes=15)

_FAILURE_KINDS = (Kind.FAILED, Kind.INCIDENT, Kind.BACKOFF, Kind.LOOP)


def replacing_alert(alert: Alert, incident: Incident | None) -> Alert | None:
    """The sent or pending alert on a node that replaces this alert on a job, if there is one."""
    # A team's route always gets the alerts of its own jobs.
    if not routes.opens_pages(alert.route) or alert.route.has_job_filter:
        return None
    failure = incident.first_failure if incident and alert.kind in _FAILURE_KINDS else None
    if failure and failure.node:
        nodes = [failure.node]
    elif alert.kind == Kind.ON_FAULTY_NODE:
        pods = Fact.objects.filter(job=alert.job_id, type=Fact.Type.POD, gone=False)
        nodes = list(pods.order_by().values_list("node", flat=True).distinct())
    else:
        return None
    subjects = {subject_of_node(alert.cluster, node) for node in nodes}
    recent = alert.route.alerts.filter(kind=Kind.FAULTY_NODE, raised_at__gte=alert.raised_at - TOGETHER)
    live = recent.filter(status__in=(Alert.Status.PENDING, *outbox.DELIVERED)).order_by("id")
    of_nodes = (each for each in live if each.subject in subjects)
    return next((each for each in of_nodes if not failure or _category(each) == failure.category), None)


def _category(of_node: Alert) -> str | None:
    return FaultyNodeNotification(of_node, [], of_node.raised_at).cause().category
