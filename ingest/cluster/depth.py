"""Which logs are read further back than their tail, in what order, and how many."""

import re
import time
from collections import Counter

from diagnosis.logs import omissions
from diagnosis.logs.lines import split_stamp
from diagnosis.logs.summary import Summary
from ingest.cluster.tails import first_time

LOGS_OF_A_KIND = 32  # of one job's tails that look alike, in each period
PERIOD_SECONDS = 600
_MOST_VICTIMS = 8
_START_SECONDS = 2  # status times are cut to the second
# No program begins by printing a frame of a stack, or one of NCCL's lines other than those that it opens with.
_MID_STREAM = re.compile(
    r'(?:\[\w+\]: ?)*(?:frame #\d| +File ")|.{0,120}NCCL INFO (?!.*(?i:bootstrap|version|set by|set to|plugin|env))'
)


def suspicion(summary: Summary) -> int | None:
    """None if the text reaches far enough back. The lower the number, the likelier that a cause lies before it.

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
    """It is kept for each kind of tail, so that the odd one out is read even if 2,000 others came before it."""

    def __init__(self) -> None:
        self._spent: Counter[tuple[int, int | None, int]] = Counter()
        self._renewed_at = time.monotonic()

    def spend(self, job_id: int, exit_code: int | None, suspicion: int) -> bool:
        if time.monotonic() > self._renewed_at + PERIOD_SECONDS:
            self._spent, self._renewed_at = Counter(), time.monotonic()
        kind = job_id, exit_code, suspicion
        self._spent[kind] += 1
        return self._spent[kind] <= LOGS_OF_A_KIND


def with_rotation_noted(text: str, started: float | None) -> str:
    """A kubelet serves only the file that it is writing, and does not say that there were others."""
    is_late = started is not None and (first_time(text) or 0) > started + _START_SECONDS
    if is_late and _MID_STREAM.match(split_stamp(text[:500].partition("\n")[0])[1]):
        return omissions.before(text, omissions.ROTATED) + text
    return text
