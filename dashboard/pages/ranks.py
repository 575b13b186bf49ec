"""The ranks of one saved log, and the lines of each."""

from django.core.cache import cache

from diagnosis.logs.views import lines_by_rank
from history.models import Log

CACHE_SECONDS = 600


def ranks_in(log: Log) -> list[int]:
    """Taken from the log's summary, so that filling the menu does not read the log."""
    summary = log.fact.summary
    attempts = [summary.processes, *(each.processes for each in summary.failed_attempts)]
    return sorted({*summary.ranks, *(rank for processes in attempts for rank in processes.ranks)})


def lines_of(log: Log, rank: int) -> list[int]:
    """The rank's line numbers in the whole log, from 1. Finding them reads every line, so they are cached."""
    text = log.text
    key = f"lines-by-rank/{log.id}/{log.saved_at.timestamp()}/{len(text)}"
    by_rank: dict[int, list[int]] | None = cache.get(key)
    if by_rank is None:
        by_rank = lines_by_rank(text)
        cache.set(key, by_rank, CACHE_SECONDS)
    return by_rank.get(rank, [])
