import itertools
from datetime import timedelta

import pytest
from django.utils import timezone

from history import ownership, recording
from history.models import Fact, Job, Snapshot
from tests.diagnosis.test_other_kinds import child_of, jobset

CPU_ONLY = {"spec": {"containers": [{"name": "main"}], "initContainers": []}}


def sweep_much_later():
    Fact.objects.exclude(parked_at=None).update(parked_at=timezone.now() - timedelta(hours=1))
    ownership.sweep("lab", [])


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
@pytest.mark.parametrize("at_once", [True, False])
def test_objects_find_their_outermost_owner_in_any_order(scene, order, at_once):
    pod = child_of(scene, jobset(scene)).worker(0, node=False)
    pod.event("TaintManagerEviction", by_name=True)
    newest = list({fact.uid: fact for fact in scene.facts}.values())
    batches = [[newest[index]] for index in order]
    for batch in [[fact for (fact,) in batches]] if at_once else batches:
        scene.store(batch)
    assert (Job.objects.get().kind, Job.objects.get().facts.count()) == ("JobSet", 4)
    assert not Fact.objects.exclude(parked_at=None).exists()


def test_a_repeated_observation_stores_nothing_and_marks_nothing(scene):
    scene.job().start()
    facts = scene.facts
    scene.store()
    before = Snapshot.objects.count(), Job.objects.get().facts_version
    assert scene.store(facts) == []
    assert (Snapshot.objects.count(), Job.objects.get().facts_version) == before


@pytest.mark.parametrize("changes_again", [True, False])
def test_a_pod_that_failed_as_an_orphan_is_reported_as_new_when_its_job_arrives(scene, changes_again):
    pod = scene.job().start()[0].end(1)
    job, *early = scene.facts
    assert scene.store(early) == []
    pod.gone()
    updates = scene.store([job, scene.facts[-1]] if changes_again else [job])
    assert [update.before for update in updates if update.after.uid == pod.uid] == [None]


def test_pods_and_events_of_no_tracked_job_are_not_kept(scene):
    scene.job(pod_template=CPU_ONLY).worker(0).event("BackOff")
    scene.store()
    sweep_much_later()
    assert (Job.objects.count(), list(Fact.objects.values_list("kind", flat=True))) == (0, ["Job"])


def test_a_job_whose_owner_never_arrives_is_tracked_by_itself(scene):
    owner = jobset(scene)
    scene.facts.clear()
    child_of(scene, owner).start()[1].end(137, reason="OOMKilled")
    scene.store()
    sweep_much_later()
    assert (scene.saved.kind, scene.saved.first_failure.category) == ("Job", "host_oom")


def test_a_pod_that_is_missing_from_a_relist_is_closed_and_the_count_is_at_least(scene):
    kept, _ = scene.job(2).start()
    scene.store()
    assert recording.close_missing("lab", "Pod", "", {kept.uid}, scene.now) == 1
    assert not scene.saved.retries.exact
    lanes = Job.objects.get().saved.timeline.lanes
    assert [lane.spans[-1].end is None for lane in lanes] == [True, False]


def test_a_nodes_change_revises_the_jobs_that_ran_on_it(scene):
    node = scene.node("node-0")
    scene.job().start()
    scene.store()
    assert scene.saved.first_failure is None
    node.condition("Ready", status="Unknown")
    scene.store()
    assert scene.saved.first_failure.category == "node_lost"


def test_nul_in_a_message_is_stored(scene):
    scene.job().start()[0].end(1, message="bad\0byte")
    scene.store()
    assert "byte" in scene.saved.first_failure.message
    assert "byte" in Job.objects.get().search
