"""Which stored job each object is given, whatever the order of arrival and whatever an older release stored."""

import random

import pytest
from msgspec.structs import replace

from diagnosis.facts import Ref
from diagnosis.objects.observing import Observation
from history import ownership, recording, verdicts
from history.fleet.models import TimeUse
from history.models import Fact, Job, Log
from tests.diagnosis import test_appwrapper as appwrapper
from tests.diagnosis import test_leaderworkerset as lws
from tests.diagnosis import test_pod_groups as groups
from tests.diagnosis import test_site_kinds as own
from tests.history.conftest import scene  # noqa: F401
from tests.site.test_changes import restart  # noqa: F401

# ruff: noqa: F811


def pods_by_job():
    jobs = Job.objects.order_by("created_at", "id")
    return [(job.kind, {row.uid for row in job.facts.filter(type="pod")}) for job in jobs]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["LeaderWorkerSet", *groups.MARKS])
def test_pods_find_the_job_that_they_name_in_any_order(scene, kind, seed):
    pods = sum(lws.started(scene)[1], ()) if kind == "LeaderWorkerSet" else groups.started(scene, kind)[1]
    pods[1].event("Unhealthy", "Readiness probe failed")
    facts = scene.facts
    random.Random(seed).shuffle(facts)
    size = (1, 1, 3, len(facts))[seed]
    told = {update.after.uid for i in range(0, len(facts), size) for update in scene.store(facts[i : i + size])}
    assert pods_by_job() == [(kind, {pod.uid for pod in pods})]
    assert told == {fact.uid for fact in facts}
    assert not Fact.objects.filter(job=None)
    assert scene.saved.state == "running"


@pytest.mark.parametrize("kind", groups.MARKS)
def test_a_group_of_other_jobs_pods_never_becomes_a_job(scene, kind):
    groups.group(scene, kind)
    step = groups.member(scene, kind, "step", groups.FLYTE)
    scene.store()
    assert pods_by_job() == [("Pod", {step.uid})]


def test_pods_that_come_before_the_news_of_a_new_set_move_to_it_with_their_evidence(scene):
    old, old_groups = lws.started(scene)
    scene.store()
    old.gone()
    lws.create(scene)
    news, scene.facts = scene.facts, []
    pods = lws.group(scene, 0)
    pods[1].log("loading").event("Unhealthy")
    scene.store()
    scene.store_logs()
    scene.store(news)

    assert [uids for _, uids in pods_by_job()] == [{pod.uid for pod in sum(old_groups, ())}, {pod.uid for pod in pods}]
    new = Job.objects.exclude(uid=old.uid).get()
    assert Log.objects.get().job == Fact.objects.get(type="event").job == new


def test_a_wrapped_job_is_part_of_its_wrapper_in_either_order(scene):
    _, pods = appwrapper.deploy(scene, appwrapper.create(scene))
    for fact in reversed(scene.facts):
        scene.store([fact])
    assert pods_by_job() == [("AppWrapper", {pod.uid for pod in pods})]


@pytest.mark.parametrize("known_first", [True, False])
def test_a_wrapped_job_does_not_wait_for_a_wrapper_that_may_not_be_read(scene, known_first):
    wrapper = appwrapper.create(scene)
    _, pods = appwrapper.deploy(scene, wrapper)
    seen = [Observation("ADDED", fact.seen, b"{}", fact) for fact in scene.facts if fact.uid != wrapper.uid]
    recording.record("lab", seen, [("AppWrapper", "lab")] if known_first else [])
    if not known_first:
        assert not Job.objects.exists()
        assert len(ownership.assign_without_owners("lab", "AppWrapper", "")) == 3
    assert pods_by_job() == [("PyTorchJob", {pod.uid for pod in pods})]
    assert scene.saved.state == "running"


def test_a_wrapped_job_of_an_older_release_stays_itself_and_its_wrapper_is_no_second_job(scene):
    wrapper = appwrapper.create(scene)
    job, pods = appwrapper.deploy(scene, wrapper)
    unknown = Ref("AppWrapper.workload.codeflare.dev", wrapper.name, wrapper.uid)
    as_it_saw = (replace(each, owner=unknown) if each.uid == job.uid else each for each in scene.facts)
    scene.store([each for each in as_it_saw if each.uid != wrapper.uid])
    scene.facts = []

    appwrapper.crash(scene, wrapper, job, pods, phase="Resetting", resettingCount=1)
    scene.store()
    _, later = appwrapper.deploy(scene, wrapper)
    scene.store()
    assert pods_by_job() == [("PyTorchJob", {pod.uid for pod in attempt}) for attempt in (pods, later)]


def test_a_changed_description_redoes_its_jobs_and_a_dropped_one_leaves_them_whole(scene, restart, admin_client):
    restart(own.described(own.LABELS))
    run = own.create(scene)
    own.crash(scene, own.start(scene, run))
    run.status(outcome="Errored")
    scene.store()
    scene.store_logs()
    assert scene.saved.state == "restarting"

    restart(own.described("index_label: acme.dev/index", own.PHASES, "phase_field: status.outcome"))
    assert (scene.saved.state, scene.saved.first_failure.replica) == ("failed", "worker-1")
    restart("")
    assert (scene.saved.kind, scene.saved.state, scene.saved.first_failure.category) == (
        "TrainRun",
        "failed",
        "gpu_oom",
    )
    for path in (f"/api/v1/jobs/{run.uid}/", f"/jobs/{run.uid}/"):
        assert b"TrainRun" in admin_client.get(path, follow=True).content


def test_the_gpus_of_a_server_are_no_part_of_the_fleets_goodput(scene):
    lws.started(scene)
    job = scene.job(2)
    job.start()
    scene.wait(600)
    scene.store()
    verdicts.refresh_due()
    assert {use.job.uid for use in TimeUse.objects.all()} == {job.uid}
