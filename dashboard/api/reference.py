"""Serves the OpenAPI schema, and answers requests for unknown routes."""

from functools import cache
from typing import Any, NoReturn

from django.http import Http404, HttpResponseBase, HttpResponsePermanentRedirect
from django.urls import resolve
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

NO_SUCH_ROUTE = "There is no such route. Routes end with a slash, and /api/docs/ lists them."


@cache
def openapi() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator  # slow to import, and seldom needed

    schema: dict[str, Any] = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return schema


class Schema(APIView):
    def get(self, request: Request) -> Response:
        return Response(openapi())


class NoSuchRoute(APIView):
    def get(self, request: Request) -> HttpResponseBase:
        if resolve(f"{request.path_info}/").url_name == "api-unknown":
            raise Http404(NO_SUCH_ROUTE)
        return HttpResponsePermanentRedirect(request.get_full_path(force_append_slash=True))

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise Http404(NO_SUCH_ROUTE)
