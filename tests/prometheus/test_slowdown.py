"""A job that has slowed down, and the GPU that differs from its peers."""

import pytest

from history import dirty, progress, verdicts
from history.evidence import LogKey
from history.models import Job
from tests.progress.logs import Log
from tests.prometheus.conftest import take_turn


def slowed_down(scene):
    return next(finding for finding in scene.saved.findings if finding.code == "slowed_down")


@pytest.mark.parametrize("clock", [345, None])
def test_the_finding_names_the_one_gpu_that_differs(scene, prometheus, clock):
    nodes = [scene.gpu_node(index) for index in (0, 1)]
    nodes[1].gpus[3].values |= {"SM_CLOCK": clock} if clock else {}
    prometheus.load(*(node.scrape(scene.start + 1200, scene.start + 1830) for node in nodes))
    log, pod = Log(scene.now).train(900).train(290, pace=3), scene.pods[0]
    scene.store()
    progress.add([progress.LogPiece(LogKey(Job.objects.get().id, pod.name, pod.uid, "main", 0), log.text)])
    dirty.mark([Job.objects.get().id])
    verdicts.refresh_due()
    before = slowed_down(scene)

    take_turn()

    found = slowed_down(scene)
    if clock is None:
        assert found == before
        return
    assert found.message == before.message == "Steps have taken about 3 times as long since step 900."
    assert found.advice.startswith("Check GPU 3 of node-1 first")
    assert " node node-1" in found.fix
    assert "the SM clock of GPU 3 of node-1 was 345 MHz" in found.evidence[-1].text
