"""Refuses a request for a host name that is not ours, and says which setting would allow it."""

import logging

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.urls import reverse

from dashboard.access.headers import Handler

logger = logging.getLogger(__name__)

REMEDY = "Set FIRSTFAULT_URL to the address that people use, and add any other name to FIRSTFAULT_ALLOWED_HOSTS."


def middleware(get_response: Handler) -> Handler:
    # The kubelet and Prometheus ask a pod by its address. These routes make no use of the host.
    asked_by_address = {reverse(name) for name in ("healthz", "readyz", "metrics")}

    def check_host(request: HttpRequest) -> HttpResponse:
        if request.path in asked_by_address:
            request.META["HTTP_HOST"] = "localhost"
        try:
            request.get_host()
        except DisallowedHost:
            logger.warning("Refused a request for the host %.100r. %s", request.META.get("HTTP_HOST"), REMEDY)
            return HttpResponseBadRequest(f"This server does not go by that name. {REMEDY}\n", "text/plain")
        return get_response(request)

    return check_host
