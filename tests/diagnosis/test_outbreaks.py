"""Which failures of several jobs are one outbreak, and what that does to a verdict."""

import itertools
import random
from math import inf

import msgspec
import pytest

from diagnosis.categories import CATEGORIES
from diagnosis.diagnose import diagnose
from diagnosis.outbreaks import grouping, inputs
from diagnosis.outbreaks.describing import describe
from diagnosis.outbreaks.failures import failures_of
from diagnosis.times import moment
from diagnosis.verdict import Correction, FirstFailure, Incident, OriginalAnswer, Retries, Run, Step, Verdict
from tests.diagnosis.scenes import START, Scene

MINUTE, HOUR, DAY = 60, 3600, 86400
HUB = {"category": "external_service", "details": {"host": "hub.example"}}
BUG = "Traceback (most recent call last):\n  File \"/app/train.py\", line 3, in main\nKeyError: 'labels'"
_numbers = itertools.count(1)


def failure(
    at, category="user_error", message="KeyError: 'x'", *, job=None, namespace="lab", owner="", pool="", zone="",
    run=None, **fields,
):  # fmt: skip
    """A list of the one failure, or none if it cannot be in an outbreak."""
    number = next(_numbers)
    labels = {"karpenter.sh/nodepool": pool, "topology.kubernetes.io/zone": zone}
    fields = {"confidence": "high", "evidence": [], "node_labels": labels, "node": f"n{number}"} | fields
    first = FirstFailure(
        category=category, blame=CATEGORIES[category].blame, message=message, at=moment(START + at), **fields
    )
    incident = Incident(
        id=f"i{number}", number=1, began_at=None, recovered_at=None, first_failure=first, victims=[], torn_down=[]
    )
    verdict = Verdict(
        kind="Job", namespace=namespace, name="", uid=job or f"j{number}", state="failed", retries=Retries(rule=""),
        incidents=[incident], run=run and Run(system="flyte", key=run, name=run, attempt=1, ids={}),
    )  # fmt: skip
    return list(failures_of(verdict, owner=owner))


def several(jobs, at=0, apart=1, teams=False, **fields):
    own = ({"namespace": f"team-{index}"} if teams else {} for index in range(jobs))
    return [each for index, team in enumerate(own) for each in failure(at + index * apart, **team | fields)]


def found(failures, watched_for=30 * DAY, people=0):
    groups = grouping.outbreaks(failures, watched_since=START - watched_for, people=people)
    return [describe(each, inf) for each in groups]


def summaries(failures, **options):
    return [each.summary for each in found(failures, **options)]


def test_three_jobs_that_one_service_fails_are_an_outbreak():
    [outbreak] = found(several(3, **HUB) + several(2, category="external_service", details={"host": "other"}))
    assert (outbreak.summary, outbreak.cause, outbreak.blame) == ("hub.example failed 3 jobs", "service", "outside")
    assert (outbreak.began_at, outbreak.ended_at) == (moment(START), moment(START + 2))


def test_they_must_fail_within_ten_minutes():
    assert found(several(3, apart=4 * MINUTE, **HUB))
    assert not found(several(30, apart=6 * MINUTE, **HUB))


def test_it_goes_on_until_twenty_minutes_pass_without_a_failure():
    failures = several(3, **HUB) + failure(18 * MINUTE, **HUB) + several(4, 40 * MINUTE, **HUB)
    assert [each.job_count for each in found(failures)] == [4, 4]
    assert describe(failures[:4], START + 37 * MINUTE).ended_at is None
    assert describe(failures[:4], START + 39 * MINUTE).ended_at == moment(START + 18 * MINUTE)


def test_one_that_never_stops_is_judged_afresh_each_day_and_becomes_usual():
    outbreaks = found(several(3000, apart=3 * MINUTE, **HUB))
    assert [each.began_at for each in outbreaks] == [moment(START), moment(START + DAY + 3 * MINUTE)]


def test_a_crash_loop_and_the_attempts_of_a_run_count_once():
    assert not found(several(20, job="one", **HUB) + several(20, run="task", **HUB))


def test_what_happens_on_most_days_is_no_outbreak_until_it_is_far_worse():
    usual = [each for day in (1, 3, 6) for each in several(5, -day * DAY + HOUR, **HUB)]
    assert [each.job_count for each in found(usual + several(12, **HUB))] == [5, 5, 5]
    assert [each.job_count for each in found(usual + several(13, **HUB))] == [5, 5, 5, 13]


def test_two_bad_days_and_those_of_another_week_do_not_hide_the_next():
    earlier = [each for day in (1, 2, 9, 16, 23) for each in several(50, -day * DAY + HOUR, **HUB)]
    assert found(earlier + several(3, **HUB), watched_for=900 * DAY)[-1].job_count == 3


def test_a_new_installation_learns_from_its_first_hours():
    usual = several(40, -4 * HOUR, apart=6 * MINUTE, **HUB)
    assert not found(usual + several(3, **HUB), watched_for=4 * HOUR)


@pytest.mark.parametrize("everyday", [{}, {"category": "spot_reclaim"}])
def test_on_its_first_day_a_large_fleet_needs_more_of_what_happens_every_day(everyday):
    assert not found(several(10, teams=True, **everyday), watched_for=HOUR, people=200)
    assert found(several(11, teams=True, **everyday), watched_for=HOUR, people=200)
    assert found(several(13, teams=True, **everyday), watched_for=HOUR, people=5000)
    assert found(several(3, teams=True, **everyday), watched_for=HOUR, people=40)
    assert found(several(3, teams=True, **everyday), watched_for=DAY + HOUR, people=200)
    assert found(several(3, **HUB), watched_for=HOUR, people=200)


def test_ordinary_failures_do_not_keep_an_outbreak_going():
    usual = several(1000, -7 * DAY, apart=15 * MINUTE, **HUB)
    [outbreak] = found(usual + several(30, MINUTE, **HUB), watched_for=7 * DAY)
    assert outbreak.ended_at < moment(START + 20 * MINUTE)


def test_a_broken_node_is_one_outbreak_however_it_shows():
    failures = several(2, category="gpu_hardware", node="gpu-7") + failure(60, "node_lost", node="gpu-7")
    assert summaries(failures) == ["GPU hardware fault: 3 jobs on gpu-7"]
    assert not found(failures[:2] + failure(60, "node_pressure", node="gpu-7"))


def test_pressure_is_shared_only_on_one_node():
    assert summaries(several(3, teams=True, category="node_pressure", node="g")) == [
        "Evicted by the kubelet: 3 jobs on g"
    ]
    assert not found(several(30, teams=True, category="node_pressure", pool="gpu"))


def test_a_disk_that_its_node_reports_is_the_nodes_fault():
    reported = {"category": "volume", "node": "gpu-7", "evidence": [Step(source="node", text="")]}
    assert summaries(several(3, teams=True, **reported)) == ["Volume unavailable: 3 jobs on gpu-7"]


def test_a_zone_is_not_told_node_by_node_or_pool_by_pool():
    lost = {"category": "node_lost", "zone": "a"}
    failures = [each for node in range(6) for each in several(4, node=f"n{node}", pool=f"p{node % 2}", **lost)]
    assert summaries(failures + failure(0, "node_lost", zone="b")) == ["Node lost: 24 jobs on 6 nodes in zone a"]


def test_a_pool_whose_other_zones_fail_too_is_one_outbreak():
    lost = {"category": "node_lost", "pool": "gpu"}
    assert summaries(several(20, zone="a", **lost) + several(3, zone="b", **lost)) == [
        "Node lost: 23 jobs on 23 nodes in pool gpu"
    ]


def test_a_pool_is_not_told_zone_by_zone():
    failures = [each for zone in "abc" for each in several(3, category="spot_reclaim", pool="spot", zone=zone)]
    assert summaries(failures) == ["Spot node reclaimed: 9 jobs on 9 nodes in pool spot"]


def test_nodes_without_labels_are_one_pool():
    assert summaries(several(3, category="node_software")) == ["Node software fault: 3 jobs on 3 nodes"]


def test_unlike_faults_in_one_pool_are_no_outbreak():
    assert not found(
        [each for fault in ("gpu_hardware", "node_lost", "network") for each in failure(0, fault, pool="a")]
    )


@pytest.mark.parametrize("category", ["spot_reclaim", "drain"])
def test_to_take_one_node_away_is_routine(category):
    assert not found(several(8, teams=True, category=category, node="gpu-7"))


@pytest.mark.parametrize("category", ["preemption", "autoscaler", "gpu_oom", "host_oom", "unschedulable", "unknown"])
def test_routine_failures_are_never_an_outbreak(category):
    assert not found(several(50, teams=True, category=category, pool="gpu"))


def test_a_volume_is_known_by_its_name_or_its_path():
    mount = several(3, category="volume", message='MountVolume.SetUp failed for volume "corpus": timed out')
    stale = several(3, 5, category="volume", message="OSError: [Errno 116] Stale file handle: '/ckpt/run/a.pt'")
    assert summaries(mount + stale) == [f"3 jobs could not use the volume {name}" for name in ("corpus", "/ckpt")]


def test_the_volumes_of_several_teams_share_their_storage():
    failures = [each for name in "abc" for each in failure(0, "volume", f'failed for volume "{name}"', namespace=name)]
    assert summaries(failures) == ["3 jobs could not use their volumes"]


def test_an_image_that_several_teams_cannot_pull():
    [outbreak] = found(several(3, teams=True, category="image_pull", message='Failed to pull image "base:7": denied'))
    assert (outbreak.summary, outbreak.blame) == ("3 jobs could not pull base:7", "open")


def test_the_same_error_in_unrelated_teams():
    failures = [
        each for n in range(3) for each in failure(n, message=f"OSError: port 80{n}", namespace=f"t{n}", node="g")
    ]
    [outbreak] = found(failures)
    assert (outbreak.summary, outbreak.blame) == ("The same error in 3 jobs, all on g: OSError: port 800", "open")


def test_an_error_that_we_cannot_place_counts_if_a_log_holds_it():
    assert found(several(3, teams=True, category="unknown", evidence=[Step(source="log", text="")]))


@pytest.mark.parametrize(
    "mistake",
    [
        {},
        {"category": "image_pull", "message": 'Failed to pull image "typo": not found'},
        {"category": "volume", "message": 'persistentvolumeclaim "typo" not found'},
        {"category": "volume", "message": 'Multi-Attach error for volume "mine"'},
        {"category": "node_pressure", "node": "gpu-7"},
        {"category": "node_software", "confidence": "medium"},
        HUB | {"confidence": "medium"},
    ],
)
def test_one_persons_sweep_is_no_outbreak(mistake):
    assert not found(several(200, **mistake))
    assert not found(several(200, teams=True, owner="ada", **mistake))


def test_a_persons_word_that_it_is_the_jobs_fault_stands():
    said = OriginalAnswer(None, "user_error", "medium")
    word = Correction(id="c", by="ada", at=moment(START), pod=None, category="user_error", note="", said=said)
    assert not found(several(3, teams=True, correction=word))
    assert found(several(3, correction=word, **HUB))


def test_a_bug_that_a_team_shares_is_its_own():
    assert not found([each for owner in "abcde" for each in failure(0, owner=owner)])


def test_six_people_in_one_namespace_are_more_than_a_team():
    assert found([each for owner in "abcdef" for each in failure(0, owner=owner)])


def test_no_failure_is_in_two_outbreaks_and_their_order_does_not_matter():
    chance = random.Random(1)
    failures = []
    for _ in range(400):
        node = chance.randrange(12)
        place = {"node": f"n{node}", "pool": f"p{node % 2}", "zone": f"z{node % 3}"}
        at = chance.randrange(6) * 8 * DAY + chance.uniform(0, HOUR)
        failures += failure(at, chance.choice(["node_lost", "gpu_hardware", "drain"]), **place)
    groups = grouping.outbreaks(failures, watched_since=0)
    ids = [each.id for group in groups for each in group]
    assert len(groups) > 6
    assert len(ids) == len(set(ids))
    chance.shuffle(failures)
    assert grouping.outbreaks(failures, watched_since=0) == groups


def teams_with_one_bug(*owners):
    scene = Scene()
    for number, owner in enumerate(owners):
        job = scene.job(name=f"train{number}", backoffLimit=0, labels={"owner": owner})
        job.start()[0].end(1, BUG)
        job.give_up()
    jobs = [scene.job_facts(index) for index in range(len(owners))]
    for number, job in enumerate(jobs):
        job.root.namespace = f"team-{number}"
    inputs.attach_shared_errors(jobs, ["owner"])
    return jobs, scene.now


def test_an_error_in_an_outbreak_is_no_longer_surely_the_jobs():
    jobs, now = teams_with_one_bug("ada", "bo", "cy")
    for job in jobs:
        first = diagnose(job, now).verdict.first_failure
        assert (first.category, first.confidence, first.retry) == ("user_error", "medium", "unknown")
        assert first.evidence[-1].rule == "error-in-outbreak"


def test_a_sweep_with_one_bug_stays_its_owners():
    jobs, now = teams_with_one_bug("ada", "ada", "ada")
    first = diagnose(jobs[0], now).verdict.first_failure
    assert (first.confidence, first.retry) == ("high", "no")


@pytest.mark.parametrize("other", [{"fingerprint": "another"}, {"at": START - HOUR}])
def test_the_evidence_is_only_of_that_error_at_that_time(other):
    [job, *_], now = teams_with_one_bug("ada", "bo", "cy")
    job.attachments = [msgspec.structs.replace(each, data=each.data | other) for each in job.attachments]
    assert diagnose(job, now).verdict.first_failure.confidence == "high"


def test_the_evidence_is_the_same_however_many_others_there_are():
    said = []
    for owners in ("abc", "abcdef"):
        [job, *_], now = teams_with_one_bug(*owners)
        said.append((job.attachments, diagnose(job, now).verdict.first_failure))
    assert said[0] == said[1]


def test_the_evidence_changes_nothing_that_outbreaks_go_by():
    [job, *_], now = teams_with_one_bug("ada", "bo", "cy")
    with_it = list(failures_of(diagnose(job, now).verdict))
    job.attachments = []
    assert with_it == list(failures_of(diagnose(job, now).verdict)) != []
