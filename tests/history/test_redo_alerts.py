"""A redo alerts nobody, and hides no real failure."""

from datetime import timedelta

import pytest

from alerts.models import Alert, Route
from alerts.subjects import suspect_nodes as nodes
from history import redo, verdicts
from history.fleet.models import Suspect
from history.models import Job
from tests.alerts.conftest import clock, route, slack  # noqa: F401
from tests.alerts.scenes import headlines
from tests.diagnosis.log_parts import BUG, traceback
from tests.fleet.scenes import healthy, struck
from tests.history.releases import release, rules_that_miss, worse_parser
from tests.history.test_redo import ECC, stale, store


class Watched:
    """A running job, with the scene's time and the server's kept together."""

    def __init__(self, scene, clock):  # noqa: F811
        self.scene, self.clock = scene, clock
        scene.now = clock.now.timestamp()

    def start(self):
        self.job = self.scene.kubeflow(1, "OnFailure", limit=50)
        (self.pod,) = self.job.start()

    def run(self, seconds):
        self.clock.run(self.scene.now - self.clock.now.timestamp())
        store(self.scene)
        self.wait(seconds)

    def wait(self, seconds):
        """With no worker to give verdicts."""
        self.scene.wait(seconds)
        self.clock.run(self.scene.now - self.clock.now.timestamp())


@pytest.fixture
def watched(scene, clock, route, settings):  # noqa: F811
    settings.PENDING_AFTER = 10**6
    return Watched(scene, clock)


@pytest.fixture
def sent(slack):  # noqa: F811
    return slack


def upgrade():
    verdicts.refresh_due()
    redo.redo_stale()
    assert stale() == []


@pytest.mark.parametrize(("ago", "new_fact"), [(10, False), (600, True)], ids=["alone", "with a new fact"])
def test_an_incident_that_only_new_rules_see_is_not_told(watched, sent, ago, new_fact):
    with rules_that_miss():
        watched.start()
        watched.pod.crash(traceback(BUG))
        watched.run(ago)
        watched.pod.event("Pulling")
        watched.run(0)
    Job.objects.update(due_at=None)
    if new_fact:
        watched.pod.event("Pulling")
        watched.run(0)

    upgrade()
    watched.pod.event("Pulling")
    watched.run(900)

    assert (Job.objects.get().category, sent.messages) == ("user_error", [])


@pytest.mark.parametrize("first", ["live work", "redo"])
@pytest.mark.parametrize("downtime", [0, 3600])
def test_a_failure_during_the_upgrade_is_told(watched, sent, first, downtime, monkeypatch):
    with worse_parser():
        watched.start()
        watched.run(60)
    watched.pod.end(1, traceback(BUG))
    watched.job.give_up()
    watched.wait(downtime)
    if first == "redo":  # it had taken the job just before
        monkeypatch.setattr(verdicts, "refresh_due", lambda: verdicts.redo(Job.objects.get()))
        watched.run(0)
        monkeypatch.setattr(verdicts, "refresh_due", lambda: 0)
    else:
        watched.run(0)

    upgrade()
    watched.wait(90)

    assert headlines(sent) == ["train failed"]


def test_a_deadline_that_passes_during_the_upgrade_is_told(watched, sent, settings):
    settings.PENDING_AFTER = 600
    with release(-1):
        watched.scene.job().worker(0, node=False)
        watched.run(700)
    verdicts.redo(Job.objects.get())
    watched.wait(90)
    assert list(Alert.objects.values_list("kind", "status")) == [("stuck", "sent")]


@pytest.mark.parametrize("new_fact", [False, True], ids=["alone", "with a new fact"])
def test_a_redone_culprit_is_corrected_neither_now_nor_with_a_later_alert(watched, sent, new_fact):
    with worse_parser():
        watched.start()
        watched.pod.exit(1, traceback(ECC))
        watched.run(600)
    assert "Cause unknown" in Alert.objects.get(status="sent").culprit
    Job.objects.update(due_at=None)
    if new_fact:
        watched.pod.event("Pulling")
        watched.run(0)

    upgrade()
    watched.wait(60)
    assert (Job.objects.get().category, len(sent.messages)) == ("gpu_hardware", 1)

    watched.job.give_up()
    watched.run(90)
    assert headlines(sent)[1:] == ["train failed"]
    assert "Cause unknown" not in str(sent.messages[1])


def test_evidence_that_comes_late_during_the_upgrade_still_corrects(watched, sent):
    with release(-1):
        watched.start()
        watched.pod.exit(1)
        watched.run(90)
    watched.pod.log(traceback(ECC))
    watched.run(0)
    upgrade()
    watched.wait(60)
    assert list(Alert.objects.filter(status="sent").order_by("id").values_list("kind", flat=True)) == [
        "incident",
        "correction",
    ]


def test_a_node_that_a_redo_makes_suspect_is_flagged_and_not_told(scene, route, clock):  # noqa: F811
    Route.objects.update(created_at=clock.now - timedelta(days=9))
    healthy()
    Job.objects.update(cluster="lab")
    with worse_parser():
        scene.now = clock.now.timestamp() - 20 * 3600
        for number in range(4):
            job = scene.job(name=f"struck-{number}")
            job.start()[0].end(1, traceback(ECC))
            job.give_up()
            scene.wait(4 * 3600)
        store(scene)
    Alert.objects.all().delete()
    nodes.review()
    assert not Suspect.objects.exists()

    upgrade()
    nodes.review()
    assert (Suspect.objects.get().node, Alert.objects.count()) == ("node-0", 0)

    Suspect.objects.all().delete()
    struck("node-0", 1 / 60, columns={"cluster": "lab"})
    nodes.review()
    assert Alert.objects.filter(kind="suspect_node").count() == 1
