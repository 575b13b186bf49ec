import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection

from diagnosis.documents import MAX_DOCUMENT_BYTES
from history.models import Job
from ingest.documents import fetching, polling, scanning
from ingest.documents.models import Prefix
from ingest.documents.polling import poll_due, problem
from tests.documents.conftest import Task, error_pb, wait

FLYTE = Path(__file__).parents[1] / "data/bundles/flyte-elastic-raise-fork/errors"


def test_documents_are_read_when_a_container_ends_even_with_success(folder):
    shutil.copytree(FLYTE, folder, dirs_exist_ok=True)
    (folder / "outputs.pb").write_bytes(error_pb("not an error document"))
    task = Task(str(folder))
    assert poll_due() == 0

    task.end(code=0)
    assert poll_due() == 1
    assert sorted(document.pod[-8:] for document in task.documents) == ["worker-0", "worker-1", "worker-2"]
    assert problem(task.job) == ""


@pytest.mark.parametrize("ours", [True, False])
def test_a_location_kept_for_one_namespace_is_closed_to_others(folder, settings, ours):
    (folder / "error.pb").write_bytes(error_pb("boom"))
    task = Task(str(folder)).end()
    settings.ERROR_LOCATIONS = [f"{task.job.namespace if ours else 'other'}={folder}"]
    poll_due()
    assert (task.messages, "not below a location" in problem(task.job)) == (["boom"] * ours, not ours)


def test_a_pod_that_goes_without_an_exit_is_looked_for(folder):
    (folder / "error.pb").write_bytes(error_pb("boom"))
    task = Task(str(folder)).lose()
    poll_due()
    assert task.messages == ["boom"]


def test_a_late_upload_is_found_and_an_overwritten_one_is_kept_in_both_versions(folder):
    task = Task(str(folder / "not-made-yet")).end()
    poll_due()
    assert problem(task.job) == ""
    (folder / "not-made-yet").mkdir()
    for message in ("the cause", "only a victim"):
        (folder / "not-made-yet/error.pb").write_bytes(error_pb(message))
        wait(10)
        poll_due()
    assert [document.message for document in task.documents] == ["the cause", "only a victim"]


def test_looks_grow_further_apart_and_stop_until_another_container_ends(folder):
    task = Task(str(folder)).end(0)
    for pause in polling.PAUSES:
        assert poll_due() == 1
        wait(pause / 10)
        assert pause < 60 or poll_due() == 0
        wait(pause)
    assert poll_due() == 1
    wait(10**6)
    assert poll_due() == 0

    task.end(1)
    assert poll_due() == 1


def test_a_document_is_read_once(folder):
    size = (folder / "error.pb").write_bytes(error_pb("boom"))
    Task(str(folder)).end()
    poll_due()
    wait(10)
    assert poll_due() == 1
    assert Prefix.objects.get().bytes_read == size


def test_an_imported_job_is_never_looked_for(folder):
    Task(str(folder)).end()
    Job.objects.update(imported=True)
    assert poll_due() == 0


def test_a_backlog_is_worked_off_over_several_calls(folder, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_JOBS", 2)
    (folder / "error.pb").write_bytes(error_pb("boom"))
    tasks = [Task(str(folder)).end() for _ in range(5)]
    assert poll_due() == 2
    for _ in range(4):
        poll_due()
    assert [task.messages for task in tasks] == [["boom"]] * 5


def test_a_look_whose_worker_died_is_taken_again(folder, monkeypatch):
    (folder / "error.pb").write_bytes(error_pb("boom"))
    task = Task(str(folder)).end()
    with monkeypatch.context() as patch:
        patch.setattr(polling, "save_document", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            poll_due()
    assert poll_due() == 0
    wait(polling.LEASE.total_seconds())
    poll_due()
    assert task.messages == ["boom"]


@pytest.mark.django_db(transaction=True)
def test_two_workers_share_the_looks(folder, monkeypatch):
    monkeypatch.setattr(polling, "PAUSES", ())
    (folder / "error.pb").write_bytes(error_pb("boom"))
    tasks = [Task(str(folder)).end() for _ in range(20)]

    def work(_):
        try:
            return poll_due()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(work, range(2))) == 20
    assert [task.messages for task in tasks] == [["boom"]] * 20


def test_nothing_is_read_by_default_and_allowing_the_location_later_reads_it(folder, settings):
    settings.ERROR_LOCATIONS = []
    (folder / "error.pb").write_bytes(error_pb("boom"))
    task = Task(str(folder)).end()
    poll_due()
    assert task.messages == []
    assert problem(task.job) == (
        f"Error documents in {folder} could not be read. It is not below a location in FIRSTFAULT_ERROR_LOCATIONS."
    )
    wait(10**6)
    assert poll_due() == 0

    settings.ERROR_LOCATIONS = [str(folder.parent)]
    poll_due()
    assert (task.messages, problem(task.job)) == (["boom"], "")


def test_links_and_pipes_are_not_followed(folder, tmp_path):
    (tmp_path / "error.pb").write_bytes(error_pb("outside"))
    (folder / "error-link.pb").symlink_to(tmp_path / "error.pb")
    (folder / "out").symlink_to(tmp_path)
    os.mkfifo(folder / "error-pipe.pb")
    (folder / "error.pb").write_bytes(error_pb("inside"))
    plain, linked = Task(str(folder)).end(), Task(str(folder / "out")).end()
    poll_due()
    assert (plain.messages, linked.messages) == (["inside"], [])
    assert "symbolic link" in problem(linked.job)


def test_a_folder_that_is_not_mounted_is_tried_for_longer(folder, tmp_path):
    shutil.rmtree(tmp_path / "flyte")
    task = Task(str(folder)).end()
    for _ in range(len(polling.PAUSES) + 2):
        poll_due()
        wait(10**6)
    assert "Is it mounted?" in problem(task.job)
    folder.mkdir(parents=True)
    (folder / "error.pb").write_bytes(error_pb("boom"))
    poll_due()
    assert (task.messages, problem(task.job)) == (["boom"], "")


def test_corrupt_and_oversized_documents_are_shown_as_such_beside_the_others(folder):
    good = (folder / "error-a.pb").write_bytes(error_pb("boom"))
    cut = (folder / "error-b.pb").write_bytes(error_pb("cut off")[:-3])
    (folder / "error-c.pb").touch()
    os.truncate(folder / "error-c.pb", MAX_DOCUMENT_BYTES + 1)
    task = Task(str(folder)).end()
    poll_due()
    problems = {document.name: document.problem for document in task.documents}
    assert problems["error-a.pb"] == ""
    assert "cut off" in problems["error-b.pb"]
    assert "larger than" in problems["error-c.pb"]
    assert Prefix.objects.get().bytes_read == good + cut


def test_a_look_that_runs_out_of_time_is_continued(folder, monkeypatch):
    for index in range(3):
        (folder / f"error-{index}.pb").write_bytes(error_pb(f"boom {index}"))
    clock, read = [0], fetching.Folder.read

    def slow_read(*arguments):
        clock[0] += fetching.FETCH_SECONDS + 1
        return read(*arguments)

    monkeypatch.setattr(fetching, "monotonic", lambda: clock[0])
    monkeypatch.setattr(fetching.Folder, "read", slow_read)
    monkeypatch.setattr(polling, "BUSY_SECONDS", 600)
    task = Task(str(folder)).end()
    assert poll_due() == 3
    assert task.messages == ["boom 0", "boom 1", "boom 2"]


@pytest.mark.parametrize(
    ("limit", "value", "words"), [("MAX_ENTRIES", 2, "stopped after 2 files"), ("MAX_PREFIX_BYTES", 50, "in all")]
)
def test_what_fits_within_a_limit_is_kept_and_the_limit_is_named(folder, monkeypatch, limit, value, words):
    monkeypatch.setattr(fetching, limit, value)
    for index in range(3):
        (folder / f"error-{index}.pb").write_bytes(error_pb(f"boom {index}"))
    task = Task(str(folder)).end()
    poll_due()
    assert len(task.documents) == 2
    assert words in problem(task.job)
