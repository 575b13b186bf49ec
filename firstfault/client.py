"""A client of the REST API, for the commands that ask a server. It needs no Django set-up."""

import re
import ssl
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec
from django.core.exceptions import ImproperlyConfigured

from diagnosis.masking import MASK
from firstfault import environment

REQUEST_SECONDS = 30.0
LARGEST_ANSWER = 64 * 2**20


class ServerError(Exception):
    """Its message is a sentence for the user, and never holds the token."""


class Unavailable(ServerError):
    """A temporary failure: the request is worth retrying."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotFound(ServerError):
    """The server has no such thing, or the token may not see it."""


class _NoRedirects(HTTPRedirectHandler):
    """Refuses redirects, because urllib would send the token to wherever they lead."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.request_seconds = REQUEST_SECONDS
        self._token = token
        self._has_answered = False
        self._opener = build_opener(_NoRedirects)

    def get(self, path: str) -> dict[str, Any]:
        answer = self._object(path, {})
        self._has_answered = True
        return answer

    def text(self, path: str) -> str:
        return self._body(path, {}).decode(errors="replace")

    def each(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Yields the rows of every page. Only the cursor is taken from `next`, as that URL may name another host."""
        while True:
            page = self._object(path, query)
            if not isinstance(page.get("results"), list):
                raise self._not_our_api("something other than a list")
            self._has_answered = True
            yield from page["results"]
            if not (cursor := parse_qs(urlsplit(page.get("next") or "").query).get("cursor")):
                return
            query["cursor"] = cursor[0]

    def _object(self, path: str, query: Mapping[str, Any]) -> dict[str, Any]:
        try:
            answer = msgspec.json.decode(self._body(path, query))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            raise self._not_our_api("something other than JSON")
        return answer

    def _body(self, path: str, query: Mapping[str, Any]) -> bytes:
        given = urlencode({name: value for name, value in query.items() if value}, doseq=True, errors="replace")
        headers = {"Authorization": f"Bearer {self._token}", "User-Agent": "firstfault"}
        request = Request(f"{self.url}/api/v1/{path}?{given}".rstrip("?"), headers=headers)
        try:
            try:
                with self._opener.open(request, timeout=self.request_seconds) as response:
                    body: bytes = response.read(LARGEST_ANSWER + 1)
                    is_cut_short = bool(response.length)
            except HTTPError as error:
                with error:
                    raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            raise self._unreachable(error) from None
        if len(body) > LARGEST_ANSWER:
            raise ServerError(f"{self.url} sent more than {LARGEST_ANSWER // 2**20} MiB.")
        if is_cut_short:
            raise Unavailable(f"{self.url} broke off its answer.")
        return body.replace(self._token.encode(), MASK.encode()) if len(self._token) > len(MASK) else body

    def _unreachable(self, error: Exception) -> ServerError:
        reason = error.reason if isinstance(error, URLError) else error
        if isinstance(reason, ssl.SSLCertVerificationError):
            why = reason.verify_message
            return ServerError(f"The certificate of {self.url} is not trusted ({why}). SSL_CERT_FILE names a CA.")
        why = self._without_token(str(getattr(reason, "strerror", None) or reason))
        return Unavailable(f"{self.url} cannot be reached ({why}).")

    def _refusal(self, error: HTTPError) -> ServerError:
        status = error.code
        if status in (408, 429) or status >= 500:
            pause = error.headers.get("Retry-After", "")
            return Unavailable(
                f"{self.url} answered {status}.", int(pause) if re.fullmatch(r"[0-9]{1,3}", pause) else 0
            )
        if 300 <= status < 400:
            target = self._without_token(error.headers.get("Location", "").partition("?")[0])
            return self._not_our_api(f"a redirect to {target}, which is not followed")
        body = error.read(65536)
        try:
            message = self._without_token(str(msgspec.json.decode(body)["error"]["message"]))
        except (msgspec.DecodeError, UnicodeError, LookupError, TypeError):
            plain = body.decode(errors="replace") if error.headers.get_content_type() == "text/plain" else ""
            return self._not_our_api(f"{status} {self._without_token(plain)}".strip().rstrip("."))
        if status == 401:
            return ServerError(f"{self.url} refused FIRSTFAULT_TOKEN: {message}")
        return NotFound(message) if status == 404 else ServerError(message)

    def _not_our_api(self, what: str) -> ServerError:
        """After a real answer, this is probably a proxy covering a restart. Before one, the URL is probably wrong."""
        if self._has_answered:
            return Unavailable(f"{self.url} answered with {what}.")
        return ServerError(f"{self.url} answered with {what}. Check FIRSTFAULT_URL.")

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, MASK)[:500]


def named_server() -> Server | None:
    """The server at FIRSTFAULT_URL, or None without FIRSTFAULT_TOKEN: a server sets the URL for itself too."""
    try:
        token = environment.text("FIRSTFAULT_TOKEN")
        url = token and environment.url("FIRSTFAULT_URL")
    except ImproperlyConfigured as error:
        raise ServerError(str(error)) from None
    if not url:
        return None
    if not re.fullmatch(r"[!-~]+", token):
        raise ServerError("FIRSTFAULT_TOKEN must be one word, as `firstfault token create` prints it.")
    return Server(url.removesuffix("/api/v1"), token)


def required_server() -> Server:
    if server := named_server():
        return server
    raise ServerError("Set FIRSTFAULT_URL to the server's address, and FIRSTFAULT_TOKEN to an API token.")
