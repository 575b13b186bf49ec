"""Jobs that are due together are read and saved together, and wait for a watch that is behind."""

from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import DataError, connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from diagnosis.facts import LogFact
from history import bulk, dirty, evidence, reading, verdicts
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
    monkeypatch.setattr(dirty, "MOST_FACTS", 4)
    assert [len(dirty.claim(10)) for _ in range(4)] == [1, 2, 1, 0]


def test_a_failure_does_not_wait_for_a_batch_of_routine_changes(scene):
    *_, pod = start(scene, "a", "b", "c")
    pod.end(1)
    scene.store()
    assert [job.name for job in dirty.claim(10)] == ["c"]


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
    [share] = plan.shard_configs()
    assert leases.available(share)
    lease = leases.acquire(share)
    streams = writing.open_streams(lease, share, plan.scopes(share), "https://lab")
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


def test_a_routine_change_waits_for_a_pause_after_a_verdict_and_a_failure_does_not(scene, monkeypatch):
    monkeypatch.setattr(verdicts, "PAUSE", timedelta(hours=1))
    pod, _ = start(scene, "fails", "runs")
    assert verdicts.run_once() == 2
    dirty.mark(list(Job.objects.values_list("id", flat=True)))
    pod.end(1)
    scene.store()
    assert [verdicts.run_once(), verdicts.run_once()] == [1, 1]
    assert dict(Job.objects.values_list("name", "version")) == {"fails": 2, "runs": 1}
    Job.objects.update(updated_at=timezone.now() - 2 * verdicts.PAUSE)
    assert [verdicts.run_once(), verdicts.run_once()] == [1, 0]
