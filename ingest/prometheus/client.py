"""Instant queries to Prometheus's HTTP API, bounded in time and size.

It uses urllib, which obeys HTTPS_PROXY and NO_PROXY, and neither logs requests nor decompresses answers.
"""

import math
import re
import ssl
import urllib.request
from base64 import b64encode
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode, urlsplit

import msgspec

from ingest.prometheus import promql
from ingest.prometheus.endpoint import Endpoint

QUERY_SECONDS = 10.0
CLIENT_SECONDS = 60.0  # after which a client starts no more queries
MAX_ANSWER_BYTES = 8 << 20
_LARGEST_VALUE = 2.0**50  # DCGM writes "no value" as a number near 2**63

_REMEDIES = {
    401: "Check the token or the password.",
    403: "Check that the token or the account may run queries.",
    404: "Check the URL, which ends before /api/v1.",
}


class Unavailable(Exception):
    """Says why a query failed, without the URL or the server's own text, which might repeat the token."""


class Sample(NamedTuple):
    at: float
    value: float


class Series(NamedTuple):
    labels: dict[str, str]
    samples: list[Sample]  # oldest first, and at least one

    @property
    def value(self) -> float:
        return self.samples[-1].value


class _Result(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str] | None = None
    values: list[tuple[float, str]] = []


class _Data(msgspec.Struct):
    result: list[_Result]


class _Answer(msgspec.Struct):
    data: _Data


class _AnyStatus(urllib.request.HTTPErrorProcessor):
    """Returns every response as it is, so that no redirect is followed."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


class Client:
    """Make one for each piece of work. It raises Unavailable, and no other error."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.queries = 0
        self._endpoint = endpoint
        self._deadline = monotonic() + CLIENT_SECONDS
        self._opener: urllib.request.OpenerDirector | None = None

    def select(self, *matchers: str) -> str:
        """A selector that matches only this cluster's series."""
        own = (promql.equals(*label.split("=", 1)) for label in self._endpoint.labels)
        return "{" + ",".join([*matchers, *own]) + "}"

    def query(self, text: str, at: float) -> list[Series]:
        if monotonic() > self._deadline:
            raise Unavailable(f"It took over {CLIENT_SECONDS:g} s to answer the queries about one job.")
        self.queries += 1
        body = self._post({"query": text, "time": f"{at:.3f}", "timeout": f"{QUERY_SECONDS:g}"})
        try:
            results = msgspec.json.decode(body, type=_Answer).data.result
            found = [Series(result.metric, _samples(result, at)) for result in results]
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise Unavailable("What answered is not Prometheus's query API. Check the URL, and any proxy.") from None
        return [series for series in found if series.samples]

    def _post(self, form: dict[str, str]) -> bytes:
        deadline = monotonic() + QUERY_SECONDS
        headers = {"User-Agent": "firstfault", **_authorization(self._endpoint)}
        self._opener = self._opener or _opener(self._endpoint)
        try:
            url = f"{self._endpoint.address}/api/v1/query"
            request = urllib.request.Request(url, urlencode(form).encode(), headers)
            with self._opener.open(request, timeout=QUERY_SECONDS) as response:
                return _read(response, deadline)
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(_why(getattr(error, "reason", None), error)) from None


def _opener(endpoint: Endpoint) -> urllib.request.OpenerDirector:
    try:
        context = ssl.create_default_context(cafile=endpoint.ca_file or None, cadata=endpoint.ca or None)
    except (OSError, ValueError, TypeError):
        raise Unavailable("Its certificate authority cannot be read. Check that it is there, and in PEM.") from None
    # As with a cluster's certificates, a private authority may lack the newer extensions, and need not be a root.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return urllib.request.build_opener(_AnyStatus, urllib.request.HTTPSHandler(context=context))


def _authorization(endpoint: Endpoint) -> dict[str, str]:
    url = urlsplit(endpoint.url)
    if url.username is not None:
        account = f"{unquote(url.username)}:{unquote(url.password or '')}"
        return {"Authorization": f"Basic {b64encode(account.encode()).decode()}"}
    token = _read_token(endpoint.token_file) if endpoint.token_file else endpoint.token
    if not (token or endpoint.token_file):
        return {}
    if not re.fullmatch(r"[!-~]+", token):
        raise Unavailable("Its token must be one word in ASCII, without `Bearer` before it.")
    return {"Authorization": f"Bearer {token}"}


def _read_token(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
    except (OSError, ValueError):  # without the path, which may be the token itself by mistake
        raise Unavailable("Its token's file cannot be read. Check that it is mounted for the workers.") from None


def _read(response: HTTPResponse, deadline: float) -> bytes:
    if 300 <= response.status < 400:
        raise Unavailable(f"It answered {response.status}. Redirects are not followed: give the final URL.")
    if response.status != 200:
        raise Unavailable(f"It answered {response.status}. {_REMEDIES.get(response.status, 'Its log may say why.')}")
    body = bytearray()
    while chunk := response.read1(1 << 16):
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            raise Unavailable(f"An answer was larger than {MAX_ANSWER_BYTES >> 20} MiB, and was dropped.")
        if monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


def _why(reason: object, error: BaseException) -> str:
    cause = reason if isinstance(reason, OSError) else error  # urllib wraps the errors of connecting
    if isinstance(cause, TimeoutError):
        return f"It gave no answer in {QUERY_SECONDS:g} s."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "Its certificate is not trusted, or is for another host. Give its certificate authority."
    if isinstance(cause, ssl.SSLError):
        return "TLS failed. Check whether its URL should begin with http or https."
    detail = cause.strerror if isinstance(cause, OSError) and cause.strerror else type(cause).__name__
    return f"It cannot be reached ({detail}). Check the URL."


def _samples(result: _Result, asked_at: float) -> list[Sample]:
    """Drops samples with an impossible time or value."""
    samples = (Sample(at, float(value)) for at, value in ([result.value] if result.value else result.values))
    return sorted(s for s in samples if 0 < s.at <= math.ceil(asked_at) and 0 <= s.value < _LARGEST_VALUE)
