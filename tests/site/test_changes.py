"""A changed site file redoes the stored verdicts that it touches, quietly, and can be tried first."""

from datetime import timedelta

import pytest
from django.utils import timezone

from firstfault.cli import main
from history import redo, site_changes
from history.models import AppliedSite, Job
from tests.alerts.conftest import clock, route, slack  # noqa: F401
from tests.history.conftest import scene  # noqa: F401
from tests.history.test_redo import fail, store
from tests.history.test_redo_alerts import sent, watched  # noqa: F401

ERROR = "RuntimeError: acme says this node must be quarantined"
SITE = "signatures: [{id: quarantine, phrase: node must be quarantined, category: gpu_hardware}]"


@pytest.fixture
def restart(use_site, monkeypatch):
    """The server starts again with another site file, and does its background work."""

    def with_site(content):
        monkeypatch.setattr(site_changes, "_STARTED", timezone.now() + timedelta(microseconds=1))
        use_site(content)
        redo.redo_stale()

    return with_site


def shown():
    return {job.name: (job.category, job.version) for job in Job.objects.all()}


def test_only_the_verdicts_that_it_touches_are_redone_and_taking_it_back_undoes_that(scene, restart, monkeypatch):  # noqa: F811
    monkeypatch.setattr(site_changes, "JOBS_A_BATCH", 1)
    fail(scene, "odd", ERROR)
    fail(scene, "plain")
    before = shown()

    restart(SITE)
    assert (shown()["odd"][0], shown()["plain"]) == ("gpu_hardware", before["plain"])
    restart(SITE.replace("}]", ", advice: Page them.}]"))
    assert Job.objects.get(name="odd").saved.verdict.first_failure.advice == "Page them."
    restart("")
    assert (shown()["odd"][0], shown()["plain"]) == ("user_error", before["plain"])


def test_a_node_condition_and_a_signature_that_is_switched_off_touch_jobs_too(scene, restart):  # noqa: F811
    fail(scene, "lost", "AcmeError: the GPU is lost in thought")
    node = scene.node("node-0")
    job = scene.job(name="crashed", backoffLimit=0)
    (pod,) = job.start()
    node.condition("BurnInPassed", status="False")
    pod.end(139)
    store(scene)

    restart("disabled: [gpu_hardware/gpu-is-lost]")
    assert (shown()["lost"][0], shown()["crashed"][0]) == ("user_error", "native_crash")
    restart("node_conditions: [{id: burn-in, type: BurnInPassed, status: False}]")
    assert (shown()["lost"][0], shown()["crashed"][0]) == ("gpu_hardware", "gpu_hardware")


def test_nobody_is_alerted(watched, sent, restart):  # noqa: F811
    watched.start()
    watched.pod.crash(ERROR)
    watched.run(60)
    watched.run(3600)
    told = len(sent.messages)
    assert told

    restart(SITE)
    watched.pod.event("Pulling")
    watched.run(3600)
    assert (Job.objects.get().category, len(sent.messages)) == ("gpu_hardware", told)


def test_a_worker_with_the_old_file_waits_while_one_with_the_new_file_lives(scene, restart, use_site, monkeypatch):  # noqa: F811
    fail(scene, "odd", ERROR)
    restart(SITE)
    monkeypatch.setattr(site_changes, "_STARTED", timezone.now() - timedelta(days=1))
    use_site("")
    redo.redo_stale()
    assert shown()["odd"][0] == "gpu_hardware"

    AppliedSite.objects.update(used_at=timezone.now() - site_changes.GONE_AFTER)
    redo.redo_stale()
    assert shown()["odd"][0] == "user_error"


@pytest.fixture
def trial(tmp_path, capsys, use_site, monkeypatch):
    monkeypatch.setattr("firstfault.cli.rules_try.open_database", lambda: None)
    (tmp_path / "site.yaml").write_text(SITE.replace("]", ", {id: typo, phrase: quarantinned, category: network}]"))

    def run(*paths):
        assert main(["rules", "try", str(tmp_path / "site.yaml"), *map(str, paths)]) == 0
        return capsys.readouterr().out

    return run


def test_trying_it_on_the_history_shows_the_change_and_saves_nothing(scene, trial):  # noqa: F811
    fail(scene, "odd", ERROR)
    fail(scene, "plain")
    before, printed = shown(), trial()
    assert "lab/odd\n  - " in printed
    assert "+ rule: site/quarantine" in printed
    assert "plain" not in printed
    assert "1 of 2 verdicts would change" in printed
    assert "gave no first failure: typo." in printed
    assert shown() == before


def test_trying_it_on_files(trial, tmp_path):
    (tmp_path / "worker-0.log").write_text(ERROR)
    printed = trial(tmp_path / "worker-0.log")
    assert "- worker-0: user_error" in printed
    assert "+ worker-0: gpu_hardware" in printed
