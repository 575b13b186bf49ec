"""What a verdict costs in queries, and that the saving never leaves a row behind."""

import time

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from msgspec.structs import replace

from diagnosis.times import moment
from history.fleet import job_rows, writing
from history.fleet.models import Loss, NodeUsage
from history.models import Job
from tests.fleet.scenes import HOUR, job, save, span
from tests.fleet.test_losses import STALL

START = int(time.time()) - 10 * HOUR


@pytest.fixture
def statements(db, django_capture_on_commit_callbacks):
    def of_saving(verdict, timeline):
        with django_capture_on_commit_callbacks(execute=True), CaptureQueriesContext(connection) as queries:
            save(verdict, timeline)
        return [each["sql"].split()[0] for each in queries if "fleet_" in each["sql"]]

    return of_saving


def running(node="n0", end=None):
    return job([[span("running", START, end, node)]], uid="one", ended=end)


def test_a_verdict_that_changes_no_row_costs_no_query(statements):
    assert statements(*running()) == ["INSERT"] * 3
    assert statements(*running()) == statements(*running()) == []
    assert statements(*running(end=START + HOUR)) == ["SELECT", *["INSERT"] * 3]
    assert [(each.start, each.end) for each in NodeUsage.objects.all()] == [(START, START + HOUR)]


def test_what_another_process_has_saved_meanwhile_is_read(statements):
    statements(*running())
    NodeUsage.objects.update(node="other")
    Job.objects.update(version=2)
    statements(*running())
    assert NodeUsage.objects.get().node == "n0"


def test_a_save_that_was_rolled_back_is_not_remembered(statements, django_capture_on_commit_callbacks):
    statements(*running())
    with django_capture_on_commit_callbacks(execute=True), transaction.atomic():
        save(*running("other"))
        transaction.set_rollback(True)
    Job.objects.update(version=2)
    statements(*running("other"))
    assert NodeUsage.objects.get().node == "other"


def test_a_stall_that_has_ended_is_carried_on(statements):
    verdict, timeline = running()
    stall = replace(STALL, evidence=[replace(STALL.evidence[0], at=moment(START + HOUR))])
    statements(replace(verdict, findings=[stall]), timeline)
    for _ in range(3):
        statements(replace(verdict, state="deleted", ended_at=moment(START + 2 * HOUR)), timeline)
        assert [(each.kind, each.end - each.start) for each in Loss.objects.all()] == [("stalled", HOUR)]


def test_rows_grow_and_shrink_past_one_statement(statements, monkeypatch):
    monkeypatch.setattr(job_rows, "_MOST_PARAMETERS", 999)
    for first, last in ((0, 400), (350, 800), (900, 903)):
        statements(*job([[span("running", START, None, f"n{n}")] for n in range(first, last)], uid="one"))
        assert sorted(NodeUsage.objects.values_list("node", flat=True)) == sorted(f"n{n}" for n in range(first, last))


def test_the_memory_of_jobs_is_bounded(statements, monkeypatch):
    monkeypatch.setattr(writing, "MOST_REMEMBERED", 2)
    for _ in range(3):
        statements(*job([[span("running", START, None)]]))
    assert 0 < len(writing._written) <= 2
