from django.utils import timezone

from diagnosis.objects.observing import observe
from history import recording
from ingest.models import Shard
from ingest.watch import leases, plan, writing
from ingest.watch.reports import Report
from tests.support import manifests


def test_a_write_that_outlasts_the_lease_does_not_lose_it(transactional_db, settings, monkeypatch):
    settings.CLUSTER_NAME = "lab"
    [shard] = plan.shard_configs()
    assert leases.available(shard)
    lease = leases.acquire(shard)
    streams = writing.open_streams(lease, shard, plan.scopes(shard), "https://lab")

    def outlast(*_, **__):
        Shard.objects.update(expires_at=timezone.now())
        return []

    monkeypatch.setattr(recording, "record", outlast)
    monkeypatch.setattr(writing, "SLOW_COMMIT", 0)
    report = Report(next(iter(streams)), observe("ADDED", manifests.pod("train"), None))
    writing.Writer(lease, "lab", streams).write([report])

    assert not leases.available(shard)
