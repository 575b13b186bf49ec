from itertools import islice

import pytest

from history import compaction, recording
from history.models import Fact, Job, Log, Snapshot
from ingest.files import exporting
from ingest.files.reading import read
from tests.diagnosis.recorded import verdicts
from tests.diagnosis.test_incidents import RENDEZVOUS
from tests.history.loops import (
    by_exit_code,
    by_jobset,
    by_new_pods,
    by_new_pods_for_want_of_a_peer,
    for_want_of_a_peer,
    in_place,
    never_regrouping,
    of_a_sidecar,
)


@pytest.mark.parametrize(
    ("loop", "counted"), [(in_place, True), (by_exit_code, False), (by_new_pods, True), (by_jobset, True)]
)
def test_a_long_loop_stays_small_and_keeps_its_ends_and_exact_counts(scene, monkeypatch, loop, counted):
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    turns, sizes, first = loop(scene), [], None
    for total in (20, 40, 60):
        for _ in range(20):
            next(turns)
            scene.wait(30)
        scene.store()
        whole = scene.saved
        first = first or whole.first_failure
        compaction.compact_due()
        verdict, retries = scene.saved, scene.saved.retries
        assert (verdict.incident_count, verdict.incidents[-1].number, len(verdict.incidents)) == (total, total, 10)
        assert (verdict.first_failure, verdict.incidents[-1]) == (first, whole.incidents[-1])
        assert (retries.counted, retries.uncounted) == ((total, 0) if counted else (0, total - 1))
        assert (retries.exact, sum(retries.by_blame.values())) == (True, retries.counted)
        sizes.append((Fact.objects.count(), Snapshot.objects.count(), sum(len(row.data) for row in Fact.objects.all())))
    assert all(last <= 1.1 * earliest for earliest, last in zip(sizes[0], sizes[-1], strict=True))


def test_compacted_pods_that_a_relist_brings_back_are_not_counted_twice(scene, monkeypatch):
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    turns = by_new_pods(scene)
    for _ in range(20):
        next(turns)
    everything = list(scene.facts)
    scene.store()
    assert scene.saved.incident_count == 20
    compaction.compact_due()
    scene.store(everything)
    assert (scene.saved.incident_count, scene.saved.retries.counted) == (20, 20)


def play(scene, turns, count):
    for _ in range(count):
        next(turns)
        scene.wait(30)
    scene.store()
    scene.store_logs()
    return scene.saved


@pytest.mark.parametrize(
    ("loop", "causes"),
    [
        (for_want_of_a_peer, ["drain"]),
        (by_new_pods_for_want_of_a_peer, ["drain"]),
        (never_regrouping, ["host_oom"]),
        (of_a_sidecar, []),
    ],
)
def test_so_does_a_loop_that_opens_no_new_incidents(scene, loop, causes):
    def told(verdict):
        retries, incidents = verdict.retries, [(i.id, i.counted, i.uncounted) for i in verdict.incidents]
        return verdict.state, verdict.incident_count, incidents, retries.counted, retries.exact, retries.by_blame

    turns, sizes = loop(scene), []
    for _ in range(3):
        whole = play(scene, turns, 40)
        compaction.compact_due()
        assert told(scene.saved) == told(whole)
        assert [incident.first_failure.category for incident in scene.saved.incidents] == causes
        saved = Job.objects.get().saved
        sizes.append((Log.objects.count(), Snapshot.objects.count(), len(saved.timeline_data + saved.verdict_data)))
    assert all(last <= 1.1 * earliest for earliest, last in zip(sizes[0], sizes[-1], strict=True))
    assert 0 < sizes[-1][0] <= 2 * 21


@pytest.mark.parametrize("loop", [in_place, by_new_pods, for_want_of_a_peer])
def test_a_compacted_job_is_exported_with_its_verdict(scene, monkeypatch, tmp_path, loop):
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    for _ in islice(loop(scene), 30):
        scene.wait(30)
    recording.record("lab", scene.observations)
    scene.store_logs()
    whole = scene.saved
    compaction.compact_due()
    exporting.write_folder(Job.objects.get(), tmp_path)
    [facts] = read([tmp_path]).jobs()
    [again] = verdicts([facts])
    assert facts.folds
    assert (again.incidents, again.retries) == (scene.saved.incidents, scene.saved.retries)
    assert (again.incident_count, again.retries.by_blame) == (whole.incident_count, whole.retries.by_blame)


def test_a_long_incident_keeps_its_cause_after_many_short_ones_and_is_compacted_with_them_later(scene, monkeypatch):
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    job = scene.kubeflow(2, "OnFailure")
    peer, evicted = job.start()

    def oom():
        while True:
            yield peer.exit(137, reason="OOMKilled").run()

    def settled():
        while scene.saved and Job.objects.get().foldable:
            compaction.compact_due()
        return scene.saved, [fold.ongoing for fold in Job.objects.get().folds]

    play(scene, oom(), 20)
    evicted.evict()
    play(scene, (peer.crash(RENDEZVOUS) for _ in range(40)), 40)
    verdict, folds = settled()
    assert (verdict.latest_failure.category, verdict.incidents[-1].counted, folds) == ("drain", 40, [False, True])
    assert (verdict.incident_count, verdict.retries.counted) == (21, 60)

    job.worker(1).run()
    scene.wait(1000)
    play(scene, oom(), 20)
    verdict, folds = settled()
    assert (verdict.incident_count, verdict.retries.by_blame, folds) == (41, {"cluster": 40, "job": 40}, [False])
