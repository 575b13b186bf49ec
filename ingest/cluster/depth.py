"""Which logs are read further back than their tail, in what order, and how many."""

import re
import time
from collections import Counter

from diagnosis.logs import omissions
from diagnosis.logs.lines import split_stamp
from diagnosis.logs.summary import Summary
from ingest.cluster.tails import first_time

MOST_SIMILAR_LOGS = 32  # the limit for one job's similar tails, in each period
PERIOD_SECONDS = 600
_MOST_VICTIMS = 8
_START_SECONDS = 2  # status times are cut to the second
# Lines that cannot start a log: a stack frame, or an NCCL line other than its opening ones.
_MID_STREAM = re.compile(
    r'(?:\[\w+\]: ?)*(?:frame #\d| +File ")|.{0,120}NCCL INFO (?!.*(?i:bootstrap|version|set by|set to|plugin|env))'
)


def priority(summary: Summary) -> int | None:
    """The priority of fetching further back, or None if the text reaches far enough. Lower numbers go first.

    A tail with no error comes first, and then those in which the fewest ranks are victims.
    """
    if summary.lost_start != "unfetched":
        return None
    errors = [each for each in summary.failed_attempts if each.logged_error.category != "unknown"]
    if not errors:
        return 0
    if errors[0].logged_error.role == "cause":
        return _MOST_VICTIMS + 1
    victims = sum(len(each.ranks) for each in errors[0].processes.outcomes if each.role == "victim")
    return min(max(victims, 1), _MOST_VICTIMS)


class Budget:
    """Limits deep fetches for each group of similar tails, so an unusual one is read even after 2,000 others."""

    def __init__(self) -> None:
        self._spent: Counter[tuple[int, int | None, int]] = Counter()
        self._renewed_at = time.monotonic()

    def spend(self, job_id: int, exit_code: int | None, depth_priority: int) -> bool:
        if time.monotonic() > self._renewed_at + PERIOD_SECONDS:
            self._spent, self._renewed_at = Counter(), time.monotonic()
        kind = job_id, exit_code, depth_priority
        self._spent[kind] += 1
        return self._spent[kind] <= MOST_SIMILAR_LOGS


def begins_late(text: str, started: float) -> bool:
    """Whether the first line was printed so long after the container started that others may have come before it."""
    return (first_time(text) or 0) > started + _START_SECONDS


def with_rotation_noted(text: str, started: float | None) -> str:
    """Adds a note if the log seems to have been rotated.

    A kubelet serves only the current file, and does not say so.
    """
    is_late = started is not None and begins_late(text, started)
    if is_late and _MID_STREAM.match(split_stamp(text[:500].partition("\n")[0])[1]):
        return omissions.before(text, omissions.ROTATED) + text
    return text
