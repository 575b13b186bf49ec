import json

import pytest

from diagnosis.assembly import assemble
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.objects.observing import observe
from tests.diagnosis.log_parts import BUG, CLOSED, DATA, TIMEOUT, traceback

SPOT = {"karpenter.sh/capacity-type": "spot"}
CASES = [case for case in map(json.loads, (DATA / "cases.jsonl").read_text().splitlines()) if case["evidence"] != "log"]


@pytest.fixture
def stage(scene):
    """Gives the node and the pod that the test then disrupts, and a peer."""

    def set_up(labels=None):
        node = scene.node("node-1", labels)
        peer, pod = scene.job(2).start()
        return node, pod, peer

    return set_up


def blamed(scene):
    first = scene.verdict.first_failure
    assert first.replica == "worker-1"
    assert first.advice
    return first.category, first.actor


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_lone_status_or_event_from_a_bug_report_is_read(case):
    (job,) = assemble([observe("ADDED", case["text"], None).fact])
    assert diagnose(job, last_evidence(job)).verdict.first_failure.category == case["category"]


@pytest.mark.parametrize(
    ("taint", "node_event", "pod_event", "expected"),
    [
        ("ToBeDeletedByClusterAutoscaler", None, None, ("autoscaler", "cluster-autoscaler")),
        (None, None, ("ScaleDown", "deleting pod for node scale down"), ("autoscaler", "cluster-autoscaler")),
        ("karpenter.sh/disrupted", "DisruptionTerminating", None, ("autoscaler", "Karpenter")),
        (None, None, ("Evicted", "Evicted pod: Underutilized", "karpenter"), ("autoscaler", "Karpenter")),
        ("karpenter.sh/disrupted", "SpotInterrupted", None, ("spot_reclaim", "the cloud provider")),
        ("karpenter.sh/disrupted", "InstanceUnhealthy", None, ("drain", "the cloud provider")),
        ("aws-node-termination-handler/spot-itn", None, None, ("spot_reclaim", "the cloud provider")),
        (None, "ScheduledEvent", ("PodEviction", "Pod evicted", "", True), ("drain", "the cloud provider")),
        ("DeletionCandidateOfClusterAutoscaler", "SpotRebalanceRecommendation", None, ("drain", "a drain")),
    ],
)
def test_an_eviction_names_who_asked_for_it(scene, stage, taint, node_event, pod_event, expected):
    node, pod, peer = stage()
    node.spec(unschedulable=True, taints=[{"key": taint}] if taint else [])
    if node_event:
        node.event(node_event)
    if pod_event:
        pod.event(*pod_event)
    pod.evict()
    peer.end(1, traceback(CLOSED))
    assert (blamed(scene), scene.blamed[2]) == (expected, "high")


def test_an_eviction_that_nobody_claims_is_less_sure(scene, stage):
    stage()[1].evict()
    assert (blamed(scene), scene.blamed[2]) == (("drain", None), "medium")


def test_an_old_scale_down_that_was_called_off_does_not_explain_a_drain(scene, stage):
    node, pod, _ = stage()
    node.spec(taints=[{"key": "ToBeDeletedByClusterAutoscaler"}]).event("ScaleDown")
    scene.wait(5)
    node.spec(taints=[]).event("ScaleDownFailed")
    scene.wait(300)
    node.spec(unschedulable=True)
    pod.evict()
    assert blamed(scene) == ("drain", "a drain")


def test_the_scheduler_is_named_with_the_pod_that_it_made_room_for(scene, stage):
    stage()[1].event("Preempted", related={"namespace": "serving", "name": "api-7"}).evict("PreemptionByScheduler")
    assert blamed(scene) == ("preemption", "the scheduler")
    assert "serving/api-7" in scene.verdict.first_failure.message


def test_volcanos_eviction_needs_no_condition(scene, stage):
    stage()[1].event("Evict", "Pod is evicted, because of reclaim").delete().end(143)
    assert blamed(scene) == ("preemption", "the Volcano scheduler")


def test_a_no_execute_taint_on_a_healthy_node_is_no_lost_node(scene, stage):
    stage()[1].evict("DeletionByTaintManager")
    assert blamed(scene) == ("drain", "the taint manager")


@pytest.mark.parametrize(
    ("reason", "message", "labels", "category"),
    [
        ("Evicted", "The node was low on resource: memory.", None, "node_pressure"),
        ("Evicted", 'Usage of EmptyDir volume "scratch" exceeds the limit "1Gi". ', None, "disk_full"),
        ("Evicted", "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.", None, "disk_full"),
        ("Terminated", "Pod was terminated in response to imminent node shutdown.", SPOT, "spot_reclaim"),
        ("Terminated", "Pod was terminated in response to imminent node shutdown.", None, "node_lost"),
        ("Preempting", "Preempted in order to admit critical pod", None, "preemption"),
        ("DeadlineExceeded", "Pod was active on the node longer than the specified deadline", None, "deadline"),
    ],
)
def test_the_kubelet_reports_last_but_acted_first(scene, stage, reason, message, labels, category):
    _, pod, peer = stage(labels)
    pod.event(reason, message, "kubelet")
    scene.wait(1)
    peer.end(1, traceback(CLOSED))
    scene.wait(30)
    pod.end(137).status(reason=reason, message=message)
    assert (blamed(scene)[0], len(scene.verdict.incidents)) == (category, 1)


def test_a_pod_that_the_kubelet_refuses_never_ran(scene):
    scene.job().worker(0).status(phase="Failed", reason="OutOfnvidia.com/gpu", message="Pod was rejected: no room")
    assert (scene.blamed, scene.count[0]) == (("worker-0", "admission", "high"), 1)


def test_a_pod_that_exits_zero_on_eviction_was_still_evicted(scene, stage):
    stage()[1].condition("DisruptionTarget", "EvictionByEvictionAPI").delete().end(0)
    assert blamed(scene)[0] == "drain"


def test_an_eviction_that_was_refused_is_no_failure(scene, stage):
    _, pod, _ = stage()
    pod.event("ScaleDown", "deleting pod for node scale down").condition("DisruptionTarget", "EvictionByEvictionAPI")
    scene.wait(120)
    pod.condition("DisruptionTarget", status="False").event("TaintManagerEviction", "Cancelling deletion", by_name=True)
    assert scene.verdict.incidents == []


def test_a_drain_after_the_pod_has_failed_is_not_its_cause(scene, stage):
    _, pod, _ = stage()
    pod.end(1, traceback(BUG))
    scene.wait(1)
    pod.condition("DisruptionTarget", "EvictionByEvictionAPI").delete().gone()
    assert [incident.first_failure.category for incident in scene.verdict.incidents] == ["user_error"]


def test_a_lost_node_is_the_cause_though_it_is_seen_last(scene, stage):
    node, pod, peer = stage()
    peer.end(1, traceback(CLOSED))
    scene.wait(1)
    pod.delete()
    scene.wait(20)
    before = scene.verdict.incidents[0].id
    assert scene.blamed == ("worker-1", "unknown", "low")
    scene.wait(25)
    node.condition("Ready", status="Unknown")
    assert scene.blamed == ("worker-1", "node_lost", "high")
    assert [incident.id for incident in scene.verdict.incidents] == [before]


def test_peers_that_time_out_long_after_a_node_was_lost_are_its_victims(scene, stage):
    node, pod, peer = stage()
    node.condition("Ready", status="Unknown")
    scene.wait(300)
    pod.condition("DisruptionTarget", "DeletionByTaintManager").delete()
    scene.wait(300)
    peer.end(134, TIMEOUT)
    (incident,) = scene.verdict.incidents
    assert (incident.first_failure.category, [victim.role for victim in incident.victims]) == ("node_lost", ["victim"])


@pytest.mark.parametrize(("labels", "category"), [(None, "node_lost"), (SPOT, "spot_reclaim")])
def test_a_node_that_is_deleted_under_a_running_pod(scene, stage, labels, category):
    node, pod, _ = stage(labels)
    node.gone()
    scene.wait(50)
    pod.condition("DisruptionTarget", "DeletionByPodGC").status(phase="Failed").gone()
    assert blamed(scene)[0] == category
    assert scene.verdict.first_failure.node_labels == (labels or {})


def test_a_node_that_was_only_out_of_touch_is_no_incident(scene, stage):
    node, _, _ = stage()
    node.condition("Ready", status="Unknown")
    scene.wait(20)
    node.condition("Ready")
    assert scene.verdict.incidents == []


def test_an_earlier_blip_does_not_hide_a_later_loss(scene, stage):
    node, _, _ = stage()
    node.condition("Ready", status="Unknown")
    scene.wait(20)
    node.condition("Ready")
    scene.wait(5000)
    node.condition("Ready", status="Unknown")
    assert scene.blamed == ("worker-1", "node_lost", "high")


def test_a_node_lost_after_its_pod_exited_is_not_to_blame(scene, stage):
    node, pod, _ = stage()
    pod.end(1, traceback(BUG))
    scene.wait(45)
    node.condition("Ready", status="Unknown")
    assert [incident.first_failure.category for incident in scene.verdict.incidents] == ["user_error"]


def test_karpenters_taint_alone_does_not_tell_consolidation_from_an_interruption(scene, stage):
    node, pod, _ = stage(SPOT)
    node.spec(taints=[{"key": "karpenter.sh/disrupted"}])
    pod.evict()
    assert scene.blamed == ("worker-1", "autoscaler", "medium")
    assert scene.finding("unprotected_from_scale_down") is None


@pytest.mark.parametrize(("labels", "category"), [(SPOT, "spot_reclaim"), (None, "drain")])
def test_a_spot_node_that_goes_soon_after_an_unclaimed_drain_was_reclaimed(scene, stage, labels, category):
    node, pod, _ = stage(labels)
    node.spec(unschedulable=True)
    pod.evict()
    scene.wait(150)
    node.gone()
    assert blamed(scene)[0] == category


def test_a_node_that_stays_not_ready_is_lost_and_not_drained(scene, stage):
    node, pod, _ = stage()
    node.condition("Ready", status="False").spec(taints=[{"key": "node.kubernetes.io/not-ready"}])
    scene.wait(300)
    pod.evict("DeletionByTaintManager")
    assert blamed(scene) == ("node_lost", "the taint manager")


def test_a_pod_that_finishes_its_work_while_its_node_is_out_of_touch_has_not_failed(scene, stage):
    node, pod, _ = stage()
    node.condition("Ready", status="Unknown")
    scene.wait(20)
    node.condition("Ready")
    pod.end(0)
    assert scene.blamed is None
