import pytest

from history import compaction
from history.fleet.models import Loss
from tests.history.conftest import scene  # noqa: F401
from tests.history.loops import by_exit_code, by_jobset, by_new_pods, in_place


def lost():
    return sum(each.gpus * (each.end - each.start) for each in Loss.objects.all() if each.end < float("inf"))


@pytest.mark.parametrize("loop", [in_place, by_exit_code, by_new_pods, by_jobset])
def test_a_compacted_loop_keeps_its_lost_time_in_few_rows(scene, monkeypatch, loop):  # noqa: F811
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    turns = loop(scene)
    for total in (20, 40):
        for _ in range(20):
            next(turns)
            scene.wait(30)
        scene.store()
        assert scene.saved.incident_count == total
        whole = lost()
        compaction.compact_due()
        assert len(scene.saved.incidents) == 10
        assert whole > 0
        assert lost() == pytest.approx(whole, rel=0.07)  # the one attempt that ran into the compacted range is dropped
        assert Loss.objects.count() < 30
