"""The fleet's API routes."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from django import forms
from django.http import Http404, HttpResponse
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header
from msgspec import Struct
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from dashboard.access import scope
from dashboard.api import paging, parameters
from dashboard.api.authentication import principal
from dashboard.api.endpoint import Endpoint
from dashboard.api.errors import bad_parameter
from dashboard.fleet import goodput, nodes, records, repairing, spreadsheet, windows
from dashboard.fleet.tables import ALL, TABLES
from diagnosis.digits import whole
from history.fleet.snapshot import snapshot
from history.fleet.window import Window


class FleetEndpoint(Endpoint):
    filters = windows.Parameters

    def window(self) -> Window:
        return windows.window(scope.places(principal(self.request)), self.query)

    def paged_by_place(self, rows_of: Callable[[slice], Sequence[Struct]]) -> Response:
        """Pages by offset, since a row of sums has no stable key."""
        cursor, limit = whole(self.query.get("cursor", "0")), self.query.get("limit", parameters.PAGE_SIZE)
        if cursor is None:
            raise bad_parameter("cursor", "It is not one that this route gave. Follow `next` as it is.")
        end = cursor + limit
        with snapshot():
            rows = rows_of(slice(cursor, end + 1))
        following = replace_query_param(self.request.build_absolute_uri(), "cursor", end) if len(rows) > limit else None
        return Response({"results": rows[:limit], "next": following})


class OneNode(FleetEndpoint):
    returns = nodes.NodeDetail

    def get(self, request: Request, node: str) -> Response:
        """Get a node's standing, faults, repairs and conditions. `incidents/?node=` lists what began on it."""
        with snapshot():
            return Response(nodes.detail(self.window(), node))


class MayMarkRepaired(BasePermission):
    message = "Only an administrator, or a token made with --mark-repaired, may mark a node repaired."

    def has_permission(self, request: Request, view: APIView) -> bool:
        return repairing.may_mark(principal(request))


class NodeRepairs(Endpoint):
    returns, has_body = records.NodeRepair, False
    permission_classes = [MayMarkRepaired]

    @classmethod
    def query_fields(cls, method: str) -> dict[str, forms.Field]:
        return repairing.RepairForm.base_fields

    def post(self, request: Request, node: str) -> Response:
        """Mark a node repaired. Its faults and strikes so far no longer count. Nothing is written to the cluster."""
        row = repairing.mark(principal(request), node, self.query.get("cluster", ""), self.query.get("note", ""))
        return Response(records.repair(row, sees_cluster=True), 201)


class Csv(FleetEndpoint):
    returns = "text/csv"

    def get(self, request: Request, table: str) -> HttpResponse:
        """Download all rows of a table as CSV. It is `nodes`, or the name of a route under `fleet/`."""
        if table not in TABLES:
            raise Http404(f"There is no such table. They are {', '.join(TABLES)}.")
        window = self.window()
        with snapshot():
            rows = TABLES[table].rows(window, ALL)
        return _download(table, window, TABLES[table].row, rows)


class GoodputRows(FleetEndpoint):
    returns, many, filters = goodput.GroupGoodput, True, goodput.Parameters
    key: ClassVar[paging.Key] = {"rank": paging.Id}

    def get(self, request: Request) -> Response:
        """List what the held GPU hours went into. The groups are namespaces, unless `by` says otherwise."""
        return self.paged_by_place(lambda part: goodput.groups(self.window(), part, self.query.get("by", "namespace")))


class GoodputCsv(FleetEndpoint):
    returns, filters = "text/csv", goodput.Parameters

    def get(self, request: Request) -> HttpResponse:
        """Download all rows of `fleet/goodput/` as CSV."""
        window = self.window()
        with snapshot():
            rows = goodput.groups(window, ALL, self.query.get("by", "namespace"))
        return _download("goodput", window, goodput.GroupGoodput, rows)


def _download(table: str, window: Window, shape: type[Struct], rows: Iterable[Struct]) -> HttpResponse:
    name = f"firstfault-{table}-{window.since:%Y%m%d}-{window.until:%Y%m%d}.csv"
    return HttpResponse(
        spreadsheet.write(shape, rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _route(name: str) -> URLPattern:
    class Rows(FleetEndpoint):
        returns, many = TABLES[name].row, True
        filters = windows.NodeParameters if name == "nodes" else windows.Parameters
        key: ClassVar[paging.Key] = {"rank": paging.Id}

        def get(self, request: Request) -> Response:
            own = {key: self.query[key] for key in ("avoid", "order") if key in self.query}
            return self.paged_by_place(lambda part: TABLES[name].rows(self.window(), part, **own))

        get.__doc__ = TABLES[name].summary

    return path("nodes/" if name == "nodes" else f"fleet/{name}/", Rows.as_view(), name=f"api-fleet-{name}")


urlpatterns = [
    *map(_route, TABLES),
    path("nodes/<str:node>/", OneNode.as_view(), name="api-node"),
    path("nodes/<str:node>/repairs/", NodeRepairs.as_view(), name="api-node-repairs"),
    path("fleet/goodput/", GoodputRows.as_view(), name="api-fleet-goodput"),
    path("fleet/csv/goodput/", GoodputCsv.as_view(), name="api-fleet-goodput-csv"),
    path("fleet/csv/<str:table>/", Csv.as_view(), name="api-fleet-csv"),
]
