"""Refuses requests for unknown host names, and makes every absolute URL begin with FIRSTFAULT_URL's origin."""

import logging

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.urls import reverse

from dashboard.access.headers import Handler

logger = logging.getLogger(__name__)

REMEDY = "Set FIRSTFAULT_URL to the address that people use, and add any other name to FIRSTFAULT_ALLOWED_HOSTS."


def middleware(get_response: Handler) -> Handler:
    # The kubelet and Prometheus reach a pod by its IP address. These routes do not use the host name.
    asked_by_address = {reverse(name) for name in ("healthz", "readyz", "metrics")}

    def check_host(request: HttpRequest) -> HttpResponse:
        if request.path in asked_by_address:
            request.META["HTTP_HOST"] = "localhost"
        try:
            request.get_host()
        except DisallowedHost:
            logger.warning("Refused a request for the host %.100r. %s", request.META.get("HTTP_HOST"), REMEDY)
            return HttpResponseBadRequest(f"This server does not go by that name. {REMEDY}\n", "text/plain")
        if settings.PUBLIC_ORIGIN:
            # build_absolute_uri() uses this. A proxy may have changed the request's host, port or scheme.
            request._current_scheme_host = settings.PUBLIC_ORIGIN  # type: ignore[attr-defined]
        return get_response(request)

    return check_host
