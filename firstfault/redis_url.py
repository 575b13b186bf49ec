"""Reads REDIS_URL once, as redis-py does, and gives Channels and Celery each the form that they need.

Given the URL itself, Celery checks no certificate, mishandles most options, and splits a password at a semicolon.
"""

import re
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from firstfault import variables

LEAST_TIMEOUT = 15  # Channels blocks for 5 s when idle, so redis-py's default timeout of 5 s is too short
_CELERY_OPTIONS = (
    "socket_connect_timeout",
    "socket_keepalive",
    "retry_on_timeout",
    "health_check_interval",
    "client_name",
)


def checked(url: str) -> str:
    """The cast for REDIS_URL: gives the URL as redis-py spells it, with the TLS checks made explicit."""
    if not (url := url.strip()):
        return ""
    address, options = _split(url)
    is_well_formed = re.fullmatch(r"rediss?://[^/?#]+(/[0-9]*)?(\?[^@#]*)?", url) and variables.has_address(url)
    if not (is_well_formed and _is_accepted(address)):
        raise ValueError(f"must be like redis://:password@host:6379/0, or rediss:// for TLS. {variables.ESCAPES}")
    if address.startswith("rediss:"):
        verify = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")  # Celery's is CERT_REQUIRED
        options = {"ssl_check_hostname": str(verify != "none")} | options | {"ssl_cert_reqs": verify}
    for name, value in options.items():
        if _garbles_messages(name, value) or not _is_accepted(_join(address, {name: value})):
            option = f"the option {name}" if re.fullmatch("[a-z_]{1,40}", name) else "one of its options"
            raise ValueError(
                f"cannot be used with {option} as it is. It takes redis-py's options, "
                f"and those that begin with ssl_ need rediss://. {variables.ESCAPES}"
            )
    return _join(address, options)


def for_channels(url: str) -> dict[str, Any]:
    """An entry of the channel layer's `hosts`."""
    address, options = _split(url)
    timeout = max(LEAST_TIMEOUT, float(options.pop("socket_timeout", 0)))
    return {"address": _join(address, options), "socket_timeout": timeout}


def for_celery(url: str) -> dict[str, Any]:
    """Celery's settings for its broker."""
    import redis

    given: dict[str, Any] = redis.ConnectionPool.from_url(url).connection_kwargs
    user, password = (quote(given.get(name, ""), safe="") for name in ("username", "password"))
    host = f"[{given['host']}]" if ":" in given["host"] else given["host"]
    place = f"{host}:{given.get('port', 6379)}/{given.get('db', 0)}"
    tls = {name: value for name, value in given.items() if name.startswith("ssl_")}
    return {
        "broker_url": f"{url.partition(':')[0]}://{user}:{password}@{place}",
        "broker_use_ssl": tls or False,
        "broker_transport_options": {
            "socket_timeout": max(LEAST_TIMEOUT, given.get("socket_timeout", 0)),
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            **{name: given[name] for name in _CELERY_OPTIONS if name in given},
        },
    }


def _garbles_messages(option: str, value: str) -> bool:
    """redis-py takes any value of `decode_responses` in a URL as true."""
    return option == "decode_responses" or (option == "encoding" and not re.fullmatch(r"(?i)utf[-_]?8", value))


def _is_accepted(url: str) -> bool:
    """Tries the URL on both of redis-py's clients, without connecting. Channels uses the asynchronous one."""
    import redis.asyncio  # slow to import, and an embedded server does not need it

    try:
        redis.ConnectionPool.from_url(url).make_connection()
        redis.asyncio.ConnectionPool.from_url(url).make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, AttributeError, redis.RedisError):  # their text may quote the password
        return False
    return True


def _split(url: str) -> tuple[str, dict[str, str]]:
    address, _, query = url.partition("?")
    return address, dict(reversed(parse_qsl(query)))  # redis-py takes the first of a repeated option


def _join(address: str, options: dict[str, str]) -> str:
    return f"{address}?{urlencode(options)}" if options else address
