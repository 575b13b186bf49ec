"""What one holder of a shard leaves undone, or does too late."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from diagnosis.logs import omissions
from diagnosis.times import moment
from history import evidence, recording
from history.models import Job, Log
from ingest.capture import backfill
from ingest.capture.runs import Urgency
from ingest.capture.saving import Saver
from ingest.capture.storing import FetchedLog, store
from ingest.cluster.config import Cluster, ShardConfig
from ingest.cluster.tails import LINES
from ingest.watch import leases
from tests.diagnosis.log_parts import BUG, traceback
from tests.history.conftest import StoredScene
from tests.support.waiting import eventually

CUT = omissions.UNFETCHED + "\n"


@pytest.fixture
def scene(db):
    return StoredScene()


def failed_run(scene):
    pod = scene.job().start()[0].end(1)
    scene.store()
    return evidence.LogKey(Job.objects.get().id, pod.name, pod.uid, "main", 0)


@pytest.mark.parametrize(
    ("text", "checked", "hours", "expected"),
    [
        (CUT + "closing\n" * LINES, None, 0, [Urgency.DEEPER]),
        (CUT + "step\n" * LINES + traceback(BUG), None, 0, []),
        ("step\n", None, 0, []),
        ("step\n", 1.0, 2, [Urgency.FAILED]),
        ("step\n", 1.0, 48, []),
    ],
    ids=["a cut tail with no error", "one that trained until its error", "a whole log", "a sample", "an old sample"],
)
def test_which_logs_the_next_holder_fetches(scene, monkeypatch, text, checked, hours, expected):
    evidence.save_logs([evidence.log_of(failed_run(scene), text, checked=checked)])
    monkeypatch.setattr(timezone, "now", lambda: moment(scene.now) + timedelta(hours=hours))
    assert [request.urgency for _, request in backfill.runs("lab", []) if request] == expected


def test_a_worker_that_wakes_with_an_old_tail_does_not_erase_the_error(scene):
    key = failed_run(scene)
    evidence.save_logs([evidence.log_of(key, traceback(BUG) + "step\n")])
    evidence.save_logs([evidence.log_of(key, "step\n")])
    assert BUG in Log.objects.get().text


@pytest.fixture
def holders(db):
    """The lease of a worker that froze, and that of its successor."""
    shard = ShardConfig(Cluster("lab"), 0)
    leases.available(shard)
    old = leases.acquire(shard)
    old.renew(offered=True)
    return old, leases.acquire(shard)


def test_a_worker_that_lost_its_lease_replaces_no_final_log(scene, holders):
    (old, new), key = holders, failed_run(scene)
    store([FetchedLog(key, "the successor's\n")], new)
    store([FetchedLog(key, "a later run's\n")], old)
    assert Log.objects.get().text == "the successor's\n"
    store([FetchedLog(key, "the successor's again\n")], new)
    assert Log.objects.get().text == "the successor's again\n"


def test_a_worker_that_lost_its_lease_adds_the_log_that_only_it_has_and_calls_none_missing(scene, holders):
    (old, new), key = holders, failed_run(scene)
    store([FetchedLog(key, missing="The node did not answer.")], old)
    assert not Log.objects.exists()
    store([FetchedLog(key, missing="The pod was deleted.")], new)
    store([FetchedLog(key, traceback(BUG))], old)
    assert BUG in Log.objects.get().text


@pytest.mark.parametrize(("error", "saved"), [(Log.DoesNotExist, ["one", "two"]), (KeyError, ["two"])])
def test_the_saver_outlives_a_batch_that_fails(monkeypatch, error, saved):
    texts, failed = [], threading.Event()

    def save(self, batch):
        if not failed.is_set():
            failed.set()
            raise error
        texts.extend(found.text for found, _ in batch)

    monkeypatch.setattr(Saver, "_save", save)
    saver = Saver(None, print, print)
    saver.start()
    saver.put(FetchedLog(None, "one"))
    eventually(failed.is_set)
    saver.put(FetchedLog(None, "two"))
    eventually(lambda: "two" in texts)
    saver.close(5)
    assert texts == saved


@pytest.mark.parametrize("how", ["replayed", "missing from a list"])
def test_a_node_that_went_early_in_a_long_outage_revises_the_job_that_ended_then(scene, how):
    node, job = scene.node("node-0"), scene.job(backoffLimit=0)
    job.start()[0].delete()
    job.give_up()
    scene.store()
    assert scene.saved.first_failure.category == "terminated"
    if how == "replayed":
        node.gone()
        scene.store()
    else:
        recording.close_missing("lab", "Node", "", [], scene.now + 3600, since=scene.now)
    assert scene.saved.first_failure.category == "node_lost"
