from datetime import timedelta

from dashboard.pages.collapsing import rows
from diagnosis.verdict import Affected, FirstFailure, Incident, Lane, Mark, Span, Timeline
from tests.pages.scenes import START


def scene(size, odd=()):
    """worker-7 is the cause, and the others time out, a second apart, except for the odd ones."""
    lanes, victims = [], []
    for index in range(size):
        name, at = f"worker-{index}", START + timedelta(seconds=index)
        role = "unexplained" if index in odd else "victim"
        span = Span(kind="running", start=START, end=at, pod=f"train-{index}", node=f"gpu-{index // 8}")
        lanes.append(Lane(name, [span], [Mark(kind=role, at=at, text="", incident="a")]))
        place = {"pod": name, "pod_uid": name, "replica": name, "node": None, "at": at}
        victims.append(Affected(**place, role=role, category="collective_timeout", message=""))
    first = FirstFailure(replica="worker-7", category="hang", blame="open", message="", confidence="low", evidence=[])
    times = {"began_at": START, "recovered_at": None}
    return Timeline(lanes), Incident(id="a", number=1, **times, first_failure=first, victims=victims, torn_down=[])


def labels(found):
    return [row.label for row in found]


def test_a_small_job_shows_every_lane_with_the_cause_on_top():
    assert labels(rows(*scene(9), find="", opened={})) == [f"worker-{index}" for index in (7, 0, 1, 2, 3, 4, 5, 6, 8)]


def test_alike_lanes_fold_and_the_odd_ones_stay_in_sight():
    found = rows(*scene(100, odd=[40, 41]), find="", opened={})
    assert labels(found) == ["worker-7", "worker-40", "worker-41", "97 victims"]
    (burst,) = found[-1].bursts
    assert (burst.count, burst.mark.at, burst.until) == (97, START, START + timedelta(seconds=99))


def test_a_fold_opens_as_far_as_asked():
    key = rows(*scene(100), find="", opened={})[-1].key
    assert labels(rows(*scene(100), find="", opened={key: 2})) == ["worker-7", "99 victims", "worker-0", "worker-1"]


def test_an_exact_name_leads_the_matches_and_the_rest_fold():
    found = labels(rows(*scene(1000, odd=[100]), find="Worker-1", opened={}))
    assert found[:2] == ["worker-7", "worker-1"]
    assert found[-1] == "92 more matches"


def test_a_job_with_no_incident_folds_by_what_its_replicas_are_doing():
    lanes = [Lane(f"w-{n}", [Span(kind="running" if n else "pending", start=START, end=None)], []) for n in range(50)]
    found = rows(Timeline(lanes), None, find="", opened={})
    assert [(row.label, row.note) for row in found] == [("w-0", "pending"), ("49 replicas", "running")]


def test_the_top_lane_claims_no_more_than_the_verdict():
    assert rows(*scene(9), find="", opened={})[0].note == "may have failed first"
