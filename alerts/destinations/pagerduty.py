"""PagerDuty's Events API v2. All of a route's messages on one subject share a dedup key, and so one page."""

import json
import re
from collections.abc import Iterator
from typing import Any

from alerts import blocks
from alerts.destinations import http
from alerts.destinations.base import Address, Destination, Envelope, Mistake, Outcome, Result
from alerts.models import FOLLOW_UPS, Kind

LONGEST_SUMMARY = 1024  # in bytes, which holds however PagerDuty counts its characters
LONGEST_BLOCK, MOST_BLOCKS = 1500, 40  # so that an event stays within 512 KB, even if each character takes 6 bytes

_INTEGRATION_URL = re.compile(r"(.+)/integration/([^/]+)/enqueue")


class PagerDuty(Destination):
    TYPE, TITLE, SECRET = "pagerduty", "PagerDuty", "Integration key"
    DEFAULT_URL = "https://events.pagerduty.com/v2/enqueue"
    HELP = {
        "url": "For an account in the EU, give https://events.eu.pagerduty.com/v2/enqueue.",
        "secret": "Of an Events API v2 integration on the service.",
    }
    TAKES_DIGESTS, OPENS_PAGES = False, True

    def mistakes(self, address: Address) -> Iterator[Mistake]:
        url, key = _with_key(address)
        if not http.is_url(url):
            yield "url", f"must be like {self.DEFAULT_URL}"
        if not re.fullmatch("[A-Za-z0-9]{32}", key):
            yield "secret", "must be the key of an Events API v2 integration: 32 letters and digits."

    def render(self, envelope: Envelope) -> dict[str, Any]:
        message, notification = envelope.message, envelope.notification
        if notification.resolves():
            return {"event_action": "resolve", "dedup_key": envelope.key}
        summary = " ".join(blocks.printable(": ".join(filter(None, (message.title, message.gist)))).split())
        # A correction takes the severity of the alert that it corrects.
        kinds = (each.kind for each in (notification.alert, *notification.history) if each.kind in Kind.values)
        kind = Kind(next((each for each in kinds if each not in FOLLOW_UPS), notification.kind))
        cause, job, body = notification.cause(), notification.alert.job, message.body[:MOST_BLOCKS]
        payload = {
            "summary": summary.encode()[:LONGEST_SUMMARY].decode(errors="ignore"),
            "severity": kind.severity,
            "source": _short(notification.alert.cluster) or "firstfault",
            "timestamp": notification.alert.raised_at.isoformat(),
            "component": job and _short(job.name),
            "group": job and _short(job.namespace),
            "class": (cause and cause.category) or kind.value,
            "custom_details": {"message": "\n".join(_text(block) for block in body if not block.url)},
        }
        return {
            "event_action": "trigger",
            "dedup_key": envelope.key,
            "payload": {name: value for name, value in payload.items() if value},
            "links": [{"href": block.url, "text": _short(block.text)} for block in body if block.url],
            "client": "firstfault",
        }

    def send(self, address: Address, payload: dict[str, Any]) -> Outcome:
        url, key = _with_key(address)
        return http.post(url, json.dumps(payload | {"routing_key": key}).encode(), _outcome, self.TITLE)


def _with_key(address: Address) -> Address:
    """Splits PagerDuty's "integration URL", which contains the key, so that a route may give that URL alone."""
    if match := _INTEGRATION_URL.fullmatch(address.url):
        return Address(f"{match[1]}/v2/enqueue", address.secret or match[2])
    return address


def _short(text: str) -> str:
    return blocks.cut(blocks.printable(text), 255)


def _text(block: blocks.Block) -> str:
    text = blocks.cut(whole := blocks.printable(block.text), LONGEST_BLOCK)
    return blocks.FIX_LEFT_OUT if block.kind == "fix" and text != whole else text


def _outcome(answer: http.Answer) -> Outcome:
    problem = f"PagerDuty answered {answer.status}."
    if answer.status < 300:
        if answer.is_web_page:
            return Outcome(Result.RETRY, "A web page answered, and not PagerDuty. Check the URL, and any proxy.")
        return Outcome(Result.SENT)
    if answer.is_temporary:
        return Outcome(Result.RETRY, problem, answer.retry_after)
    if re.search("routing[ _]key", answer.body, re.I):
        return Outcome(Result.DEAD, f"{problem} It does not know this integration key. Replace the key.")
    if answer.status in (400, 413):
        return Outcome(Result.REFUSED, problem)
    return Outcome(Result.DEAD, f"{problem} Check the URL and the integration key, and send a test.")
