"""The nodes that are flagged: suspect by the last 30 days of all jobs. Job pages and alerts read this."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from diagnosis.fleet.suspicion import FEWEST_STRIKES
from history.fleet import batching
from history.fleet.models import Strike, Suspect
from history.fleet.places import EVERYWHERE
from history.fleet.ranking import rank
from history.fleet.snapshot import snapshot
from history.fleet.window import USUAL, Window
from history.models import Job

SUMMING_SECONDS = 15  # of each minute is spent on rollups, while there is a backlog


def review(announce: Callable[[Suspect], None]) -> None:
    """Calls `announce` once for each new suspect, in the transaction that saves it.

    A flag stays until its node is ordinary again, so that a node near the threshold does not flap.
    """
    batching.catch_up(SUMMING_SECONDS)  # the ranking below reads the rollups, as the pages do
    now = timezone.now()
    window = Window(Job.objects.diagnosed(), now - USUAL, now, places=EVERYWHERE)
    flagged = {(each.cluster, each.node): each for each in Suspect.objects.all()}
    candidates = window.moments(Strike).values("node").annotate(jobs=Count("job", distinct=True))
    if not flagged and not candidates.filter(jobs__gte=FEWEST_STRIKES).exists():
        return
    with snapshot():
        ranked = rank(window)
    for node in ranked:
        known = flagged.pop((node.cluster, node.name), None) if node.standing != "ordinary" else None
        if node.standing == "suspect" and not known:
            with transaction.atomic():
                figures = {"strikes": node.strikes, "expected": node.expected_strikes}
                suspect, is_new = Suspect.objects.get_or_create(cluster=node.cluster, node=node.name, defaults=figures)
                if is_new:
                    announce(suspect)
    for cleared in flagged.values():
        cleared.delete()


def of_job(job: Job) -> QuerySet[Suspect]:
    """The suspect nodes on which one of the job's incidents began."""
    return Suspect.objects.filter(cluster=job.cluster, node__in=job.incidents.values("node")).order_by("node")
