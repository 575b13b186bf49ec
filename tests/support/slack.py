"""A server on loopback that answers like Slack's incoming webhooks, and refuses what Slack would.

with Slack() as slack:
    url = slack.webhook()
    slack.answer(429, "rate_limited", {"Retry-After": "3"})  # the next request only
    slack.hold()  # the next request is neither taken nor answered
    eventually(lambda: slack.messages)
"""

import contextlib
import json
import re
import secrets
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_TEXT_LIMITS = {"header": 150, "section": 3000, "context": 3000}


class Message(NamedTuple):
    url: str
    payload: dict
    at: float  # time.monotonic()

    @property
    def headline(self):
        return self.payload["blocks"][0]["text"]["text"]

    @property
    def text(self):
        """All that its blocks show, as it was sent."""
        return "\n".join(text["text"] for block in self.payload["blocks"] for text in _texts(block))

    @property
    def markup(self):
        """Every <…> that Slack could take for a link or a mention."""
        return re.findall(r"<[^>]*>", f"{self.payload['text']}\n{self.text}")


def _texts(block):
    return block["elements"] if block["type"] == "context" else [block["text"]]


def _length(text):
    return len(text.encode("utf-16-le")) // 2


def refusal(payload):
    """Slack's word for what is wrong with a payload, or ""."""
    blocks = payload.get("blocks", [])
    if not (payload.get("text") or blocks):
        return "no_text"
    for block in blocks:
        limit, texts = _TEXT_LIMITS.get(block.get("type")), _texts(block)
        if not limit or len(texts) > 10 or not all(0 < _length(text["text"]) <= limit for text in texts):
            return "invalid_blocks"
        if block["type"] == "header" and texts[0]["type"] != "plain_text":
            return "invalid_blocks"
    return "invalid_blocks" if len(blocks) > 50 else ""


class Slack:
    def __init__(self):
        self.messages = []  # those that were taken
        self.requests = []  # the URL of each request, taken or not
        self._webhooks = {}  # the answer of a dead one, or None
        self._script = deque()
        self._released = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.slack = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def webhook(self):
        url = f"{self.url}/services/T0TEST/B0TEST/{secrets.token_hex(12)}"
        self._webhooks[url] = None
        return url

    def revoke(self, url, status=404, body="no_service"):
        self._webhooks[url] = status, body, {}

    def restore(self, url):
        self._webhooks[url] = None

    def answer(self, status, body="", headers=None):
        self._script.append((status, body, headers or {}))

    def hold(self):
        """The next request waits until `release`, and its connection is then closed."""
        self._script.append(None)

    def release(self):
        self._released.set()

    def respond(self, url, body):
        self.requests.append(url)
        if self._script:
            if (scripted := self._script.popleft()) is None:
                self._released.wait()
            return scripted
        if dead := self._webhooks.get(url, (404, "no_service", {})):
            return dead
        try:
            problem = refusal(payload := json.loads(body))
        except (ValueError, KeyError, AttributeError):
            problem = "invalid_payload"
        if problem:
            return 400, problem, {}
        self.messages.append(Message(url, payload, time.monotonic()))
        return 200, "ok", {}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        slack = self.server.slack
        answer = slack.respond(slack.url + self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        if answer:
            status, body, headers = answer
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body.encode())}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body.encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
