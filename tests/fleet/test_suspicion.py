from math import comb

import pytest

from diagnosis.fleet import strikes
from diagnosis.fleet.suspicion import NodeRecord, at_least, judge
from tests.fleet.scenes import affected, incident
from tests.fleet.simulation import Fleet

ORDINARY = {f"n{number}": NodeRecord(int(number % 10 == 0), 500) for number in range(100)}


def standing(record, **others):
    return judge(ORDINARY | others | {"it": record})["it"].standing


@pytest.mark.parametrize(("hits", "tries", "share"), [(1, 1, 0.5), (3, 40, 0.002), (2, 300, 0.4), (50, 50, 0.9)])
def test_the_chance_is_a_binomial_tail(hits, tries, share):
    exact = sum(comb(tries, k) * share**k * (1 - share) ** (tries - k) for k in range(hits, tries + 1))
    assert at_least(hits, tries, share) == pytest.approx(exact)


def test_strikes_are_held_against_how_much_a_node_ran():
    assert standing(NodeRecord(4, 500)) == "suspect"
    assert standing(NodeRecord(4, 20_000)) == "ordinary"


def test_one_strike_proves_nothing_and_two_too_little_however_briefly_it_ran():
    assert [standing(NodeRecord(count, 0)) for count in (1, 2, 3)] == ["ordinary", "unusual", "suspect"]


def test_a_very_bad_node_does_not_hide_a_bad_one():
    assert standing(NodeRecord(4, 500), worse=NodeRecord(200, 500)) == "suspect"


def test_a_node_with_nothing_to_compare_it_with_is_ordinary():
    assert judge({"only": NodeRecord(9, 10)})["only"].standing == "ordinary"
    assert judge({"it": NodeRecord(9, 10), "unused": NodeRecord(0, 0)})["it"].standing == "ordinary"


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({}, True),
        ({"category": "node_lost"}, True),
        *(({"category": each}, False) for each in ("user_error", "gpu_oom", "hang", "drain", "spot_reclaim")),
        ({"confidence": "low"}, False),
        ({"node": None}, False),
        ({"node": "n0; reboot"}, False),
        ({"same_error_pods": 2, "victims": [affected("w1", "n1", "cause", "gpu_hardware")]}, False),
        ({"same_error_pods": 2, "victims": [affected("w1", "n0", "cause", "gpu_hardware"), affected("w2")]}, True),
        ({"tied_with": ["w1"], "victims": [affected("w1", "n1", "cause", "network")]}, False),
    ],
)
def test_only_a_fault_that_points_at_one_node_counts(fields, counts):
    assert strikes.counts(incident(100, **fields)) is counts


def test_jobs_that_go_down_together_are_one_strike():
    assert strikes.separate([0, 5, 610, 5000]) == 2


def test_in_a_simulated_fleet_it_beats_a_count_of_failed_pods():
    ours = plain = named = 0
    for fleet in map(Fleet, (101, 102, 103)):
        answers = fleet.answers()
        named += len(answers["suspect"])
        ours += len(answers["suspect"] & fleet.bad)
        plain += len(answers["most failed pods"] & fleet.bad)
    assert ours > plain
    assert ours >= 0.8 * named
