"""What changed since a job's last good run."""

from datetime import datetime

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api.endpoint import Endpoint
from dashboard.api.jobs import page_url
from diagnosis.changes.comparing import Comparison
from diagnosis.changes.lineage import Basis
from history import changes


class GoodRun(Struct):
    uid: str
    name: str
    ended_at: datetime | None
    url: str


class Changes(Struct, kw_only=True):
    """A job compared with its last good run. `how_chosen` says how that run was chosen, or why there is none."""

    last_good_run: GoodRun | None
    chosen_by: Basis | None
    how_chosen: str
    comparisons: list[Comparison]


class JobChanges(Endpoint):
    returns = Changes

    def get(self, request: Request, uid: str) -> Response:
        """Compare a job with its last good run: image, arguments, resources, replicas and nodes."""
        good, basis, how_chosen, comparisons = changes.of_job(self.job(), self.jobs())
        run = GoodRun(good.uid, good.name, good.ended_at, page_url(request, good.uid)) if good else None
        return Response(Changes(last_good_run=run, chosen_by=basis, how_chosen=how_chosen, comparisons=comparisons))
