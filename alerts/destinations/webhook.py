"""JSON for a program, signed as https://www.standardwebhooks.com describes."""

import hmac
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from alerts import blocks
from alerts.destinations import http
from alerts.destinations.base import Address, Destination, Envelope, Mistake, Outcome, Result

_SECRET = re.compile(r"whsec_((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)")
_MAKE_ONE = "Make one with: echo whsec_$(openssl rand -base64 32)"


class Payload(NamedTuple):
    id: str
    body: bytes


class Webhook(Destination):
    TYPE, TITLE, SECRET = "webhook", "JSON webhook", "Signing secret"
    HELP = {"url": "It gets a POST for each alert.", "secret": f"Give the receiver the same. {_MAKE_ONE}"}
    TAKES_DIGESTS = False  # a program wants one request for each job

    def mistakes(self, address: Address) -> Iterator[Mistake]:
        if not http.is_url(address.url):
            yield "url", "must be like https://host/path, with no password."
        if not all(24 <= len(key) <= 64 for key in _keys(address)):
            yield "secret", f"must be whsec_ and then 24 to 64 bytes in base64. {_MAKE_ONE}"

    def render(self, envelope: Envelope) -> Payload:
        notification = envelope.notification
        body = {
            "type": notification.kind.value,
            "timestamp": notification.alert.raised_at,
            "key": envelope.key,
            "headline": blocks.printable(envelope.message.title),
            "severity": notification.kind.severity,
            "resolves": notification.resolves(),
            "cluster": notification.alert.cluster or None,
            "job": None,
        }
        return Payload(envelope.id, msgspec.json.encode(body | notification.data()))

    def send(self, address: Address, payload: Payload) -> Outcome:
        now = str(int(time.time()))
        signed = f"{payload.id}.{now}.".encode() + payload.body
        headers = {"webhook-id": payload.id, "webhook-timestamp": now}
        if signatures := [b64encode(hmac.digest(key, signed, "sha256")).decode() for key in _keys(address)]:
            headers["webhook-signature"] = " ".join(f"v1,{each}" for each in signatures)
        return http.post(address.url, payload.body, _outcome, "the webhook", headers)


def _keys(address: Address) -> list[bytes]:
    """The signing keys. There are two while a secret is being rotated. A malformed one becomes b""."""
    return [b64decode(match[1]) if (match := _SECRET.fullmatch(word)) else b"" for word in address.secret.split()]


def _outcome(answer: http.Answer) -> Outcome:
    problem = f"The webhook answered {answer.status}."
    if answer.status < 300:
        return Outcome(Result.SENT)
    if answer.status == 410:
        return Outcome(Result.DEAD, f"{problem} Replace it, or mend it and send a test.")
    if answer.status in (413, 422):
        return Outcome(Result.REFUSED, problem)
    # Retry even a 400, 401 or 404: a receiver gives those while it is being deployed, or has the wrong secret.
    return Outcome(Result.RETRY, problem, answer.retry_after)
