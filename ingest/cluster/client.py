"""GET requests as raw bytes. The `kubernetes` client supplies the configuration, credentials and connections."""

import contextlib
import ssl
import threading
import time
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote, urlencode

import msgspec
import urllib3

from diagnosis.digits import whole
from diagnosis.excerpts.excerpt import Excerpt
from diagnosis.logs import omissions
from diagnosis.masking import mask
from ingest.cluster import connections, credentials, tails
from ingest.cluster.errors import ClusterError, Refused, Silent, Unreachable
from ingest.cluster.tails import LINES

CONNECT_TIMEOUT = 5
PAGE_SIZE = 500
RELOAD_PAUSE = 2  # many requests fail together when a token expires, and one reload serves them all
_BROKEN = (urllib3.exceptions.HTTPError, OSError, ValueError)


class ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    next: str | None = msgspec.field(default=None, name="continue")


class Page(msgspec.Struct):
    metadata: ListMeta
    items: list[msgspec.Raw] | None = None  # without `kind` and `apiVersion`


class Status(msgspec.Struct):
    code: int = 500
    message: str = ""


class Body:
    """A response that is still arriving."""

    def __init__(self, response: urllib3.BaseHTTPResponse, server: str) -> None:
        self._response, self._server, self._aborted = response, server, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._response.close()
        self._response.release_conn()

    def __iter__(self) -> Iterator[bytes]:
        try:
            while (chunk := self._response.read1(1 << 16)) and not self._aborted:
                yield chunk
        except _BROKEN as error:
            raise _unreachable(self._server, error) from None
        if self._aborted:
            raise Unreachable("The request was abandoned.")

    def lines(self) -> Iterator[bytes]:
        """A last line that was cut off is left out."""
        pending = b""
        for chunk in self:
            *whole, pending = (pending + chunk).split(b"\n")
            yield from filter(bytes.strip, whole)

    def abort(self) -> None:
        """Wakes the thread that is reading."""
        self._aborted = True
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # the response has already ended
            self._response.shutdown()


class Client:
    """Safe to share between threads. Raises only ClusterError."""

    def __init__(self, kubeconfig: str = "", context: str = "") -> None:
        self._source = kubeconfig, context
        self._lock = threading.Lock()
        self._load()

    def close(self) -> None:
        """Drops the idle connections. It can still be used."""
        self._pool.clear()

    def open(self, path: str, *, patience: float = 70, **query: str | int) -> Body:
        """`patience` is how many seconds the server may stay silent."""
        target = f"{path}?{urlencode(query)}" if query else path
        response = self._send(target, patience)
        if response.status == 401 and self._reload():
            response.drain_conn()
            response = self._send(target, patience)
        body = Body(response, self.server)
        if response.status == 200:
            return body
        with body:
            raise self._refusal(response, next(iter(body), b""))

    def get(self, path: str, *, patience: float = 70, **query: str | int) -> bytes:
        with self.open(path, patience=patience, **query) as body:
            return b"".join(body)

    def pages(self, path: str, **query: str | int) -> Iterator[Page]:
        query = {"limit": PAGE_SIZE, **query}
        while True:
            page: Page = self.decode(self.get(path, patience=70, **query), Page)
            yield page
            if not page.metadata.next:
                return
            query["continue"] = page.metadata.next

    def items(self, path: str, **query: str | int) -> Iterator[msgspec.Raw]:
        for page in self.pages(path, **query):
            yield from page.items or ()

    def open_log(self, namespace: str, pod: str, container: str, *, patience: float, **query: str | int) -> Body:
        path = f"{pod_path(namespace, pod)}/log"
        return self.open(path, patience=patience, container=container, timestamps="true", **query)

    def log(
        self, namespace: str, pod: str, container: str, *, previous: bool = False, lines: int = LINES, since: str = ""
    ) -> str:
        """The last lines of whichever pod and run now have that name, with timestamps and not yet masked.

        Text that is longer than a tail is reduced to an excerpt.
        """
        excerpt, splits, deadline = Excerpt(), tails.LineSplits(), time.monotonic() + 60
        query = {"previous": "true" if previous else "false"} | ({"sinceTime": since} if since else {})
        with self.open_log(namespace, pod, container, patience=10, tailLines=lines, **query) as body:
            for chunk in body:
                if not excerpt.line_count and (kubelet_error := tails.kubelet_error(chunk)):
                    raise Refused(404, kubelet_error)
                excerpt.add(chunk)
                splits.add(chunk)
                if time.monotonic() > deadline:
                    raise Silent("The log took more than a minute to arrive.")
        text, is_full = excerpt.text(), excerpt.line_count + splits.count >= lines
        return omissions.before(text, omissions.UNFETCHED) + text if is_full else text

    def decode(self, data: bytes, shape: type[Any]) -> Any:
        try:
            return msgspec.json.decode(data, type=shape)
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            message = f"{self.server} does not answer as Kubernetes does: check the kubeconfig's server and any proxy."
            raise ClusterError(message) from None

    def _load(self) -> None:
        configuration = credentials.load(*self._source)
        self._pool = connections.pool(configuration)
        self._configuration, self._loaded_at = configuration, time.monotonic()
        self.server = mask(str(configuration.host))

    def _reload(self) -> bool:
        """Returns whether the credentials may be newer than those just refused."""
        with self._lock:
            if time.monotonic() - self._loaded_at > RELOAD_PAUSE:
                self._load()
            return bool(self._configuration.api_key or self._configuration.cert_file)

    def _send(self, target: str, patience: float) -> urllib3.BaseHTTPResponse:
        headers = urllib3.HTTPHeaderDict({"Accept": "application/json, */*", "User-Agent": "firstfault"})
        with self._lock:
            try:
                settings = self._configuration.auth_settings()  # this renews an expired token
            except ClusterError:
                raise
            except Exception as error:
                raise ClusterError(f"The credentials cannot be renewed ({mask(str(error))}): sign in again.") from None
        headers.update({auth["key"]: auth["value"].strip() for auth in settings.values() if auth["value"]})
        headers.extend(self._configuration.impersonation)
        timeout = urllib3.Timeout(connect=CONNECT_TIMEOUT, read=patience)
        # One more try, because the server may have closed a pooled connection just as we took it.
        for last_try in (False, True):
            try:
                return self._pool.request(
                    "GET", self._configuration.host + target, headers=headers, timeout=timeout,
                    retries=False, redirect=False, preload_content=False,
                )  # fmt: skip
            except _BROKEN as error:
                if isinstance(error, urllib3.exceptions.ReadTimeoutError):
                    self.close()  # the other pooled connections are probably dead too
                if last_try or not isinstance(error, urllib3.exceptions.ProtocolError):
                    raise _unreachable(self.server, error) from None
        raise AssertionError

    def _refusal(self, response: urllib3.BaseHTTPResponse, data: bytes) -> Refused:
        if response.status == 401:
            return Refused(401, f"{self.server} rejects our credentials: sign in again, or renew the kubeconfig.")
        try:
            message = msgspec.json.decode(data, type=Status).message
        except (msgspec.MsgspecError, UnicodeError):
            message = ""
        wait = response.headers.get("Retry-After", "")
        message = mask(message)[:500] or f"{self.server} answered with status {response.status}"
        return Refused(response.status, message, min(whole(wait[:9]) or 0, 300))


def connect(kubeconfig: str = "", context: str = "") -> Client:
    """With neither argument: KUBECONFIG, then ~/.kube/config, then the pod's service account."""
    client = Client(kubeconfig, context)
    try:
        client.decode(client.get("/api", patience=10), dict)
    except Refused as error:
        if error.status == 401:
            raise
        remedy = "sign in again, or renew the kubeconfig" if error.status == 403 else "check that it is up"
        raise ClusterError(f"{client.server} does not let us in ({error}): {remedy}.") from None
    return client


def pod_path(namespace: str, name: str) -> str:
    return f"/api/v1/namespaces/{quote(namespace, safe='')}/pods/{quote(name, safe='')}"


def _unreachable(server: str, error: Exception) -> Unreachable:
    errors, remedy = urllib3.exceptions, "check the network or VPN, and that `kubectl get pods` works"
    if isinstance(error, errors.ReadTimeoutError):
        return Silent(f"The cluster at {server} has stopped answering: {remedy}.")
    if isinstance(error, errors.SSLError) and not isinstance(error.args[0], ssl.SSLEOFError):
        why = getattr(error.args[0], "verify_message", None) or getattr(error.args[0], "reason", None) or "TLS failed"
        return Unreachable(f"No secure connection to {server} ({why}): check the kubeconfig's certificates.")
    causes = (
        (errors.ProxyError, "the proxy failed"),
        (errors.NameResolutionError, "unknown host"),
        (errors.NewConnectionError, str(getattr(error.__cause__, "strerror", "no connection")).lower()),
        (errors.ConnectTimeoutError, "timed out"),
        (ValueError, "its address or token is malformed"),
    )
    why = next((words for kind, words in causes if isinstance(error, kind)), "the connection broke")
    return Unreachable(f"Cannot reach the cluster at {server} ({why}): {remedy}.")
