"""Refuses an oversized request body as it arrives. Django would spool it to disk before authenticating anyone."""

import msgspec

from dashboard.access.sockets import Application, Message, Receive, Scope, Send
from dashboard.api.errors import Refusal
from diagnosis.documents import MAX_DOCUMENT_BYTES

_TOO_LARGE = Refusal(413, f"The body is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB.")


def limited(inner: Application) -> Application:
    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= MAX_DOCUMENT_BYTES:
                return message
            await _refuse(send)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_DOCUMENT_BYTES:
            await _refuse(send)
        else:
            await inner(scope, counted, send)

    return application


async def _refuse(send: Send) -> None:
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": msgspec.json.encode(_TOO_LARGE.body)})
