"""Teams, email and the other services that Apprise knows. Apprise is an extra, so it is imported only when used."""

import logging
import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from string import punctuation
from typing import Any, NamedTuple

from alerts import blocks
from alerts.blocks import Block
from alerts.destinations.base import Address, Destination, Envelope, Mistake, Outcome, Result

TIMEOUT = 20  # seconds, for the whole send
LONGEST_BODY, LONGEST_BLOCK = 16_000, 1000
LONGEST_FOR_TEAMS = 4000  # Apprise says 1,000. Teams takes 28 KB, and a character takes at most 6 bytes

# Services have their own markup for mentions and links, and not all of it can be escaped.
_LOOK_ALIKES = str.maketrans({"@": "＠", "<": "‹"})
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")

logging.getLogger("apprise").propagate = False  # its log lines may quote a secret URL or the service's answer
logging.getLogger("apprise").addHandler(logging.NullHandler())


class Payload(NamedTuple):
    title: str
    body: list[Block]
    tone: str


class Apprise(Destination):
    TYPE, TITLE = "apprise", "Apprise"
    # An Apprise URL can read local files, start programs, and send mail, syslog or MQTT to any host.
    IN_DASHBOARD = False

    def mistakes(self, address: Address) -> Iterator[Mistake]:
        if not find_spec("apprise"):
            yield "url", "needs Apprise, which is not installed. In the checkout, run: pip install '.[apprise]'"
        elif _service(address) is None:
            yield "url", "must be one that Apprise knows, such as mailtos://user:password@example.com or workflows://…"

    def render(self, envelope: Envelope) -> Payload:
        message, notification = envelope.message, envelope.notification
        tones = {"critical": "failure", "warning": "warning", "info": "info"}
        tone = "success" if notification.resolves() else tones[notification.kind.severity]
        return Payload(blocks.cut(" ".join(_without_markup(message.headline).split()), 150), message.body, tone)

    def send(self, address: Address, payload: Payload) -> Outcome:
        import apprise

        if (service := _service(address)) is None:
            return Outcome(Result.RETRY, "Apprise no longer takes this URL. Check any file that it names.")
        room = LONGEST_FOR_TEAMS if "workflows" in service.schemas() else min(service.body_maxlen, LONGEST_BODY)
        room -= 0 if service.title_maxlen else len(payload.title) + 2  # the title then goes in the body
        body = _fitted(payload.body, lambda text: _length(text) <= room)
        sender = apprise.Apprise(service)
        result = sender.notify(body or payload.title, payload.title, payload.tone, body_format="text", timeout=TIMEOUT)
        if result:
            return Outcome(Result.SENT)
        # Apprise gives a service's status only in its log.
        if status := next((found[1] for line in result.logs() if (found := _STATUS.search(line.message))), ""):
            problem = f"{service.service_name} answered {status}."
            return Outcome(Result.REFUSED if status in ("413", "422") else Result.RETRY, problem)
        hint = "Try its URL with: apprise -vv -b test URL"
        return Outcome(Result.RETRY, f"Apprise could not deliver to {service.service_name}. {hint}")


def _service(address: Address) -> Any:
    import apprise

    asset = apprise.AppriseAsset(app_id="firstfault", image_url_mask="", image_url_logo="", http_redirects=False)
    return apprise.Apprise.instantiate(address.url, asset=asset)


def _fitted(body: list[Block], fits: Callable[[str], bool]) -> str:
    """Drops blocks from the end until the rest fits. The final link is the last to be dropped."""
    texts = [_text(block) for block in body]
    link = [texts.pop()] if body and body[-1].url else []
    while texts and not fits("\n\n".join(texts + link)):
        texts.pop()
    return text if fits(text := "\n\n".join(texts + link)) else ""


def _text(block: Block) -> str:
    text = _without_markup(block.text)
    if block.kind == "fix":
        return text if text == block.text.strip() else blocks.FIX_LEFT_OUT
    return blocks.cut(text, LONGEST_BLOCK) + (f": {block.url}" if block.url else "")


def _without_markup(text: str) -> str:
    return blocks.printable(text).translate(_LOOK_ALIKES).replace("](", "] (")


def _length(text: str) -> int:
    """An upper bound on the length as sent: for Markdown services, Apprise puts a backslash before punctuation."""
    return len(text.encode("utf-16-le")) // 2 + sum(character in punctuation for character in text)
