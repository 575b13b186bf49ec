"""Sizes and times of a job that loops 10,000 times: `pytest -s tests/history/bench_loop.py`."""

import time

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from history import compaction, recording
from history.models import Fact, Job, Log, Snapshot
from tests.access.helpers import person, signed_in
from tests.history import loops

TURNS, A_BATCH = 10_000, 50


def kilobytes():
    columns = ((Fact, "data"), (Snapshot, "object"), (Log, "compressed_text"))
    return sum(model.objects.aggregate(size=Sum(Length(column)))["size"] or 0 for model, column in columns) // 1000


@pytest.mark.parametrize("loop", [loops.in_place, loops.by_new_pods, loops.for_want_of_a_peer])
def test_loop(scene, loop):
    turns, client = loop(scene), signed_in(person("all", is_superuser=True))
    for done in range(A_BATCH, TURNS + 1, A_BATCH):
        for _ in range(A_BATCH):
            next(turns)
            scene.wait(30)
        recording.record("lab", scene.observations)
        scene.observations, scene.facts = [], []
        scene.store_logs()
        assert scene.saved.retries.counted == done
        compaction.compact_due()
        assert (scene.saved.retries.counted, scene.saved.retries.exact) == (done, True)
        if done in (200, TURNS):
            began, uid = time.process_time(), Job.objects.get().uid
            assert [client.get(f"/jobs/{uid}/{part}").status_code for part in ("", "timeline/")] == [200, 200]
            took = time.process_time() - began
            print(f"\n{loop.__name__}, {done:,} turns: {kilobytes():,} KB, {took:.2f} s of CPU to open")
