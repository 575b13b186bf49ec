"""Checks every WebSocket's origin and session. Consumers check the session again for each message."""

from collections.abc import Awaitable, Callable
from typing import Any

from channels.auth import AuthMiddlewareStack
from django.conf import settings
from django.http.request import split_domain_port, validate_host

Scope = dict[str, Any]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

SIGNED_OUT = 4401


def guarded(inner: Application) -> Application:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if not _from_our_page(scope):
            await refuse(scope, receive, send)
        elif scope["user"].is_authenticated:
            await inner(scope, receive, send)
        else:
            await receive()
            await send({"type": "websocket.accept"})  # a refused handshake could not tell the page why
            await send({"type": "websocket.close", "code": SIGNED_OUT})

    stack: Application = AuthMiddlewareStack(guard)
    return stack


async def refuse(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.close"})  # before the handshake, this is a 403


def _from_our_page(scope: Scope) -> bool:
    """Channels' own check ignores the port, and so trusts any other server on the same host."""
    headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
    origin, host = headers.get(b"origin"), headers.get(b"host", "")
    if settings.PUBLIC_ORIGIN and origin == settings.PUBLIC_ORIGIN:
        return True
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin in (f"http://{host}", f"https://{host}")
