import pytest

from dashboard.pages.meter import meter
from diagnosis.verdict import Incident, Retries
from tests.alerts.scenes import failure


def read(state="running", **retries):
    return meter(Retries(rule="", **retries), state)


@pytest.mark.parametrize(
    ("retries", "figure", "tone"),
    [
        ({"limit": 6, "fails_at": 7, "counted": 2, "incidents_left": 2}, "2 of 6", "calm"),
        ({"limit": 6, "fails_at": 7, "counted": 4, "incidents_left": 0}, "4 of 6", "warn"),
        ({"limit": 2, "fails_at": 3, "counted": 5}, "2 of 2", "bad"),
        ({"limit": 6, "fails_at": 7, "counted": 2, "exact": False}, "at least 2 of 6", "calm"),
        ({"limit": 3, "fails_at": 1}, "No retries", "calm"),
        ({"limit": 2, "unlimited": True, "uncounted": 9}, "9 retries", "loop"),
        ({"limit": 2, "unlimited": True}, "No limit", "calm"),
        ({"counted": 4}, "4", "calm"),
        ({"countable": False, "counted": 4}, "", "calm"),
    ],
)
def test_the_reading(retries, figure, tone):
    assert (read(**retries).figure, read(**retries).tone) == (figure, tone)


def test_cells_show_whose_fault_each_retry_was_and_where_the_limit_was_crossed():
    shown = read("failed", limit=2, fails_at=3, counted=3, by_blame={"cluster": 1, "job": 2})
    assert shown.cells == ["cluster", "job", "limit", "job"]


@pytest.mark.parametrize("counted", [1, 2**31 - 2])
def test_a_huge_budget_looks_neither_empty_nor_full_until_it_is(counted):
    cells = read(limit=2**31 - 1, fails_at=2**31, counted=counted, by_blame={"job": counted}).cells
    assert (cells[0], cells[-1], len(cells)) == ("job", "left", 16)


def test_retries_of_incidents_that_were_folded_away_keep_their_blame():
    kept = Incident(id="i", number=1, began_at=None, recovered_at=None, victims=[], torn_down=[], counted=1,
                    first_failure=failure(category="drain"))  # fmt: skip
    shown = meter(Retries(rule="", limit=4, fails_at=5, counted=3, by_blame={"cluster": 3}), "running", [kept])
    assert shown.cells == ["cluster", "cluster", "cluster", "left"]
    assert [group.retries for group in shown.groups] == [1, 2]


@pytest.mark.parametrize("limit", [0, 5, None])
def test_a_job_that_is_allowed_no_retry_has_no_cells(limit):
    shown = read("failed", limit=limit, fails_at=1, counted=3, by_blame={"job": 3})
    assert (shown.figure, shown.cells) == ("No retries", [])
