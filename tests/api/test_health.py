"""Clusters, metrics and the Prometheus rules."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from history.models import Job
from ingest.models import Shard
from tests.access.helpers import ROOT, recorded, token_client


@pytest.fixture
def shard(db):
    now = timezone.now()
    shard = Shard.objects.create(name="prod", cluster="prod", expires_at=now + timedelta(hours=1))
    shard.streams.create(resource="pods", state="watching", heard_at=now - timedelta(seconds=5), malformed=2)
    return shard


def scrape(client):
    """By name and the values of the labels other than the cluster, such as `logs missed`."""
    scraped = {}
    for family in text_string_to_metric_families(client.get("/metrics").text):
        for name, labels, value, *_ in family.samples:
            assert labels.keys() <= {"cluster", "state", "category", "blame", "retries", "outcome"}
            words = [labels[label] for label in sorted(labels.keys() - {"cluster"})]
            scraped[" ".join([name.removeprefix("firstfault_"), *words])] = value
    return scraped


def test_a_cluster_says_whether_it_is_current(api, shard):
    [cluster] = api.get("/api/v1/clusters/").json()["results"]
    assert (cluster["name"], cluster["current"], cluster["streams"][0]["state"]) == ("prod", True, "watching")
    Shard.objects.update(problem="The token has expired.")
    [cluster] = api.get("/api/v1/clusters/").json()["results"]
    assert (cluster["current"], cluster["problem"]) == (False, "The token has expired.")


def test_metrics_count_causes_backoff_and_evidence(api, shard):
    failed, looping = recorded("job-spot-reclaim"), recorded("pytorch-exitcode-loop")
    failed.logs.filter(id=failed.logs.first().id).update(missing="The node was gone.")
    looping.logs.update(missing="Retention has removed it.", expired=True)
    scraped = scrape(api)
    assert scraped["incidents cluster spot_reclaim"] == 1
    assert scraped["backoff_spent uncounted"] == looping.digest.retries.uncounted > 0
    assert (scraped["logs missed"], scraped["logs captured"]) == (
        1,
        failed.logs.count() + looping.logs.count() - 1,
    )
    assert (scraped["watch_current"], scraped["watch_malformed_objects"]) == (1, 2)
    assert scraped["watch_lag_seconds"] >= 5
    assert not any(name.startswith(("jobs", "incidents", "logs")) for name in scrape(token_client("other")))


@pytest.mark.parametrize(
    ("change", "current", "unclaimed"),
    [
        ({}, 1, 0),
        ({"offered": True}, 1, 1),
        ({"expires_at": None}, 0, 1),
        ({"expires_at": None, "problem": "The kubeconfig is wrong."}, 0, 0),
    ],
)
def test_a_stale_watch_and_a_dead_beat_are_told_apart(api, shard, change, current, unclaimed):
    Shard.objects.update(**change)
    scraped = scrape(api)
    assert (scraped["watch_current"], scraped["watch_unclaimed"]) == (current, unclaimed)


def test_the_rules_use_metrics_that_are_served(api, shard, job):
    Job.objects.update(due_at=timezone.now() - timedelta(minutes=3))
    used = set(re.findall(r"firstfault_(\w+)", (ROOT / "deploy/prometheus-rules.yaml").read_text()))
    scraped = scrape(api)
    assert used
    assert used <= set(re.findall(r"# TYPE firstfault_(\w+)", api.get("/metrics").text))
    assert scraped["diagnosis_lag_seconds"] >= 180
