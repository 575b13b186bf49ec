"""Runs: the jobs that are attempts at one Flyte, Metaflow or Argo task."""

from collections.abc import Iterator
from typing import Any

from django.db.models import F, Min
from django.http import Http404
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import jobs, paging, parameters
from dashboard.api.endpoint import Endpoint
from diagnosis.goodput import figures
from diagnosis.verdict import State
from history.models import JobQuerySet


class RunDetail(Struct, kw_only=True):
    """A run and its attempts, the oldest first. `state` is the last attempt's, and `goodput` is summed over all."""

    id: str
    system: str
    name: str
    cluster: str
    namespace: str
    state: State
    goodput: figures.Goodput | None
    attempts: list[jobs.JobRow]


def _runs(request: Request, visible: JobQuerySet, ids: list[str]) -> Iterator[RunDetail]:
    attempts: dict[str, list[jobs.JobRow]] = {id: [] for id in ids}
    for job in visible.filter(run_id__in=ids).order_by("created_at", F("attempt").asc(nulls_first=True), "id"):
        attempts[job.run_id].append(jobs.row(request, job))
    for id, rows in attempts.items():
        if rows and (run := (last := rows[-1]).run):
            yield RunDetail(
                id=id,
                system=run.system,
                name=run.name,
                cluster=last.cluster,
                namespace=last.namespace,
                state=last.state,
                goodput=figures.total(row.goodput for row in rows if row.goodput),
                attempts=rows,
            )


class RunList(Endpoint):
    returns, many, filters = RunDetail, True, parameters.Runs
    key = {"-first_job": paging.Id}

    def get(self, request: Request) -> Response:
        """List runs, the most recently noticed first."""
        visible = self.jobs()
        ids: Any = self.filtered(visible).exclude(run_id="").values("run_id").annotate(first_job=Min("id"))
        rows = ids.values_list("run_id", "first_job", named=True)
        return self.paged(rows, lambda found: _runs(request, visible, [row.run_id for row in found]))


class OneRun(Endpoint):
    returns = RunDetail

    def get(self, request: Request, run_id: str) -> Response:
        """Get a run, by the `run_id` of any of its jobs."""
        run = None if "\0" in run_id else next(_runs(request, self.jobs(), [run_id]), None)
        if run is None:
            raise Http404("No run that you may see has this id.")
        return Response(run)
