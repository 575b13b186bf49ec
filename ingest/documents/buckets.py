"""Lists and reads the files under a prefix on S3, GCS or Azure."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from typing import Any, cast

from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from diagnosis.masking import mask
from ingest.documents import credentials
from ingest.documents.locations import Location
from ingest.documents.stores import Entry, Unavailable

logger = logging.getLogger(__name__)

TIMEOUT = timedelta(seconds=10)


class Bucket:
    def __init__(self, prefix: Location) -> None:
        self._path = "".join(f"{part}/" for part in prefix.parts)
        with _translated_errors():
            self._client = client(prefix.store, prefix.bucket)

    def entries(self) -> Iterator[Entry]:
        with _translated_errors():
            for chunk in self._client.list(self._path or None, chunk_size=1):  # so the caller can time out
                for meta in chunk:
                    version = f"{meta['e_tag'] or meta['last_modified']} {meta['size']}"
                    yield Entry(meta["path"].removeprefix(self._path), meta["size"], version)

    def read(self, name: str, limit: int) -> bytes:
        data = bytearray()
        with _translated_errors():
            for chunk in self._client.get(self._path + name).stream(min_chunk_size=1 << 20):
                data += chunk
                if len(data) >= limit:
                    break
        return bytes(data[:limit])


@lru_cache(maxsize=32)
def client(store: str, bucket: str) -> ObjectStore:
    """Cached, so that connections and short-lived tokens are reused."""
    return from_url(
        f"{store}://{bucket}",
        config=cast(Any, credentials.config(store)),
        client_options={"timeout": TIMEOUT, "allow_http": True},  # only an endpoint that the operator set can be HTTP
        retry_config={"max_retries": 1, "retry_timeout": TIMEOUT / 2},  # the next poll tries again anyway
    )


@contextmanager
def _translated_errors() -> Iterator[None]:
    """A store's error text may hold keys and signatures, so users get only a summary of it."""
    try:
        yield
    except FileNotFoundError:
        raise
    except (BaseError, OSError, ValueError) as error:
        text = str(error).partition("\n\nDebug source")[0][:4000]
        logger.warning("Cannot read error documents: %s", mask(re.sub(r"\?\S+|<\?xml.*", "", text, flags=re.DOTALL)))
        if status := re.search(r"status code: (\d{3}[\w ]{0,40})", text):
            code = re.search(r"<Code>(\w{1,60})</Code>", text)
            raise Unavailable(f"The store answered {status[1]}{f' ({code[1]})' if code else ''}.") from None
        if "HTTP error" in text:
            raise Unavailable("The store could not be reached, or did not answer in time.") from None
        raise Unavailable("The store could not be used. The log of firstfault's worker says why.") from None
