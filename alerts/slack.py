"""Posts to an incoming webhook. It uses urllib, which obeys HTTPS_PROXY and, unlike urllib3, never logs a URL."""

import json
import re
import ssl
import urllib.request
from enum import Enum, auto
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple

TIMEOUT = 8  # seconds, to connect and again to answer
LONGEST_RETRY_AFTER = 3600

_DEAD = {"no_active_hooks", "no_service", "no_service_id", "no_team", "team_disabled", "user_not_found"}


class Result(Enum):
    SENT = auto()
    RETRY = auto()
    REFUSED = auto()  # this message, for good
    DEAD = auto()  # every message, until a person acts


class Outcome(NamedTuple):
    result: Result
    problem: str = ""  # never holds the URL, nor free text from the other end, which might repeat it
    retry_after: int | None = None


class _AnyStatus(urllib.request.HTTPErrorProcessor):
    """Hands over every answer as it is, so that no redirect is followed."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


def post(url: str, payload: dict[str, Any]) -> Outcome:
    headers = {"Content-Type": "application/json", "User-Agent": "firstfault"}
    try:
        request = urllib.request.Request(url, json.dumps(payload).encode(), headers)
        with urllib.request.build_opener(_AnyStatus).open(request, timeout=TIMEOUT) as response:
            return _outcome(response)
    except (OSError, HTTPException, ValueError, OverflowError) as error:
        return Outcome(Result.RETRY, f"Cannot reach Slack: {_why(getattr(error, '__context__', None) or error)}.")


def _why(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer in {TIMEOUT} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__


def _outcome(response: HTTPResponse) -> Outcome:
    status, body = response.status, response.read(200).decode(errors="replace").strip()
    answer = f"Slack answered {status} {body}." if re.fullmatch("[a-z_]{1,50}", body) else f"Slack answered {status}."
    if status < 300:
        if body.startswith("<"):
            return Outcome(Result.RETRY, "A web page answered, and not Slack. Check the webhook, and any proxy.")
        return Outcome(Result.SENT)
    if status < 400:
        return Outcome(Result.DEAD, f"{answer} Redirects are not followed: check the webhook.")
    if status in (408, 429) or status >= 500 or body == "rollup_error":
        wait = response.headers.get("Retry-After", "").strip()
        asked = min(int(wait), LONGEST_RETRY_AFTER) if re.fullmatch("[0-9]{1,9}", wait) else None
        return Outcome(Result.RETRY, answer, asked)
    if status in (400, 413, 422) and body not in _DEAD:
        return Outcome(Result.REFUSED, answer)
    return Outcome(Result.DEAD, f"{answer} Replace the webhook, or mend it in Slack and send a test.")
