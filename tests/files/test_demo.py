"""What the demo stores. test_packaging.py runs the command."""

import json
import time
from math import inf

import pytest

from history.fleet.models import Loss, NodeUsage, RunInterval
from history.models import Job, Log
from ingest.demo import show
from ingest.documents import looking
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
    assert len({job.name for job in jobs}) == len(jobs)
    assert all(0 < time.time() - job.created_at.timestamp() < 3 * 24 * 3600 for job in jobs)
    for log in Log.objects.exclude(compressed_text=None):
        assert 0 < log.fact.summary.first_at - log.job.created_at.timestamp() < 120


@pytest.mark.django_db
def test_a_recorded_job_stops_with_its_recording_and_asks_no_bucket_for_its_documents():
    show.store_recordings()
    assert Loss.objects.filter(job__name="ranker-daily").exists()
    assert not any(model.objects.filter(end=inf).exists() for model in (Loss, NodeUsage, RunInterval))
    looking.look_due()
    flyte = Job.objects.get(namespace="forecasting")
    assert (flyte.documents.count(), looking.problem(flyte)) == (3, "")
