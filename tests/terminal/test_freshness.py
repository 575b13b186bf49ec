from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone

from history import verdicts
from history.models import Job
from history.outbreaks import regrouping
from ingest.models import Shard
from tests.access.helpers import bare_job, recorded, token_client
from tests.outbreaks.scenes import BUG, FailedJob


@pytest.fixture
def freshness(db):
    cache.clear()
    client = token_client()
    return lambda job: client.get(f"/api/v1/jobs/{job.uid}/freshness/").json()


def watch(cluster, heard_at, namespaces=()):
    shard = Shard.objects.create(name=cluster, cluster=cluster, namespaces=list(namespaces))
    shard.streams.create(resource="pods", heard_at=heard_at)


def day(text):
    return text and text[:10]


def test_a_job_goes_by_the_watch_of_its_own_cluster(freshness):
    now = timezone.now()
    watch("prod", now - timedelta(days=3))
    watch("staging", now - timedelta(days=9))
    watch("new", None)
    found = freshness(bare_job("prod"))
    assert day(found["watched_until"]) == str((now - timedelta(days=3)).date())
    assert found["problem"]
    assert freshness(bare_job("new"))["watched_until"] is None
    assert day(freshness(bare_job("retired"))["watched_until"]) == str((now - timedelta(days=9)).date())


def test_nothing_is_awaited_where_nothing_watches(freshness):
    watch("prod", timezone.now() - timedelta(days=3), ["another-namespace"])
    found = freshness(recorded("job-deleted-by-user"))
    assert (found["watched_until"], found["state"], found["diagnosed"]) == (found["now"], "deleted", True)
    assert found["deleted_at"]
    assert found["evidence_at"]


def test_a_newer_job_of_the_name_counts_before_its_first_verdict(freshness):
    job = bare_job(name="train")
    bare_job("staging", name="train")
    bare_job(namespace="other", name="train")
    bare_job(name="train", imported=True)
    assert not freshness(job)["replaced"]
    bare_job(name="train", version=0)
    assert freshness(job)["replaced"]


def test_facts_that_wait_for_a_verdict_show(freshness):
    job = bare_job(diagnosed_version=1)
    assert freshness(job)["diagnosed"]
    Job.objects.update(facts_version=2)
    assert not freshness(job)["diagnosed"]


def test_a_verdict_is_not_whole_until_its_failure_has_been_compared_with_others(freshness):
    [job, *_] = [FailedJob(BUG, namespace) for namespace in "abc"]
    assert (freshness(job)["diagnosed"], job.first.retry) == (False, "no")
    regrouping.run_once()
    assert not freshness(job)["diagnosed"]
    verdicts.refresh_due(100)
    assert (freshness(job)["diagnosed"], job.first.retry) == (True, "unknown")
