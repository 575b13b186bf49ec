"""Stored outbreaks follow the verdicts."""

import random
import threading
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from msgspec.structs import replace

import firstfault
from diagnosis.corrections.records import PodRef
from diagnosis.facts import CompactedRange
from diagnosis.outbreaks import grouping
from diagnosis.times import moment
from history import corrections, retention, verdicts
from history.models import Attachment, Job, encode
from history.outbreaks import reading, regrouping, writing
from history.outbreaks.models import Change, Failure, Outbreak
from ingest.files import exporting
from tests.outbreaks.scenes import BUG, HUB_DOWN, OTHER_BUG, FailedJob, fail, outbreaks, settle
from tests.support.importing import import_paths

pytestmark = pytest.mark.django_db
HUB_OUTAGE = Path(__file__).parents[1] / "data/frameworks/hub-outage"
MINUTE = 60


def test_it_keeps_its_id_as_it_grows_at_either_end():
    fail(HUB_DOWN, *"ab")
    assert outbreaks() == {}
    fail(HUB_DOWN, "c")
    [id] = outbreaks()
    fail(HUB_DOWN, "d")
    fail(HUB_DOWN, "e", ago=5 * MINUTE)
    fail(BUG, "f")
    fail(HUB_DOWN, "g", cluster="another")
    assert outbreaks() == {id: 5}


def test_a_revised_verdict_leaves_it_and_too_few_dissolve_it():
    jobs = fail(HUB_DOWN, *"abcd")
    [id] = outbreaks()
    jobs[0].logged(BUG)
    settle()
    assert outbreaks() == {id: 3}
    jobs[1].logged(OTHER_BUG)
    settle()
    assert outbreaks() == {}
    assert not Failure.objects.exclude(outbreak=None).exists()


def test_it_keeps_its_id_when_every_verdict_is_reworded():
    jobs = fail(HUB_DOWN, *"abc")
    before = outbreaks()
    for job in jobs:
        job.logged(HUB_DOWN.replace("/m", "/other"))
    settle()
    assert outbreaks() == before


def test_a_late_failure_joins_two_under_the_older_id_and_they_part_again():
    fail(HUB_DOWN, *"abc", ago=30 * MINUTE)
    fail(HUB_DOWN, *"defg")
    older, newer = outbreaks()
    [between] = fail(HUB_DOWN, "h", ago=15 * MINUTE)
    assert outbreaks() == {older: 8}
    assert reading.by_id(newer, Job.objects.all()).outbreak.id == older
    between.logged(BUG)
    settle()
    assert list(outbreaks().values()) == [3, 4]
    assert outbreaks()[older] == 4


def test_unrelated_teams_with_one_error_are_each_diagnosed_once_more():
    jobs = fail(BUG, *"ab")
    assert [(job.first.confidence, job.first.retry) for job in jobs] == [("high", "no")] * 2
    jobs += fail(BUG, "c")
    assert [(job.first.confidence, job.first.retry) for job in jobs] == [("medium", "unknown")] * 3
    versions = [job.row.version for job in jobs]
    fail(BUG, *"def")
    assert [job.row.version for job in jobs] == versions


def test_the_doubt_goes_with_the_outbreak():
    jobs = fail(BUG, *"abc")
    jobs[0].logged(OTHER_BUG)
    settle()
    assert [(job.first.confidence, job.first.retry) for job in jobs] == [("high", "no")] * 3
    assert not Attachment.objects.filter(source="outbreak").exists()


@pytest.mark.parametrize("log", [HUB_DOWN, BUG], ids=["service", "error"])
def test_a_job_that_is_corrected_to_its_own_fault_leaves_until_that_is_undone(log):
    [job, *_] = fail(log, *"abcd")
    [id], [incident] = outbreaks(), job.row.saved.verdict.incidents
    record = corrections.correct(job.row, incident, PodRef(job.pod.name, job.pod.uid), "user_error", "", "ada")
    settle()
    assert (outbreaks(), job.first.confidence, job.first.retry) == ({id: 3}, "high", "no")
    corrections.undo(job.row, record.id)
    settle()
    assert outbreaks() == {id: 4}


def test_a_sweep_across_namespaces_is_still_one_persons():
    jobs = fail(BUG, *"abcd", owner="ada")
    assert (outbreaks(), jobs[0].first.retry) == ({}, "no")


def test_the_middle_of_a_compacted_loop_still_holds_it_together():
    jobs = fail(HUB_DOWN, *"abc", ago=60 * MINUTE)
    job, verdict = jobs[0].row, jobs[0].row.saved.verdict
    [first], start = verdict.incidents, jobs[0].failed_at
    again = [
        replace(first, id=f"i{n}", first_failure=replace(first.first_failure, at=moment(start + n * MINUTE)))
        for n in range(1, 60)
    ]
    looping = replace(verdict, incidents=[first, *again])
    writing.on_verdict(job, looping, verdict)
    fail(HUB_DOWN, *"def")
    before = outbreaks()
    job.folds_data = encode([CompactedRange(start=start + 1, end=start + 58.5 * MINUTE)])
    writing.on_verdict(job, replace(verdict, incidents=[first, again[-1]]), looping)
    settle()
    assert outbreaks() == before
    assert list(before.values()) == [6]
    assert Failure.objects.filter(job=job).count() < 20


def test_retention_takes_it_with_its_jobs(settings):
    jobs = fail(HUB_DOWN, *"abcd")
    long_ago = timezone.now() - timedelta(days=settings.KEEP_JOBS_DAYS + 1)
    Outbreak.objects.update(noticed_at=long_ago)
    for left, expired in (([3], jobs[:1]), ([], jobs[1:2]), ([], jobs[2:])):
        Job.objects.filter(uid__in=[job.uid for job in expired]).update(ended_at=long_ago, noticed_at=long_ago)
        while retention.trim():
            pass
        assert list(outbreaks().values()) == left
    assert not Outbreak.objects.exists()
    assert not Failure.objects.exists()


def test_an_upgrade_finds_the_outbreaks_of_stored_jobs():
    jobs = fail(HUB_DOWN, *"abc")
    Failure.objects.all().delete()
    Outbreak.objects.all().delete()
    Job.objects.update(made_by=0)
    for job in jobs:
        verdicts.redo(job.row)
    settle()
    assert list(outbreaks().values()) == [3]


def test_a_turn_takes_as_many_queries_for_many_jobs_as_for_few():
    queries = []
    for log, jobs in ((BUG, 3), (OTHER_BUG, 30)):
        fail(HUB_DOWN, "warm-up")
        for number in range(jobs):
            FailedJob(log, f"team-{number}")
        with CaptureQueriesContext(connection) as captured:
            regrouping.run_once()
        queries.append(len(captured))
    assert queries[0] == queries[1]
    assert list(outbreaks().values()) == [3, 30]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_order_of_verdicts_it_ends_as_if_grouped_at_once(seed):
    chance, jobs = random.Random(seed), []
    for _ in range(45):
        log = chance.choice([HUB_DOWN, HUB_DOWN, BUG])
        if jobs and chance.random() < 0.3:
            chance.choice(jobs).logged(log)
        else:
            jobs.append(FailedJob(log, chance.choice("abcdefgh"), ago=chance.uniform(0, 100 * MINUTE)))
        regrouping.run_once()
    settle()
    assert_as_if_grouped_at_once()


def assert_as_if_grouped_at_once():
    groups = grouping.outbreaks(Failure.objects.decoded(), watched_since=timezone.now().timestamp())
    stored = [sorted(each.id for each in outbreak.failures.decoded()) for outbreak in Outbreak.objects.all()]
    assert groups
    assert sorted(filter(None, stored)) == sorted(sorted(each.id for each in group) for group in groups)
    doubted = {each.job for group in groups for each in group if each.category == "user_error"}
    assert {job.uid for job in Job.objects.all() if job.saved.verdict.first_failure.confidence != "high"} == doubted


@pytest.mark.django_db(transaction=True)
def test_several_workers_make_one_outbreak():
    """SQLite has one writer at a time, so only Postgres runs them at once."""
    logs = [HUB_DOWN, BUG]
    jobs = [FailedJob(logs[number % 2], f"team-{number}", diagnosed=False) for number in range(24)]
    errors = []

    def work(own):
        try:
            for number, job in enumerate(own):
                verdicts.refresh_due(2)
                regrouping.run_once()
                job.logged(logs[number % 2])
                regrouping.run_once()
        except Exception as error:
            errors.append(error)
        finally:
            connection.close()

    workers = [threading.Thread(target=work, args=[jobs[first::4]]) for first in range(4)]
    for worker in workers:
        worker.start()
        if connection.vendor == "sqlite":
            worker.join()
    for worker in workers:
        worker.join()
    Job.objects.filter(facts_version__gt=F("diagnosed_version")).update(due_at=timezone.now())
    verdicts.refresh_due()
    settle()
    assert (errors, list(outbreaks().values())) == ([], [12, 12])
    assert_as_if_grouped_at_once()


def test_an_import_forms_one_by_its_own_times_with_no_worker():
    import_paths([HUB_OUTAGE], "prod")
    import_paths([HUB_OUTAGE], "prod")
    [id] = outbreaks()
    about = reading.by_id(id, Job.objects.all()).description
    assert (about.category, about.job_count, f"{about.began_at:%F %T}") == (
        "external_service",
        4,
        "2026-12-26 09:22:38",
    )
    assert not Change.objects.exists()


def test_an_imports_verdict_is_that_of_its_own_files():
    names = ("jobset-max-restarts", "pytorch-one-crash-spends-backoff", "pytorch-restart-inside-container")
    paths = [HUB_OUTAGE.parents[1] / "recordings" / name for name in names]
    imported = import_paths(paths, "files")
    assert len(outbreaks()) == 1
    assert [job.saved.verdict.first_failure.confidence for job in imported] == ["high"] * 3


def test_an_export_keeps_its_doubt(tmp_path):
    [job, *_] = fail(BUG, *"abc")
    exporting.write_folder(job.row, tmp_path)
    [verdict] = firstfault.explain(tmp_path)
    assert (verdict.first_failure.confidence, verdict.first_failure.retry) == ("medium", "unknown")


def test_one_input_with_several_teams_is_judged_alike_by_explain_and_import(tmp_path):
    jobs = [FailedJob(BUG, namespace) for namespace in "abc"]
    watch = b""
    for job in jobs:
        exporting.write_folder(job.row, tmp_path)
        watch += (tmp_path / "watch.jsonl").read_bytes()
    (tmp_path / "watch.jsonl").write_bytes(watch)
    explained = [verdict.first_failure for verdict in firstfault.explain(tmp_path)]
    assert [first.confidence for first in explained] == ["medium"] * 3
    assert [job.saved.verdict.first_failure for job in import_paths([tmp_path], "files")] == explained


def test_explain_tells_of_an_outbreak(product):
    said = " ".join(product().run("explain", HUB_OUTAGE).stdout.split())
    assert "An outbreak struck pretrain-a, pretrain-b, pretrain-c, pretrain-d within 1.5 s." in said


def test_a_new_installation_with_many_people_is_slower_to_call_an_error_new(monkeypatch):
    monkeypatch.setattr(grouping, "_PEOPLE_PER_USUAL", 4)
    fail(HUB_DOWN, "a", owner="ada")
    fail(BUG, *"abcd")
    assert outbreaks() == {}
    fail(BUG, "e")
    assert list(outbreaks().values()) == [5]


def test_people_who_share_a_namespace_get_the_doubt_too():
    jobs = [FailedJob(BUG, owner=owner) for owner in "abcdef"]
    settle()
    assert (list(outbreaks().values()), {job.first.retry for job in jobs}) == ([6], {"unknown"})
