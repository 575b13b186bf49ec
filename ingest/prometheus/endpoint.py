"""Where a Prometheus is, and how to sign in to it."""

import re
from urllib.parse import urlsplit

import msgspec

_URL = re.compile(r"https?://([^/?#@\s]+@)?([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(/[\w.~:%-]*)*", re.I | re.A)
_LABEL = re.compile(r"[a-zA-Z_]\w*=.+", re.A)


class Endpoint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Raises ValueError for bad settings. The message repeats no value, since one may be a secret."""

    url: str
    token: str = ""
    token_file: str = ""  # read for each query, as a service account's token is replaced every hour
    ca: str = ""  # in PEM
    ca_file: str = ""
    labels: tuple[str, ...] = ()  # as name=value. They pick the cluster's series, in a store that several share

    def __post_init__(self) -> None:
        if not (_URL.fullmatch(self.url) and _has_port(self.url)):
            raise ValueError(
                "the URL must be like http://host:9090 or https://user:password@host/path, "
                "with / ? # @ in a password written as %2F %3F %23 %40"
            )
        if "@" in self.url and (self.token or self.token_file):
            raise ValueError("give a token or a password in the URL, not both")
        if not all(map(_LABEL.fullmatch, self.labels)):
            raise ValueError("each label must be like cluster=prod")

    @property
    def address(self) -> str:
        """The URL without its user and password."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def __repr__(self) -> str:
        return f"Endpoint({self.address})"


def _has_port(url: str) -> bool:
    try:
        return urlsplit(url).port != 0
    except ValueError:
        return False
