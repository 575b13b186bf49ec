"""Masks, summarises and compresses logs. Many at once are spread over child processes, to use more than one core.

It needs no Django, so a child process starts quickly.
"""

import logging
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from itertools import islice
from typing import NamedTuple

from diagnosis import site
from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import Summary
from diagnosis.masking import mask
from history.compression import compress

logger = logging.getLogger(__name__)

MOST_PROCESSES = 4
IDLE_SECONDS = 120  # an idle child process exits after this
LOGS_PER_CALL = 8
# Without this a new Python imports from the current folder, which may hold a user's code or files from a stranger.
_SAFE_PATH = "PYTHONSAFEPATH"


class ReadLog(NamedTuple):
    summary: Summary
    compressed: bytes | None


def read(text: str) -> ReadLog:
    masked = sanitize(text)
    return ReadLog(summarize(masked), compress(masked))


def sanitize(text: str) -> str:
    """Masks secrets, and replaces NUL, which Postgres rejects."""
    return mask(text).replace("\0", "\ufffd")


def read_in_parallel(texts: Iterable[str]) -> Iterator[ReadLog]:
    """In the order of `texts`, of which only a few are in memory at a time."""
    import loky  # slow to import, and most commands never need it

    processes = min(loky.cpu_count(), MOST_PROCESSES)  # loky respects a container's CPU limit
    if processes < 2:
        yield from map(read, texts)
        return
    running: deque[tuple[list[str], Future[list[ReadLog]] | None]] = deque()
    remaining = iter(texts)
    while chunk := list(islice(remaining, LOGS_PER_CALL)):
        running.append((chunk, _submit(chunk, processes)))
        if len(running) > 2 * processes:
            yield from _result(*running.popleft())
    for chunk, future in running:
        yield from _result(chunk, future)


def _submit(texts: list[str], processes: int) -> Future[list[ReadLog]] | None:
    import loky

    try:
        _start_trackers()
        pool = loky.get_reusable_executor(
            processes, timeout=IDLE_SECONDS, initializer=_prepare_child, initargs=(site.current(),),
            env={_SAFE_PATH: "1"},
        )  # fmt: skip
        future: Future[list[ReadLog]] = pool.submit(_read_all, texts)
    except (OSError, BrokenExecutor) as error:  # for example, there is no /dev/shm
        logger.debug("Cannot start a process to read logs: %s", error)
        return None
    return future


@cache
def _start_trackers() -> None:
    """Starts the two processes that clean up after loky's pool, since loky does not pass its `env` to them."""
    from multiprocessing import resource_tracker

    from loky.backend import resource_tracker as lokys_tracker

    before = os.environ.get(_SAFE_PATH, "")  # Python takes an empty value for unset
    os.environ[_SAFE_PATH] = "1"
    try:
        lokys_tracker.ensure_running()
        resource_tracker.ensure_running()
    finally:
        os.environ[_SAFE_PATH] = before  # a kubeconfig's credential plugin may need its own folder


def _result(texts: list[str], future: Future[list[ReadLog]] | None) -> list[ReadLog]:
    try:
        return future.result() if future else _read_all(texts)
    except BrokenExecutor:  # a child was killed, so read the logs here
        return _read_all(texts)


def _read_all(texts: list[str]) -> list[ReadLog]:
    return [read(text) for text in texts]


def _prepare_child(current: site.Site) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    site.use(current)
