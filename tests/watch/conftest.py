import math
import threading

import pytest
from django.db import connection

from ingest.models import Stream
from ingest.watch import plan, shards
from tests.support.waiting import eventually
from tests.watch.helpers import problem


class Watch(threading.Thread):
    """One watch session of the first configured shard, in this process."""

    def __init__(self, session_seconds):
        super().__init__(daemon=True)
        self.session_seconds, self.stopping, self.result = session_seconds, threading.Event(), None
        self.start()

    def run(self):
        try:
            self.result = shards.watch(plan.shard_configs()[0], self.stopping, self.session_seconds)
        finally:
            connection.close()

    def stop(self):
        self.stopping.set()
        self.join(60)
        assert self.result is not None, "the watch crashed, or did not stop"


@pytest.fixture
def start_watch(transactional_db, monkeypatch):
    started = []

    def start(kubeconfig, *, session_seconds=math.inf):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        started.append(Watch(session_seconds))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def watch(cluster, kube, kubelet, settings, start_watch):
    """Watches the test's namespace on the real API server, and returns once pods and Jobs are current."""
    settings.NAMESPACES = [kube.namespace]

    def start(kubeconfig=cluster.kubeconfig, **options):
        streams = Stream.objects.filter(resource__in=["pods", "jobs.batch"])
        before = {stream.id: stream.heard_at for stream in streams}
        started = start_watch(kubeconfig, **options)
        eventually(lambda: sum(s.state == "watching" and s.heard_at != before.get(s.id) for s in streams.all()) == 2)
        eventually(lambda: problem() == "")
        return started

    return start
