"""What the demo stores. test_packaging.py runs the command."""

import json
import time
from itertools import pairwise
from math import inf

import pytest
from django.utils import timezone

from diagnosis.times import moment
from history import verdicts
from history.fleet import nodes
from history.fleet.models import Loss, Node, NodeUsage, RunInterval, Strike
from history.models import Job, Log
from history.outbreaks import regrouping
from ingest.demo import show
from ingest.demo.simulation.scenario import Scenario
from ingest.documents import polling
from tests.access.helpers import token_client
from tests.files.samples import DATA


def outline(job):
    failures = [incident["first_failure"] for incident in job["incidents"]]
    return job["state"], job["retries"]["counted"], [(f["replica"], f["category"], f["confidence"]) for f in failures]


@pytest.mark.django_db
def test_each_job_has_a_name_of_its_own_a_recent_time_and_the_verdict_of_its_recording(explain):
    show.store_recordings()
    jobs = list(Job.objects.order_by("id"))
    recorded = explain(*(next(DATA.glob(f"*/{job.recording}")) for job in show.RECORDED))
    assert [outline(json.loads(job.saved.verdict_data)) for job in jobs] == list(map(outline, recorded))
    assert {job.labels["evidence"] for job in jobs} == {"recorded"}
    assert len({job.name for job in jobs}) == len(jobs)
    assert all(0 < time.time() - job.created_at.timestamp() < 3 * 24 * 3600 for job in jobs)
    for log in Log.objects.exclude(compressed_text=None):
        assert 0 < log.fact.summary.first_at - log.job.created_at.timestamp() < 120


@pytest.mark.django_db
def test_a_recorded_job_stops_with_its_recording_and_asks_no_bucket_for_its_documents():
    show.store_recordings()
    assert Loss.objects.filter(job__name="ranker-daily").exists()
    assert not any(model.objects.filter(end=inf).exists() for model in (Loss, NodeUsage, RunInterval))
    polling.poll_due()
    flyte = Job.objects.get(namespace="forecasting")
    assert (flyte.documents.count(), polling.problem(flyte)) == (3, "")


def diagnose_all():
    while verdicts.refresh_due() + nodes.read_changed() + regrouping.run_once():
        pass


def verdict_of(name):
    return Job.objects.get(name=name).saved.verdict


@pytest.mark.django_db
def test_the_tour_is_diagnosed_before_the_demo_opens():
    show.Simulation(time.time()).store_featured()

    broken = verdict_of("base-70b")
    first = broken.first_failure
    assert (first.category, first.node, first.rank, first.gpu.index) == ("gpu_hardware", "h100-07", 13, 5)
    assert (first.confidence, first.details["xid"], broken.incidents[0].cost.steps_lost) == ("high", 79, 240)
    assert list(Node.objects.faulty().values_list("name", flat=True)) == ["h100-07"]

    first = verdict_of("captioner-wq9z2").first_failure
    assert (first.category, first.rank % 8, first.location.file) == ("user_error", 3, "/workspace/model/vision.py")
    api = token_client()
    changes = api.get(f"/api/v1/jobs/{Job.objects.get(name='captioner-wq9z2').uid}/changes/").json()
    assert [each["aspect"] for each in changes["comparisons"] if each["status"] == "changed"] == ["image", "arguments"]

    slow = verdict_of("moe-16b")
    assert (slow.state, slow.first_failure.category, slow.progress.steps_redone) == ("running", "preemption", 320)
    assert "slowed_down" in [finding.code for finding in slow.findings]
    assert (slow.progress.checkpoint_step, round(slow.goodput.share, 2)) == (7000, 0.95)

    assert [each["summary"] for each in api.get("/api/v1/outbreaks/").json()["results"]] == [
        "hub.example failed 5 jobs"
    ]


@pytest.mark.django_db
def test_the_slow_job_trains_on_without_stalling_and_ends(monkeypatch):
    start = time.time()
    simulation = show.Simulation(start)
    simulation.store_featured()
    steps = [verdict_of("moe-16b").progress.step]
    for seconds in (60, 120, 3600, 2 * 24 * 3600):
        monkeypatch.setattr(timezone, "now", lambda now=start + seconds: moment(now))
        simulation.play(start + seconds)
        diagnose_all()
        verdict = verdict_of("moe-16b")
        steps.append(verdict.progress.step)
        codes = {finding.code for finding in verdict.findings}
        assert "stalled" not in codes
        assert "slowed_down" in codes or verdict.state == "succeeded"
    assert steps == sorted(set(steps))
    assert (verdict.state, steps[-1]) == ("succeeded", 30_000)


@pytest.mark.django_db
def test_the_history_gives_every_fleet_page_something_to_show():
    simulation = show.Simulation(time.time())
    simulation.store_featured()
    while simulation.store_some_history():
        pass
    diagnose_all()
    api = token_client()

    def rows(route):
        return api.get(f"/api/v1/{route}/?limit=200").json()["results"]

    assert {job.labels["evidence"] for job in Job.objects.all()} == {"made-up"}
    assert list(Job.objects.filter(ended_at=None).values_list("name", flat=True)) == ["moe-16b"]
    assert (Job.objects.count(), len(rows("nodes")), len(rows("fleet/goodput"))) == (146, 60, 5)
    assert [each["name"] for each in rows("nodes") if each["standing"] == "suspect"] == ["h100-21"]
    assert [(each["cause"], each["job_count"]) for each in rows("outbreaks")] == [("service", 5), ("volume", 6)]
    assert Strike.objects.filter(category="volume").count() == 6
    assert not any("volume" in each["causes"] for each in rows("nodes"))  # the storage failed, and not those nodes
    Strike.objects.filter(category="volume").update(node="h100-01")
    assert [each["name"] for each in rows("nodes") if "volume" in each["causes"]] == ["h100-01"]
    assert {each["category"] for each in rows("fleet/evictions")} == {
        "spot_reclaim",
        "autoscaler",
        "preemption",
        "drain",
    }
    assert len(rows("fleet/errors")) >= 5
    assert len(rows("fleet/losses-by-cause")) >= 10
    assert [len(rows(route)) for route in ("fleet/unknown-errors", "fleet/unprotected-jobs")] == [1, 3]


def test_the_made_up_jobs_are_the_same_at_every_start_and_never_share_a_node():
    def pods(scenario, now):
        return [
            (each.object["spec"]["nodeName"], round(log.started - now), round(log.ends - now), log.pod)
            for job in scenario.featured + scenario.history
            for log in job.logs
            for each in job.watch_events
            if each.at == log.started and each.object["metadata"]["uid"] == log.pod_uid
        ]

    today, later = (sorted(pods(Scenario(now), now)) for now in (1_800_000_000, 1_812_345_678))
    assert len(today) > 400
    assert today == later
    assert all(one[0] != following[0] or one[2] <= following[1] for one, following in pairwise(today))
