"""Times the server's answers, without a browser."""

import time

import urllib3

from benchmarks.rig import Rig, p95


def signed_in_headers(rig: Rig) -> dict[str, str]:
    cookie = urllib3.request("GET", rig.product.sign_in_link, redirect=False).headers.getlist("Set-Cookie")
    return {"Cookie": "; ".join(each.partition(";")[0] for each in cookie), "Accept-Encoding": "gzip"}


def time_to_get(rig: Rig, path: str, shows: str, headers: dict[str, str], requests: int = 20) -> float:
    """The p95 time of the requests after the first. Each answer must contain `shows`."""
    times = []
    for _ in range(1 + requests):
        began = time.monotonic()
        response = urllib3.request("GET", f"{rig.product.url}/{path}", headers=headers, timeout=60, retries=False)
        times.append(time.monotonic() - began)
        assert shows.encode() in response.data, f"/{path} lacks {shows}: {response.status} {response.data[:300]!r}"
    return p95(times[1:])
