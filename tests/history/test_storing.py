"""A fetched log is joined to the stored one, and no trouble in doing so may lose it."""

import pytest
from django.db import OperationalError

from history.evidence import LogKey
from history.models import Job, Log
from ingest.capture import storing
from ingest.capture.storing import FetchedLog
from ingest.watch import leases, plan

SAMPLE = "2026-01-01T00:00:00.5Z step 1\n"
FINAL = SAMPLE + "2026-01-01T00:00:01.5Z KeyError: 'labels'\n"


@pytest.mark.parametrize("error", [OperationalError, Log.DoesNotExist])
def test_a_failure_to_load_the_stored_text_is_left_for_the_saver_to_retry(scene, settings, monkeypatch, error):
    settings.CLUSTER_NAME = "lab"
    [shard] = plan.shard_configs()
    assert leases.available(shard)
    lease = leases.acquire(shard)
    pod = scene.job().start()[0]
    scene.store()
    key = LogKey(Job.objects.get().id, pod.name, pod.uid, "main", 0)
    storing.store([FetchedLog(key, SAMPLE, checked=1.0)], lease)

    def fail(*_, **__):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Log, "refresh_from_db", fail)  # which loads a deferred column
        with pytest.raises(error):
            storing.store([FetchedLog(key, FINAL)], lease)
    storing.store([FetchedLog(key, FINAL)], lease)
    assert Log.objects.get().text == FINAL
