"""Jobs that are due together are read and saved together, and wait for a watch that is behind."""

from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import DataError, connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from diagnosis.facts import LogFact
from history import bulk, claiming, dirty, evidence, reading, verdicts
from history.models import Fact, Gap, Job, Log
from history.signals import verdict_saved
from ingest.watch import leases, plan, writing
from ingest.watch.reports import Report


def start(scene, *names):
    pods = [scene.job(name=name).start()[0] for name in names]
    scene.store()
    return pods


def diagnosed():
    return sorted(Job.objects.diagnosed().values_list("name", flat=True))


def test_reading_several_jobs_takes_no_more_statements_than_one(scene):
    start(scene, "a", "b", "c")
    jobs = list(Job.objects.all())
    with CaptureQueriesContext(connection) as one:
        reading.facts_of(jobs[:1])
    with CaptureQueriesContext(connection) as three:
        reading.facts_of(jobs)
    assert len(three) == len(one)


def test_each_job_of_a_batch_gets_only_the_nodes_events_and_gaps_that_concern_it(scene):
    for number in range(2):
        scene.node(f"node-{number}").event("Rebooted")
    scene.job(2, name="old").start()
    scene.job(name="new").start()
    scene.store()
    now = timezone.now()
    Job.objects.filter(name="new").update(created_at=now + timedelta(hours=1), noticed_at=now + timedelta(hours=1))
    for namespace in ("", "other"):
        Gap.objects.create(cluster="lab", namespace=namespace, start=now, end=now, lost=True)
    Job.objects.filter(name="old").update(created_at=now - timedelta(hours=1))
    jobs = list(Job.objects.order_by("-name"))

    together = reading.facts_of(jobs)

    assert [(len(job.pods), len(job.nodes), len(job.events), len(job.gaps)) for job in together] == [
        (2, 2, 2, 1),
        (1, 1, 0, 0),
    ]
    assert together == [reading.job_facts(job) for job in jobs]


@pytest.mark.parametrize("error", [ValueError, DataError])
def test_a_job_that_cannot_be_saved_does_not_hold_up_its_batch(scene, error):
    def refuse(job, **_):
        if job.name == "a":
            raise error

    verdict_saved.connect(refuse)
    start(scene, "a", "b", "c")
    try:
        for _ in range(2):
            with suppress(DataError):
                verdicts.refresh_due()
            Job.objects.update(due_at=F("due_at") - 2 * dirty.LONGEST_REST)
    finally:
        verdict_saved.disconnect(refuse)
    assert diagnosed() == ["b", "c"]


def test_a_job_that_cannot_be_read_does_not_hold_up_its_batch(scene, caplog):
    first, *_ = start(scene, "a", "b", "c")
    Fact.objects.filter(uid=first.uid).update(data="{")
    verdicts.refresh_due()
    assert diagnosed() == ["b", "c"]
    assert caplog.text.count("Cannot diagnose") == 1


def test_a_batch_holds_a_bounded_number_of_facts_but_at_least_one_job(scene, monkeypatch):
    scene.job(9, name="large").start()
    scene.store()
    start(scene, "a", "b", "c")
    monkeypatch.setattr(claiming, "MOST_FACTS", 4)
    assert [len(claiming.claim(10)) for _ in range(4)] == [1, 2, 1, 0]


def test_a_failure_does_not_wait_for_a_batch_of_routine_changes(scene):
    *_, pod = start(scene, "a", "b", "c")
    pod.end(1)
    scene.store()
    assert [job.name for job in claiming.claim(10)] == ["c"]


def wait_of(job):
    job.refresh_from_db()
    return job.due_at - timezone.now()


def test_more_changes_do_not_lengthen_a_wait_and_a_failure_shortens_it(scene):
    start(scene, "a")
    verdicts.refresh_due()
    job = Job.objects.get()
    began = timezone.now()
    dirty.mark([job.id], is_behind=True)
    due = Job.objects.get().due_at
    assert began + dirty.ROUTINE_WAIT <= due <= timezone.now() + dirty.ROUTINE_WAIT
    dirty.mark([job.id], is_behind=True)
    assert Job.objects.get().due_at == due
    dirty.mark([job.id], urgent=[job.id], is_behind=True)
    assert wait_of(job) <= dirty.URGENT_WAIT


def test_verdicts_wait_while_the_watch_is_behind_and_no_longer(scene, settings, monkeypatch):
    monkeypatch.setattr(dirty, "ROUTINE_WAIT", timedelta(hours=1))
    settings.CLUSTER_NAME = "lab"
    [shard] = plan.shard_configs()
    assert leases.available(shard)
    lease = leases.acquire(shard)
    streams = writing.open_streams(lease, shard, plan.scopes(shard), "https://lab")
    writer = writing.Writer(lease, "lab", streams)
    scene.job()

    writer.write([Report(next(iter(streams)), each) for each in scene.observations], is_behind=True)
    assert (Job.objects.count(), verdicts.refresh_due()) == (1, 0)
    writer.write([])
    assert verdicts.refresh_due() == 1


def test_values_come_back_as_the_orm_gives_them(scene):
    pod = scene.job().start()[0]
    scene.store()
    for restart, checked in enumerate([None, 1798000000.123456789, 0.1, 0.0]):
        key = evidence.LogKey(Job.objects.get().id, 'a "pod"\n\N{ROCKET}', pod.uid, "[1]", restart)
        evidence.save_logs([evidence.log_of(key, "step 1\n", checked=checked)])
    Log.objects.filter(restart=1).update(expired=True)
    rows = Log.objects.order_by("-restart")
    expected = [list(row) for row in rows.values_list("job", *Log.FACT_COLUMNS)]
    assert repr([list(row) for row in bulk.values(rows, "job", *Log.FACT_COLUMNS)]) == repr(expected)
    assert bulk.values(rows.filter(id__in=[]), "id") == bulk.values(rows.filter(id=0), "id") == []


def test_a_job_that_keeps_changing_rests_longer_while_many_of_its_logs_are_to_come(scene):
    pods = scene.job(200).start()
    for pod in pods:
        pod.end(1)
    scene.store()
    facts = reading.job_facts(Job.objects.get())
    assert verdicts._rest(facts) == 2 * verdicts.REST_FOR_100_LOGS
    facts.logs = [LogFact(pod=pod.name, pod_uid=pod.uid) for pod in pods]
    assert not verdicts._rest(facts)


@pytest.fixture
def long_debounce(monkeypatch):
    for name in ("USUALLY", "WHEN_BUSY"):
        monkeypatch.setattr(claiming, name, claiming.Debounce(quiet=timedelta(hours=1), longest=timedelta(hours=2)))


def diagnose_and_mark_all():
    verdicts.refresh_due()
    dirty.mark(list(Job.objects.values_list("id", flat=True)))


def claimed(most=10):
    return [job.name for job in claiming.claim(most, debounce=True)]


def test_a_job_that_keeps_changing_waits_but_a_new_job_and_a_first_failure_do_not(scene, long_debounce):
    pod, _ = start(scene, "fails", "runs")
    verdicts.run_once()
    diagnose_and_mark_all()
    pod.end(1)
    scene.store()
    assert [verdicts.run_once(), verdicts.run_once()] == [1, 1]
    assert dict(Job.objects.values_list("name", "version")) == {"fails": 2, "runs": 1}
    Job.objects.update(marked_at=timezone.now() - timedelta(hours=1))
    assert [verdicts.run_once(), verdicts.run_once()] == [1, 0]


def test_a_job_that_is_never_quiet_still_gets_verdicts(scene, long_debounce):
    start(scene, "a")
    diagnose_and_mark_all()
    assert claimed() == []
    Job.objects.update(updated_at=timezone.now() - timedelta(hours=2))
    assert claimed() == ["a"]


def test_a_job_whose_page_is_open_does_not_wait_until_the_page_has_long_been_closed(scene, long_debounce):
    start(scene, "open", "closed", "unseen")
    diagnose_and_mark_all()
    for job in Job.objects.exclude(name="unseen"):
        dirty.note_viewer(job)
    Job.objects.filter(name="closed").update(viewed_until=timezone.now())
    assert claimed() == ["open"]


def test_open_pages_get_only_half_of_a_batch_while_a_failure_waits(scene):
    fail_behind_open_pages(scene, start(scene, "a", "b", "c", "d", "fails")[-1])
    assert claimed(4)[2:] == ["fails"]


def test_an_open_page_writes_only_now_and_then(scene, django_assert_num_queries):
    start(scene, "a")
    dirty.note_viewer(Job.objects.get())
    job = Job.objects.get()
    with django_assert_num_queries(0):
        dirty.note_viewer(job)


def fail_behind_open_pages(scene, pod):
    diagnose_and_mark_all()
    for job in Job.objects.exclude(name="fails"):
        dirty.note_viewer(job)
    pod.end(1)
    scene.store()


def test_a_failure_is_found_behind_more_open_pages_than_are_considered(scene, monkeypatch):
    monkeypatch.setattr(claiming, "MOST_CONSIDERED", 4)
    fail_behind_open_pages(scene, start(scene, "a", "b", "c", "d", "e", "fails")[-1])
    assert claimed(4)[2:] == ["fails"]


@pytest.mark.parametrize(("open_pods", "failing_pods"), [(9, 1), (1, 9)])
def test_an_open_page_and_a_failure_that_do_not_fit_in_one_batch_take_turns(
    scene, monkeypatch, open_pods, failing_pods
):
    monkeypatch.setattr(claiming, "MOST_FACTS", 8)
    scene.job(open_pods, name="open").start()
    pod = scene.job(failing_pods, name="fails").start()[0]
    scene.store()
    fail_behind_open_pages(scene, pod)
    batches = []
    for _ in range(4):
        batches.append(claimed())
        Job.objects.update(due_at=timezone.now())
    assert sorted(batches) == [["fails"], ["fails"], ["open"], ["open"]]
