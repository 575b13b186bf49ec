"""Posts JSON. It uses urllib, which obeys HTTPS_PROXY and, unlike urllib3, never logs a URL."""

import re
import ssl
import urllib.request
from collections.abc import Callable
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple

from alerts.destinations.base import Outcome, Result

TIMEOUT = 8  # seconds, to connect and again to answer
LONGEST_RETRY_AFTER = 3600

_URL = re.compile(r"https?://([a-z0-9-]+(\.[a-z0-9-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?(/[!-~]*)?", re.I | re.A)


class Answer(NamedTuple):
    status: int
    body: str  # the first 500 bytes
    retry_after: int | None

    @property
    def is_temporary(self) -> bool:
        return self.status in (408, 429) or self.status >= 500

    @property
    def is_web_page(self) -> bool:
        """Whether the body is HTML, such as a proxy's sign-in page that comes with a 200."""
        return self.body.startswith("<")


class _AnyStatus(urllib.request.HTTPErrorProcessor):
    """Returns every response unprocessed, so that no redirect is followed."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


def is_url(url: str) -> bool:
    return bool(_URL.fullmatch(url))


def post(
    url: str, body: bytes, judge: Callable[[Answer], Outcome], name: str, headers: dict[str, str] | None = None
) -> Outcome:
    """Posts `body`, and lets `judge` turn the answer into an outcome. `name` names the service in error messages."""
    headers = {"Content-Type": "application/json", "User-Agent": "firstfault"} | (headers or {})
    try:
        request = urllib.request.Request(url, body, headers)
        with urllib.request.build_opener(_AnyStatus).open(request, timeout=TIMEOUT) as response:
            answer = _answer(response)
    except (OSError, HTTPException, ValueError, OverflowError) as error:
        return Outcome(Result.RETRY, f"Cannot reach {name}: {_why(getattr(error, '__context__', None) or error)}.")
    if 300 <= answer.status < 400:
        problem = f"{name[0].upper()}{name[1:]} answered {answer.status}."
        return Outcome(Result.DEAD, f"{problem} Redirects are not followed: check the webhook.")
    return judge(answer)


def _answer(response: HTTPResponse) -> Answer:
    wait = response.headers.get("Retry-After", "").strip()
    asked = min(int(wait), LONGEST_RETRY_AFTER) if re.fullmatch("[0-9]{1,9}", wait) else None
    return Answer(response.status, response.read(500).decode(errors="replace").strip(), asked)


def _why(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer in {TIMEOUT} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
