"""Alerts on firstfault itself: while it has lost a cluster, silence means nothing."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from alerts import outbox, routes
from alerts.models import Alert, Kind, Outage
from history.models import storable

LOST_AFTER = timedelta(minutes=3)  # longer than a restart, a takeover or a first list
BACK_AFTER = timedelta(minutes=1)


def report(problems: Mapping[str, str]) -> None:
    """Takes every watched cluster, each with its problem or with "" if it has none."""
    lost = {cluster: storable(problem) for cluster, problem in problems.items() if problem}
    if lost == dict(Outage.objects.values_list("cluster", "problem")):
        return
    with transaction.atomic():
        for outage in Outage.objects.exclude(cluster__in=lost):
            if outage.delete()[0] and outage.cluster in problems:
                _alert(Kind.CLUSTER_BACK, outage.cluster, BACK_AFTER)
        for cluster, problem in lost.items():
            if Outage.objects.update_or_create(cluster=cluster, defaults={"problem": problem})[1]:
                _alert(Kind.CLUSTER_LOST, cluster, LOST_AFTER)


def _alert(kind: Kind, cluster: str, wait: timedelta) -> None:
    due_at = timezone.now() + wait
    for route in routes.current():
        if routes.wants(route, kind, cluster, None):
            outbox.add(Alert(route=route, kind=kind, subject=f"cluster/{cluster}", cluster=cluster, due_at=due_at))
