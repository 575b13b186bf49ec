"""Slack's incoming webhooks. All text is escaped, and cut to Slack's limits."""

import json
import re
from collections.abc import Iterator
from typing import Any

from alerts import blocks, configured
from alerts.destinations import http
from alerts.destinations.base import Address, Destination, Envelope, Mistake, Outcome, Result

Json = dict[str, Any]

FORM = "like https://hooks.slack.com/services/…"
LONGEST_FIX = 2900  # Slack takes 3,000 characters in a section
MOST_BLOCKS, MOST_MENTIONS = 50, 50

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_DEAD = {"no_active_hooks", "no_service", "no_service_id", "no_team", "team_disabled", "user_not_found"}


class Slack(Destination):
    TYPE, TITLE = "slack", "Slack"
    HELP = {"url": "An incoming webhook."}

    def mistakes(self, address: Address) -> Iterator[Mistake]:
        if not http.is_url(address.url):
            yield "url", f"must be {FORM}"

    def render(self, envelope: Envelope) -> Json:
        message = envelope.message
        body = [{"type": "header", "text": _plain(message.headline, 150)}, *map(_block, message.body)]
        if mentions := _mentions(message.owners):
            body.insert(1, _markup(mentions))
        text = f"{message.headline}: {message.gist}" if message.gist else message.headline
        options = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        return {"text": escaped(text, 400), **options, "blocks": body[:MOST_BLOCKS]}

    def send(self, address: Address, payload: Json) -> Outcome:
        return http.post(address.url, json.dumps(payload).encode(), _outcome, self.TITLE)


def escaped(text: str, limit: int) -> str:
    """Escapes text for Slack, and cuts it to `limit` characters after escaping."""
    whole = blocks.printable(text).translate(_ESCAPES) or "–"  # Slack refuses empty text
    return re.sub("&[a-z]*…$", "…", blocks.cut(whole, limit))


def _mentions(owners: tuple[str, ...]) -> str:
    """Mentions the owners. Their names come from the cluster, so they are only used to look up configured ids."""
    ids = dict.fromkeys(filter(None, map(configured.slack_ids().get, owners)))
    return " ".join(f"<!subteam^{id}>" if id.startswith("S") else f"<@{id}>" for id in list(ids)[:MOST_MENTIONS])


def _block(block: blocks.Block) -> Json:
    match block.kind:
        case "aside":
            return {"type": "context", "elements": [_plain(block.text, 500)]}
        case "code":
            return _code(block.text, 600)
        case "fix":
            is_whole = escaped(block.text, LONGEST_FIX) == escaped(block.text, LONGEST_FIX + 2)
            return _code(block.text, LONGEST_FIX) if is_whole else _block(blocks.prose(blocks.FIX_LEFT_OUT))
        case "link":
            return _markup(f"<{escaped(block.url, 2000)}|{escaped(' '.join(block.text.split()), 300)}>")
    return {"type": "section", "text": _plain(block.text, 1000)}


def _code(text: str, limit: int) -> Json:
    """A code block. Slack cannot escape a backtick, so it is replaced by a look-alike."""
    return _markup(f"```{escaped(text.replace('`', 'ˋ'), limit)}```")


def _plain(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": escaped(text, limit), "emoji": False}


def _markup(text: str) -> Json:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _outcome(answer: http.Answer) -> Outcome:
    status, body = answer.status, answer.body
    problem = f"Slack answered {status} {body}." if re.fullmatch("[a-z_]{1,50}", body) else f"Slack answered {status}."
    if status < 300:
        if answer.is_web_page:
            return Outcome(Result.RETRY, "A web page answered, and not Slack. Check the webhook, and any proxy.")
        return Outcome(Result.SENT)
    if answer.is_temporary or body == "rollup_error":
        return Outcome(Result.RETRY, problem, answer.retry_after)
    if status in (400, 413, 422) and body not in _DEAD:
        return Outcome(Result.REFUSED, problem)
    return Outcome(Result.DEAD, f"{problem} Replace the webhook, or mend it in Slack and send a test.")
