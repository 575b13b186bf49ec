"""The one shape of every error: `{"error": {"code", "message", "parameter"}}`."""

import logging
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.db import OperationalError
from django.http import Http404
from msgspec import Struct
from rest_framework import exceptions
from rest_framework.response import Response

logger = logging.getLogger(__name__)

CODES = {
    400: "invalid",
    401: "not_authenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    415: "unsupported_media_type",
    429: "too_many_requests",
    500: "server_error",
    503: "unavailable",
}


class Problem(Struct):
    code: str
    message: str
    parameter: str | None


class Error(Struct):
    error: Problem


class Refusal(Exception):
    """Ends a request with this status and a message for the user."""

    def __init__(self, status: int, message: str, parameter: str | None = None) -> None:
        self.status = status
        self.body = Error(Problem(CODES[status], message, parameter))


def bad_parameter(name: str, why: str) -> Refusal:
    return Refusal(400, f"{name}: {why}", name)


def handle(error: Exception, context: dict[str, Any]) -> Response:
    refusal = _refusal(error)
    response = Response(refusal.body, refusal.status)
    if challenge := getattr(error, "auth_header", None):
        response["WWW-Authenticate"] = challenge
    if wait := getattr(error, "wait", None):
        response["Retry-After"] = str(wait)
    return response


def _refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case Http404():
            return Refusal(404, str(error))
        case exceptions.NotAuthenticated():
            return Refusal(401, "Send a token, as `Authorization: Bearer TOKEN`.")
        case exceptions.APIException() if error.status_code in CODES:
            return Refusal(error.status_code, str(error.detail))
        case SuspiciousOperation():
            return Refusal(400, "The request is malformed, or has too many parameters.")
        case OperationalError():
            logger.error("The database is unavailable: %s", error)
            return Refusal(503, "The database is unavailable. Try again shortly.")
    logger.error("Cannot answer a request", exc_info=error)
    return Refusal(500, "Something went wrong on our side. The server's log has the details.")
