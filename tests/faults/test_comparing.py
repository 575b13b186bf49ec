"""The fault test meets these timings too rarely to show that it judges them rightly."""

from types import SimpleNamespace

import pytest

from diagnosis.times import moment
from tests.faults.comparing import Stored, judge

PLAYED, ENDED = 100.1, 101.0  # the last pod's exit, and the controller's word on it


def judged(ended, gap_start, exact):
    def stored(exact):
        retries = {"limit": 6, "counted": 0, "uncounted": 0, "fails_at": 7, "exact": exact}
        state, ended_at = ("succeeded", moment(ended).isoformat()) if ended else ("running", None)
        return Stored({"state": state, "ended_at": ended_at, "retries": retries, "incidents": []})

    scenario = SimpleNamespace(began=90, ended=PLAYED, deleted=None)
    return judge(scenario, stored(True), stored(exact), [(gap_start, gap_start + 5)])


@pytest.mark.parametrize("exact", [True, False])
def test_a_count_may_say_at_least_if_a_gap_begins_as_the_controller_ends_the_job(exact):
    assert judged(ENDED, ENDED + 0.3, exact) == "equal"


@pytest.mark.parametrize(("ended", "gap_start", "exact"), [(ENDED, 105, True), (ENDED, 50, True), (None, 105, False)])
def test_otherwise_only_one_answer_passes(ended, gap_start, exact):
    assert judged(ended, gap_start, exact) == "equal"
    with pytest.raises(AssertionError, match="counts"):
        judged(ended, gap_start, not exact)
