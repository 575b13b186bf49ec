"""Configuration, health, tails and priorities: what needs no server."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from history.evidence import LogKey
from ingest import health
from ingest.capture.fetch_queue import FetchQueue, FetchRequest
from ingest.capture.runs import LossRisk, Run, Urgency
from ingest.capture.sampling import Sampler
from ingest.cluster import config, credentials
from ingest.cluster.client import connect
from ingest.cluster.errors import ClusterError
from ingest.models import Shard
from ingest.watch import plan
from tests.support.waiting import eventually
from tests.watch.helpers import kubeconfig_for, problem

DEFAULT = config.Cluster("")


def test_shards_divide_the_namespaces_and_only_the_first_has_the_nodes():
    shards = config.shard_configs("[{name: us, namespaces: [c, a, b], shards: 2}, {name: eu, context: eu}]", DEFAULT)

    assert [(shard.name, shard.namespaces) for shard in shards] == [("us", ["a", "c"]), ("us#2", ["b"]), ("eu", [])]
    assert [("nodes", "") in [scope.key for scope in plan.scopes(shard)] for shard in shards] == [True, False, True]


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        ("name: us", "must be a YAML list"),
        ("[{name: us", "must be a YAML list"),
        ("[]", "lists no cluster"),
        ("[{name: us, namespace: ml}]", "unknown field `namespace`"),
        ("[{context: us}]", "missing required field `name`"),
        ("[{name: us}, {name: us}]", "a name of its own"),
        ("[{name: us, shards: 2}]", "need at least 2 entries under `namespaces`"),
        ("[{name: us, namespaces: [../x]}]", "'../x' cannot be a namespace"),
    ],
)
def test_a_bad_list_of_clusters_is_explained(listed, words):
    with pytest.raises(config.BadConfig, match=re.escape(words)):
        config.shard_configs(listed, DEFAULT)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "cannot be used"),
        ("users: [{token: s3cret\n}}", "line 2 is not YAML"),
        ("just words", "not laid out as one"),
        ("contexts: [{name: a}, {name: b}]", "no current context: pass --context with one of a, b"),
        ("{current-context: a, contexts: [{name: a, context: {cluster: x}}]}", "cannot be used"),
        ("{current-context: a, contexts: [{name: a, context: {cluster: x}}], clusters: [{name: x, cluster: {}}]}",
         "has no server"),
    ],
)  # fmt: skip
def test_a_bad_kubeconfig_is_one_sentence(content, words, tmp_path):
    (tmp_path / "config").write_text(content)

    with pytest.raises(ClusterError, match=words) as raised:
        credentials.load(str(tmp_path / "config"), "")
    assert "\n" not in str(raised.value)
    assert "s3cret" not in str(raised.value)


def test_a_failing_credential_plugin_is_named(tmp_path):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", "echo expired >&2; false"],
    }

    with pytest.raises(ClusterError, match=r"plugin sh failed .*expired.*sign in again"):
        connect(str(kubeconfig_for("http://127.0.0.1:1", tmp_path, {"exec": plugin})))


def test_switching_kubectls_context_does_not_switch_ours(tmp_path):
    path = kubeconfig_for("http://127.0.0.1:1", tmp_path)
    assert credentials.context_name(str(path), "") == "lab"

    path.write_text(path.read_text().replace('"current-context": "lab"', '"current-context": "prod"'))

    assert credentials.load(str(path), "").host == "http://127.0.0.1:1"


def test_no_kubeconfig_is_the_clusters_problem(start_watch, tmp_path):
    start_watch(tmp_path / "absent")

    eventually(lambda: problem().endswith("pass --kubeconfig or set KUBECONFIG."))


def shard(name, *, lease=10, caught_up=0, heard=0, state="watching"):
    now, second = timezone.now(), timedelta(seconds=1)
    row = Shard.objects.create(
        name=name,
        cluster="us",
        namespaces=[name],
        expires_at=now + lease * second,
        caught_up_at=now - caught_up * second,
    )
    row.streams.create(resource="pods", namespace=name, state=state, heard_at=now - heard * second)
    row.streams.create(resource="nodes", state="forbidden")


@pytest.mark.parametrize(
    ("second_shard", "words"),
    [
        ({"heard": 25}, "^$"),
        ({"lease": -1}, "Nothing is watching"),
        ({"caught_up": 600}, "not caught up for 10 min"),
        ({"heard": 600}, "Nothing has been heard of pods for 10 min"),
        ({"state": "forbidden"}, "Pods may not be read"),
        ({"state": "listing"}, "still being read"),
    ],
)
def test_a_cluster_is_as_healthy_as_its_worst_shard(second_shard, words, db):
    shard("a")
    shard("b", **second_shard)

    assert re.search(words, problem())
    assert health.clusters()[0].namespaces == ["a", "b"]


def test_health_with_no_worker_ever_and_in_the_demo(db, settings):
    settings.EMBEDDED = False
    assert "No worker is watching" in problem()

    settings.DEMO = True
    assert health.clusters() == []


def run(pod, exit_code=None, job=1):
    ended = None if exit_code is None else 1.0
    key = LogKey(job, pod, pod, "main", 0)
    return Run(key, "ml", 0, ended, exit_code, ended, False, True, False, Urgency.FAILED, LossRisk.AT_ONCE)


def test_the_odd_exit_and_the_small_job_do_not_wait_for_2000_victims():
    queue = FetchQueue()
    queue.add(FetchRequest(run("running"), Urgency.PEER))
    for each in (*(run(f"victim-{n}", 1) for n in range(2000)), run("killed", 137), run("small", 1, job=2)):
        queue.add(FetchRequest(each, Urgency.FAILED))

    order = [queue.take().run.key.pod for _ in range(2003)]

    assert (order[:3], order[-1]) == (["victim-0", "killed", "small"], "running")


def test_nothing_is_sampled_when_stalls_are_not_looked_for():
    assert Sampler(0).due({1: {run("a").key: run("a")}}) == []
