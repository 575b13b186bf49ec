"""Answers with a 503 and an explanation when a request fails because the disk is full."""

import logging

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from history import disk

logger = logging.getLogger(__name__)


class Middleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, disk.DiskFull):
            return None
        logger.error("%s", error)
        return HttpResponse(disk.message(), status=503, content_type="text/plain; charset=utf-8")
