"""Two real API servers and a third that never answers, shared out over two workers."""

import socket
import time

import pytest

from tests.faults.faults import until
from tests.faults.installations import Stack, kubeconfig_through
from tests.support import manifests
from tests.support.cluster import Cluster
from tests.support.kube import Kube
from tests.watch.helpers import uid

SHARDS = 3


@pytest.fixture
def other_cluster():
    with Cluster() as cluster:
        yield cluster


def test_a_dead_workers_shard_is_taken_over_and_nothing_is_lost(cluster, kube, other_cluster, tmp_path):
    with Kube.in_new_namespace(cluster) as neighbour, socket.create_server(("127.0.0.1", 0)) as mute:
        places = [("us", kube), ("us", neighbour), ("eu", Kube(other_cluster, "default"))]
        namespaces = [kube.namespace, neighbour.namespace]
        clusters = [
            {"name": "mute", "kubeconfig": kubeconfig_through(mute.getsockname()[1], cluster)},
            {"name": "us", "kubeconfig": cluster.kubeconfig, "namespaces": namespaces, "shards": 2},
            {"name": "eu", "kubeconfig": other_cluster.kubeconfig},
        ]
        with Stack(tmp_path, clusters) as stack:

            def submit(name):
                return {(place, uid(each.create(manifests.job(name, 2)))) for place, each in places}

            def diagnosed():
                return set(stack.rows("SELECT cluster, uid FROM history_job WHERE version > 0"))

            stack.start_work()
            jobs = submit("before")
            until(lambda: diagnosed() == jobs, "each shard's job")
            holders = list(stack.holders().values())
            assert len(holders) == SHARDS
            dead = max(holders, key=holders.count)

            dead.kill()
            killed_at = time.monotonic()
            jobs |= submit("meanwhile")

            until(lambda: diagnosed() == jobs, "the other worker to catch up")
            print(f"\n{holders.count(dead)} shards were caught up {time.monotonic() - killed_at:.1f} s after the kill")
            assert len(stack.holders()) == SHARDS
            watched = "SELECT namespace, count(DISTINCT shard_id) FROM ingest_stream WHERE resource = 'pods' GROUP BY 1"
            assert dict(stack.rows(watched)) == dict.fromkeys(["", *namespaces], 1)
            assert stack.rows("SELECT DISTINCT lost FROM history_gap") == [(False,)]
            until(lambda: stack.rows("SELECT name FROM ingest_shard WHERE problem > ''") == [("mute",)], "a complaint")
