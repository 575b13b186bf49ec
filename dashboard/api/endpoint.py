"""The base class of API routes. A route declares its parameters and response once, for validation and the schema."""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, ClassVar

from django import forms
from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from dashboard.access import scope
from dashboard.api import paging, parameters
from dashboard.api.authentication import principal
from dashboard.models import Token
from history.models import Job, JobQuerySet


class Endpoint(APIView):
    http_method_names = ["get", "head", "post"]

    returns: ClassVar[type[Struct] | str]  # a struct, or a media type
    many: ClassVar[bool] = False  # the response is a list of `returns`, under `results`
    has_body: ClassVar[bool] = True  # whether its POST takes a body
    accepts: ClassVar[type[Struct] | None] = None  # the type of that body, if it is JSON
    key: ClassVar[paging.Key] = {}  # the columns that it is paged by, if it is paged
    filters: ClassVar[Any] = None  # a FilterSet

    @classmethod
    def query_fields(cls, method: str) -> dict[str, forms.Field]:
        filters = {name: each.field for name, each in cls.filters.base_filters.items()} if cls.filters else {}
        return filters | (parameters.Paging.base_fields if cls.key else {})

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method in self.allowed_methods:
            self.query = parameters.read(request.query_params, self.query_fields(request.method or ""))

    def jobs(self) -> JobQuerySet:
        return scope.visible_jobs(principal(self.request))

    def job(self) -> Job:
        return scope.job_or_404(principal(self.request), self.kwargs["uid"])

    def filtered(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        caller = principal(self.request)
        person = (caller.owner or AnonymousUser()) if isinstance(caller, Token) else caller  # for `mine`
        found: QuerySet[Any] = self.filters(self.request.query_params, rows, request=SimpleNamespace(user=person)).qs
        return found

    def paged(self, rows: QuerySet[Any, Any], shape: Callable[[list[Any]], Iterable[Struct]]) -> Response:
        limit = self.query.get("limit", parameters.PAGE_SIZE)
        found, cursor = paging.page(rows, self.key, self.query.get("cursor"), limit)
        following = cursor and replace_query_param(self.request.build_absolute_uri(), "cursor", cursor)
        return Response({"results": list(shape(found)), "next": following})

    def listed(self, results: Iterable[Struct]) -> Response:
        return Response({"results": list(results), "next": None})
