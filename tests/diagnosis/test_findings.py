import pytest
import yaml

from diagnosis.documents import read_document, write_document
from diagnosis.facts import DocumentFact, Gap
from tests.diagnosis.log_parts import BUG, CLOSED, OOM, steps, traceback
from tests.diagnosis.scenes import GPU, template

FLYTE = {"project": "p", "domain": "d", "execution-id": "e", "node-id": "n0"}


def fix(scene, code):
    return yaml.safe_load(scene.finding(code).fix)


def test_an_endless_loop_grows_from_info_to_critical(scene):
    (pod,) = scene.kubeflow(1, "OnFailure").start()
    severities = [scene.finding("unbounded_retries").severity]
    for _ in range(2):
        pod.crash(traceback(BUG))
        severities.append(scene.finding("unbounded_retries").severity)
    assert severities == ["info", "warning", "critical"]
    assert fix(scene, "unbounded_retries") == {"spec": {"runPolicy": {"backoffLimit": 3}}}


def test_peers_that_keep_crashing_for_want_of_an_evicted_pod_are_a_loop_until_it_is_back(scene):
    job = scene.kubeflow(2, "OnFailure")
    peer, evicted = job.start()
    evicted.evict()
    severities = []
    for _ in range(10):
        peer.crash(traceback(CLOSED))
        severities.append(scene.finding("unbounded_retries").severity)
        scene.wait(30)
    job.worker(1).run()
    assert (severities[4], severities[-1], scene.finding("unbounded_retries").severity) == ("info", "critical", "info")


def test_the_fix_for_an_exit_code_loop_changes_the_policy(scene):
    scene.kubeflow(2, "ExitCode", limit=2).start()
    assert fix(scene, "unbounded_retries")["spec"]["pytorchReplicaSpecs"] == {"Worker": {"restartPolicy": "OnFailure"}}


def test_a_limit_too_small_for_one_crash_is_info_until_a_retry_is_spent(scene):
    pods = scene.kubeflow(8, "OnFailure", limit=6).start()
    assert scene.finding("backoff_nearly_spent").severity == "info"
    assert fix(scene, "backoff_nearly_spent") == {"spec": {"runPolicy": {"backoffLimit": 24}}}
    pods[0].exit(1, traceback(BUG)), pods[1].exit(1, traceback(CLOSED)).run()
    assert scene.finding("backoff_nearly_spent").severity == "warning"


@pytest.mark.parametrize(("limit", "stays"), [(1, True), (0, False)])
def test_it_stays_after_the_end_if_one_incident_spent_a_limit_above_zero(scene, limit, stays):
    job = scene.job(3, backoffLimit=limit)
    for pod in job.start():
        pod.end(1)
    job.give_up()
    assert (scene.finding("backoff_nearly_spent") is not None) is stays


@pytest.mark.parametrize(
    ("second", "repeated"), [("KeyError: 'shard-00931' at 0x7f9b", True), ("KeyError: 'labels'", False), (OOM, False)]
)
def test_a_repeat_is_the_same_error_with_other_numbers(scene, second, repeated):
    scene.kubeflow(1, "OnFailure").start()[0].crash(traceback("KeyError: 'shard-00017' at 0x55aa")).crash(
        traceback(second)
    )
    assert (scene.finding("repeated_failure") is not None) is repeated


def test_repeated_oom_kills_ask_for_twice_the_memory(scene):
    (pod,) = scene.job(1, "OnFailure").start()
    pod.exit(137, reason="OOMKilled").run().exit(137, reason="OOMKilled")
    (container,) = fix(scene, "repeated_failure")["spec"]["template"]["spec"]["containers"]
    assert container == {"name": "main", "resources": {"limits": {"memory": "4Gi"}}}


def test_repeated_evictions_do_not_make_a_retry_pointless_but_they_spend_the_limit(scene):
    job = scene.job(backoffLimit=4)
    for _ in range(2):
        job.start()[0].evict()
    assert scene.finding("repeated_failure") is None
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
    spec = {"podFailurePolicy": {"rules": [rule]}, "podReplacementPolicy": "Failed"}
    assert fix(scene, "disruptions_consume_backoff") == {"spec": spec}


@pytest.mark.parametrize(
    ("node_event", "pod_event", "annotation"),
    [
        ("ScaleDown", "deleting", {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}),
        ("DisruptionTerminating", "Evicted pod: Drifted", {"karpenter.sh/do-not-disrupt": "true"}),
        ("DisruptionTerminating", "Evicted pod: Forceful Termination", None),
        ("SpotInterrupted", "Evicted pod: Forceful Termination", None),
    ],
)
def test_an_annotation_is_offered_only_where_it_would_have_helped(scene, node_event, pod_event, annotation):
    node = scene.node("node-0")
    (pod,) = scene.kubeflow(1, "OnFailure", limit=3).start()
    node.event(node_event)
    pod.event("ScaleDown" if node_event == "ScaleDown" else "Evicted", pod_event).evict()
    if annotation is None:
        assert scene.finding("unprotected_from_scale_down") is None
    else:
        worker = fix(scene, "unprotected_from_scale_down")["spec"]["pytorchReplicaSpecs"]["Worker"]
        assert worker == {"template": {"metadata": {"annotations": annotation}}}


@pytest.mark.parametrize(("labels", "mention"), [({}, "kubectl describe"), (FLYTE, "kf-operator")])
def test_a_job_that_its_operator_ignores_is_found_with_no_new_event(scene, labels, mention):
    job = scene.kubeflow(1, "OnFailure", limit=3, labels=labels)
    assert not scene.finding("never_started")
    scene.now = scene.diagnosis().recheck_at
    assert mention in scene.finding("never_started").fix
    job.start()
    assert scene.finding("never_started") is None


@pytest.mark.parametrize("lost", [False, True])
def test_a_job_is_not_said_to_have_had_no_pod_if_part_of_its_life_is_lost(scene, lost):
    scene.kubeflow(1, "OnFailure", limit=3)
    scene.gaps = [Gap(scene.now + 10, scene.now + 50, lost)]
    scene.now = scene.diagnosis().recheck_at
    finding = scene.finding("never_started")
    assert ("never started" in finding.message, "was ever created" in finding.evidence[0].text) == (not lost, not lost)


def test_a_partial_gang_becomes_critical_and_clears_when_the_pod_is_placed(scene):
    job = scene.job(2)
    job.worker(0).run()
    late = job.worker(1, node=False).condition("PodScheduled", "Unschedulable", "0/1 nodes are available", "False")
    assert scene.finding("stuck_pending").severity == "info"
    scene.wait(601)
    finding = scene.finding("stuck_pending")
    assert (finding.severity, "holds 8 GPUs" in finding.message) == ("critical", True)
    late.schedule("node-1").run()
    assert scene.finding("stuck_pending") is None


def test_an_init_container_that_waits_for_ever_is_named(scene):
    scene.job(pod_template=template(init=[{"name": "wait-for-master"}])).worker(0).run("wait-for-master")
    scene.wait(601)
    assert "wait-for-master" in scene.finding("stuck_pending").message


def test_findings_about_the_present_end_with_the_job(scene):
    job = scene.job()
    job.worker(0).waiting("ErrImagePull", "no such image")
    assert scene.finding("stuck_pending").severity == "warning"
    job.gone()
    assert scene.finding("stuck_pending") is None


def test_a_sidecar_that_outlives_a_dead_trainer_is_to_be_moved(scene):
    scene.job(pod_template=template("Never", "shipper")).worker(0).run().run("shipper").exit(1, traceback(BUG))
    scene.now = scene.diagnosis().recheck_at
    moved = fix(scene, "replica_dead_job_running")["spec"]["template"]["spec"]["initContainers"]
    assert (scene.verdict.state, moved[0]["name"], moved[0]["restartPolicy"]) == ("running", "shipper", "Always")


@pytest.mark.parametrize(("looked", "stalled"), [((1900, 1900), True), ((1900, 60), False), ((1900, None), False)])
def test_a_job_is_stalled_only_if_every_replica_was_seen_to_be_silent(scene, looked, stalled):
    for pod, after in zip(scene.job(2).start(), looked, strict=True):
        if after:
            pod.log(steps(2), checked=scene.now + after)
    scene.wait(2000)
    assert (scene.finding("stalled") is not None) is stalled


def test_a_silent_launcher_is_a_stall_if_the_gpus_are_in_a_workers_sidecar(scene):
    job = scene.kubeflow(1, "Never", kind="MPIJob", field="mpiReplicaSpecs")
    server = {"name": "server", "restartPolicy": "Always", "resources": GPU}
    launcher, worker = template(), template(init=[server])
    for each in (launcher, worker):
        del each["spec"]["containers"][0]["resources"]
    job.pod("train-worker-0", worker).run()
    job.pod("train-launcher", launcher).run().log(steps(2), checked=scene.now + 1900)
    scene.wait(2000)
    assert "train-launcher" in scene.finding("stalled").fix


def test_a_shared_error_document_is_reported_with_the_setting(scene):
    job = scene.kubeflow(2, "Never", labels=FLYTE)
    job.template["spec"]["containers"][0]["args"] = ["pyflyte-execute", "--output-prefix", "s3://bucket/n0/0"]
    for pod in job.start():
        pod.end(0)
    job.condition("Succeeded")
    assert (scene.verdict.state, scene.finding("errors_overwritten").severity) == ("succeeded", "info")
    scene.documents = [
        read_document("error.pb", write_document(DocumentFact(name="error.pb", format="flyte", message=BUG)))
    ]
    assert (scene.verdict.state, scene.finding("failed_but_reported_succeeded").severity) == ("failed", "critical")
    assert fix(scene, "errors_overwritten") == {"plugins": {"k8s": {"enable-distributed-error-aggregation": True}}}


@pytest.mark.parametrize(("limit", "stays"), [(3, True), (4, False)])
def test_a_limit_that_one_incident_spent_is_reported_though_the_job_got_through(scene, limit, stays):
    job = scene.job(3, backoffLimit=limit)
    for pod in job.start():
        pod.end(1)
    for pod in job.start():
        pod.end(0)
    job.condition("Complete")
    assert (scene.finding("backoff_nearly_spent") is not None) is stays


def test_a_node_that_refuses_pod_after_pod_is_a_repeated_failure(scene):
    job = scene.job()
    for _ in range(2):
        job.worker(0).status(phase="Failed", reason="UnexpectedAdmissionError", message="Pod was rejected: no devices")
        scene.wait(10)
    assert scene.finding("repeated_failure").fix.startswith("kubectl cordon node-0 ")


def test_an_init_container_that_fails_holds_its_pod_up_until_it_succeeds(scene):
    pod = scene.kubeflow(1, "OnFailure", limit=2, init=[{"name": "fetch"}]).worker(0).run("fetch")
    pod.exit(1, container="fetch").run("fetch")
    assert scene.finding("stuck_pending").severity == "warning"
    pod.exit(0, container="fetch")
    assert scene.finding("stuck_pending") is None


def test_a_dead_trainer_is_shown_at_once_and_is_critical_when_it_stays_so(scene):
    scene.job(pod_template=template("Never", "shipper")).worker(0).run().run("shipper").exit(1)
    assert scene.finding("replica_dead_job_running").severity == "info"
    scene.wait(10)
    assert scene.finding("replica_dead_job_running").severity == "critical"


def test_the_annotation_is_offered_for_every_group_of_workers(scene):
    groups = [{"groupName": name, "template": template()} for name in ("cpu", "gpu")]
    job = scene.create("RayJob", {"rayClusterSpec": {"headGroupSpec": {}, "workerGroupSpecs": groups}})
    job.pod("train-head").run().event("ScaleDown", source="cluster-autoscaler").evict()
    cluster = fix(scene, "unprotected_from_scale_down")["spec"]["rayClusterSpec"]
    assert [group["groupName"] for group in cluster["workerGroupSpecs"]] == ["cpu", "gpu"]


@pytest.mark.parametrize(("code", "loops"), [(42, True), (1, False)])
def test_a_failure_that_the_policy_ignores_loops_past_the_limit(scene, code, loops):
    rule = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [42]}}
    job = scene.job(podFailurePolicy={"rules": [rule]})
    for _ in range(3):
        job.start()[0].end(code, traceback(BUG))
    assert (scene.finding("unbounded_retries") is not None) is loops


def test_an_init_container_loops_past_kubeflows_limit(scene):
    pod = scene.kubeflow(1, "OnFailure", limit=1, init=[{"name": "fetch"}]).worker(0)
    for _ in range(2):
        pod.run("fetch").exit(1, traceback(BUG), container="fetch")
    assert (scene.count, scene.finding("unbounded_retries").severity) == ((0, 1), "critical")


@pytest.mark.parametrize(("other_flavor", "is_found"), [("", True), (", insufficient unused quota in flavor b", False)])
def test_a_job_that_its_queue_can_never_hold_is_told_at_once(scene, other_flavor, is_found):
    job = scene.job(2, suspend=True).condition("Suspended")
    why = f"couldn't assign flavors to pod set main: request > maximum capacity (16 > 8) in flavor a{other_flavor}"
    scene.create("Workload", {}, "job-train", owner=job).condition("QuotaReserved", "Pending", why, status="False")
    assert bool(scene.finding("never_started")) == is_found
