"""Real Celery workers and beat on two clusters, while parts die."""

import json
import signal

import psycopg
import pytest

from tests.support import manifests
from tests.support.cluster import Cluster
from tests.support.kube import Kube
from tests.support.processes import free_port
from tests.support.servers import Postgres, Redis
from tests.support.waiting import eventually
from tests.watch.helpers import kubeconfig_for, uid

DIAGNOSED = "SELECT 1 FROM history_job WHERE uid = %s AND cluster = %s AND version > 0"


@pytest.fixture
def own():
    """Servers that this test may stop."""
    with Postgres() as postgres, Redis() as redis, Cluster() as cluster:
        yield postgres, redis, cluster


def test_watching_goes_on_while_workers_and_servers_die(own, cluster, kube, product, tmp_path):
    postgres, redis, second = own
    kubes = {"us": kube, "eu": Kube(second, "default")}
    clusters = [
        {"name": "us", "kubeconfig": str(cluster.kubeconfig), "namespaces": [kube.namespace, "idle"], "shards": 2},
        {"name": "eu", "kubeconfig": str(second.kubeconfig)},
        {"name": "down", "kubeconfig": str(kubeconfig_for(f"http://127.0.0.1:{free_port()}", tmp_path))},
    ]
    database = postgres.new_database()
    app = product(DATABASE_URL=database, REDIS_URL=redis.url, FIRSTFAULT_CLUSTERS=json.dumps(clusters))
    app.run("manage", "migrate")

    def rows(query, *values):
        with psycopg.connect(database) as connection:
            return connection.execute(query, values or None).fetchall()

    def new_jobs_are_diagnosed(name):
        for place, job in [(place, each.create(manifests.job(name, 2))) for place, each in kubes.items()]:
            eventually(lambda job=job, place=place: rows(DIAGNOSED, uid(job), place), what=f"{name} in {place}")

    def holders():
        return {holder.rpartition(":")[2] for (holder,) in rows("SELECT holder FROM ingest_shard WHERE holder > ''")}

    first = app.spawn("celery", "-A", "firstfault", "worker", "-n", "first")
    app.spawn("celery", "-A", "firstfault", "beat")
    new_jobs_are_diagnosed("at-first")
    eventually(lambda: rows("SELECT 1 FROM ingest_shard WHERE name = 'down' AND problem LIKE 'Cannot reach%'"))

    with psycopg.connect(database) as blocker:  # so that it freezes inside a transaction, holding a shard's row
        blocker.execute("SELECT 1 FROM ingest_shard WHERE name = 'us' FOR UPDATE")
        eventually(lambda: rows("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
        first.send(signal.SIGSTOP)
    spare = app.spawn("celery", "-A", "firstfault", "worker", "-n", "spare")
    new_jobs_are_diagnosed("after-a-freeze")
    eventually(lambda: holders() == {str(spare.child.pid)})
    first.send(signal.SIGCONT)

    for server in (redis, postgres, second):
        server.stop()
    for server in (redis, postgres, second):
        server.start()
    new_jobs_are_diagnosed("after-restarts")
    # A restarted API server cannot replay what its cache held.
    eventually(lambda: rows("SELECT DISTINCT cluster FROM history_gap WHERE lost") == [("eu",)])

    assert (first.stop(), spare.stop()) == (0, 0)
    assert holders() == set()
