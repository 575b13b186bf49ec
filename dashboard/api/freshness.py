"""How up to date a job's verdict is. `firstfault wait` polls this."""

from datetime import datetime
from typing import cast

from django.db.models import F, Max
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.access import scope
from dashboard.api.authentication import principal
from dashboard.api.endpoint import Endpoint
from dashboard.api.freshness_response import Freshness
from diagnosis.times import earliest, moment
from diagnosis.verdict import FINISHED, State
from history.models import Job
from history.outbreaks import reading as outbreaks
from ingest.health import ClusterHealth


class JobFreshness(Endpoint):
    returns = Freshness

    def get(self, request: Request, uid: str) -> Response:
        """Get how up to date a job's verdict is. A verdict that is fetched afterwards is at least as new."""
        # Read the watch before the job, so that the job includes everything stored up to `watched_until`.
        now, watches = timezone.now(), scope.visible_clusters(principal(request))
        job = self.job()
        watches = _watches_of(job, watches)
        heard = [watch.heard_at for watch in watches if watch.heard_at]
        return Response(
            Freshness(
                state=cast(State, job.state),
                now=now,
                watched_until=min(heard, default=None) if watches else now,
                problem=next((watch.problem for watch in watches if watch.problem), None),
                evidence_at=_evidence_at(job) if job.state in FINISHED else None,
                diagnosed=_is_diagnosed(job),
                deleted_at=_deleted_at(job),
                replaced=_is_replaced(job),
            )
        )


def _watches_of(job: Job, watches: list[ClusterHealth]) -> list[ClusterHealth]:
    """The job's own watch. If it has none, the watches that could find a newer job with its name."""
    covering = [watch for watch in watches if not watch.namespaces or job.namespace in watch.namespaces]
    own = [watch for watch in covering if watch.cluster == job.cluster and not job.imported]
    return own or [watch for watch in covering if watch.heard_at]


def _is_diagnosed(job: Job) -> bool:
    """Joining an outbreak also changes a verdict, and can happen at any moment, so the versions are read again last."""
    if job.diagnosed_version < job.facts_version or outbreaks.ungrouped(job.id).exists():
        return False
    return Job.objects.filter(id=job.id, diagnosed_version__gte=F("facts_version")).exists()


def _evidence_at(job: Job) -> datetime | None:
    times = [
        job.facts.aggregate(at=Max("updated_at"))["at"],
        job.logs.aggregate(at=Max("saved_at"))["at"],
        job.documents.aggregate(at=Max("saved_at"))["at"],
    ]
    return max(filter(None, times), default=None)


def _deleted_at(job: Job) -> datetime | None:
    row = job.facts.filter(uid=job.uid).first()
    if row is None:
        return None
    root = row.fact
    return moment(earliest(root.deleting_seen, root.gone_seen))


def _is_replaced(job: Job) -> bool:
    """Whether a newer job has this name, even one that has no verdict yet and so is in no list."""
    namesakes = Job.objects.filter(cluster=job.cluster, namespace=job.namespace, name=job.name, kind=job.kind)
    return namesakes.filter(imported=False, id__gt=job.id, created_at__gte=job.created_at).exists()
