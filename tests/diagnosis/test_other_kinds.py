import pytest
import yaml

from tests.diagnosis.log_parts import BUG, traceback
from tests.diagnosis.scenes import Pod, stamp, template

VOLCANO = "batch.volcano.sh/v1alpha1"


def mpi(scene, policy, limit=None):
    roles = {
        "Launcher": {"restartPolicy": policy, "template": template()},
        "Worker": {"replicas": 2, "template": template()},
    }
    limits = {} if limit is None else {"backoffLimit": limit}
    job = scene.create("MPIJob", {"mpiReplicaSpecs": roles, "runPolicy": limits}, api_version="kubeflow.org/v2beta1")
    workers = [job.pod(f"train-worker-{index}", node=f"node-{index}").run() for index in range(2)]
    labels = {"training.kubeflow.org/job-role": "launcher"}
    return job, scene.job(1, policy, job, "train-launcher", labels=labels, **limits), workers


def test_an_mpijob_without_a_limit_fails_at_six_launcher_restarts(scene):
    launcher = mpi(scene, "OnFailure")[1].start()[0]
    for _ in range(6):
        launcher.crash()
    assert scene.count == (6, 6)


def test_an_mpijob_with_a_never_launcher_fails_at_the_third_pod(scene):
    _, launchers, _ = mpi(scene, "Never", limit=2)
    for _ in range(3):
        launchers.start()[0].end(1)
    assert scene.count == (3, 3)


def test_an_evicted_mpi_worker_fails_the_job_without_spending_the_limit(scene):
    job, launchers, workers = mpi(scene, "OnFailure", limit=10)
    launchers.start()
    workers[1].exit(137).status(phase="Failed", reason="Evicted", message="The node was low on resource: memory.")
    job.condition("Failed", "MPIJobEvicted", "1/2 workers are evicted")
    assert (scene.verdict.state, scene.count, scene.blamed) == (
        "failed",
        (0, 10),
        ("worker-1", "node_pressure", "high"),
    )


def test_a_rank_that_mpirun_saw_killed_is_an_oom_kill_once_its_worker_says_so(scene):
    job, launchers, workers = mpi(scene, "Never", limit=0)
    launchers.start()[0].end(
        137, "mpirun noticed that process rank 1 with PID 7 on node train-worker-1 exited on signal 9 (Killed)."
    )
    assert scene.blamed[:2] == ("worker-1", "killed")
    job.give_up()
    workers[1].delete().end(0, reason="OOMKilled")
    assert scene.blamed == ("worker-1", "host_oom", "high")


def test_a_launcher_that_names_no_worker_is_not_blamed_in_its_place(scene):
    ending = "Primary job  terminated normally, but 1 process returned\na non-zero exit code."
    mpi(scene, "Never")[1].start()[0].end(1, f"{traceback(BUG)}\n{ending}")
    assert scene.blamed == (None, "user_error", "medium")


def test_a_launcher_is_not_blamed_for_workers_that_are_no_longer_there(scene):
    _, launchers, workers = mpi(scene, "Never")
    launchers.start()[0].end(139, "[train-worker-1:00031] Signal: Segmentation fault (11)")
    scene.facts = [fact for fact in scene.facts if fact.uid not in {worker.uid for worker in workers}]
    assert scene.blamed == (None, "native_crash", "medium")


def test_a_launcher_that_keeps_failing_while_a_worker_is_down_is_of_one_incident(scene):
    _, launchers, workers = mpi(scene, "OnFailure")
    (launcher,) = launchers.start()
    workers[1].end(137, reason="OOMKilled")
    launcher.crash().crash().crash()
    assert (scene.verdict.incident_count, scene.blamed) == (1, ("worker-1", "host_oom", "high"))


def jobset(scene, policy=None, owner=None, **child):
    jobs = [{"name": "node", "template": {"spec": {"parallelism": 2, "template": template()} | child}}]
    return scene.create("JobSet", {"replicatedJobs": jobs} | ({"failurePolicy": policy} if policy else {}), owner=owner)


def child_of(scene, owner, policy="Never", **spec):
    labels = {"jobset.sigs.k8s.io/replicatedjob-name": "node", "jobset.sigs.k8s.io/job-index": "0"}
    return scene.job(2, policy, owner, "train-node-0", labels=labels, **spec)


def fail_an_attempt(scene, owner):
    child = child_of(scene, owner, backoffLimit=0)
    cause, peer = child.start()
    cause.end(1, traceback(BUG))
    peer.delete().end(143).gone()
    child.give_up().gone()


def test_a_jobset_with_two_restarts_runs_three_times(scene):
    owner = jobset(scene, {"maxRestarts": 2})
    for restarts in (1, 2):
        fail_an_attempt(scene, owner)
        owner.status(restarts=restarts, restartsCountTowardsMax=restarts)
        assert (scene.count, scene.verdict.state) == ((restarts, 3), "restarting")
    fail_an_attempt(scene, owner)
    owner.condition("Failed", "ReachedMaxRestarts")
    own, child = scene.verdict.retries.budgets
    assert (own.counted, own.published, child.counted, child.fails_at) == (3, 2, 1, 1)
    assert [incident.counted for incident in scene.verdict.incidents] == [1, 1, 1]


def test_ignored_jobset_restarts_are_uncounted(scene):
    rule = {"name": "free", "action": "RestartJobSetAndIgnoreMaxRestarts", "onJobFailureReasons": ["PodFailurePolicy"]}
    owner = jobset(scene, {"maxRestarts": 1, "rules": [rule]})
    for restarts in range(1, 5):
        fail_an_attempt(scene, owner)
        owner.status(restarts=restarts, **({"restartsCountTowardsMax": 1} if restarts == 4 else {}))
    assert (scene.count, scene.verdict.retries.uncounted) == ((1, 2), 3)


def test_a_rule_that_ignores_every_failure_is_unlimited(scene):
    child_of(
        scene,
        jobset(scene, {"maxRestarts": 1, "rules": [{"name": "free", "action": "RestartJobSetAndIgnoreMaxRestarts"}]}),
    )
    assert scene.verdict.retries.unlimited


def test_in_place_jobset_restarts_are_not_guessed_at(scene):
    child_of(scene, jobset(scene, {"maxRestarts": 1, "restartStrategy": "InPlaceRestart"}))
    assert not scene.verdict.retries.countable


@pytest.mark.parametrize("kind", ["JobSet", "TrainJob"])
def test_without_a_failure_policy_the_childs_six_restarts_decide(scene, kind):
    outer = scene.create("TrainJob", {"runtimeRef": {"name": "torch"}}) if kind == "TrainJob" else None
    for pod in child_of(scene, jobset(scene, owner=outer), "OnFailure").start():
        pod.crash()
    assert (scene.verdict.kind, scene.count, scene.verdict.retries.incidents_left) == (kind, (2, 6), 1)


def test_the_deadline_of_a_child_job_is_the_jobsets_failure(scene):
    owner = jobset(scene)
    child = child_of(scene, owner, activeDeadlineSeconds=100)
    pods = [pod.delete() for pod in child.start()]
    child.condition("FailureTarget", "DeadlineExceeded", "Job was active longer than specified deadline")
    scene.wait(10)
    for pod in pods:
        pod.end(137).gone()
    owner.condition("Failed", "FailedJobs", "jobset failed due to one or more job failures")
    assert (scene.verdict.incident_count, scene.blamed) == (1, (None, "deadline", "high"))


def volcano(scene, **spec):
    tasks = [{"name": "worker", "replicas": 1, "template": template()}]
    return scene.create("Job", {"tasks": tasks} | spec, api_version=VOLCANO)


@pytest.mark.parametrize(("max_retry", "fails_at"), [(3, 3), (1, 1), (0, 3)])
def test_volcano_fails_on_reaching_max_retry(scene, max_retry, fails_at):
    job = volcano(scene, maxRetry=max_retry, policies=[{"event": "PodFailed", "action": "RestartJob"}])
    for count in range(1, fails_at + 1):
        assert scene.verdict.retries.incidents_left == fails_at - count
        job.pod("train-worker-0").run().end(1).delete().gone()
        job.status(retryCount=count)
        scene.wait(30)
    job.status(state={"phase": "Failed"})
    assert (scene.verdict.kind, scene.verdict.state, scene.count) == ("VolcanoJob", "failed", (fails_at, fails_at))


def test_volcano_without_a_policy_counts_nothing(scene):
    volcano(scene, maxRetry=3).pod("train-worker-0").run().end(1)
    assert (scene.count, scene.verdict.retries.unlimited) == ((0, None), False)


def test_volcano_restarts_containers_without_end_unless_a_policy_acts_on_them(scene):
    tasks = [{"name": "worker", "replicas": 1, "template": template("OnFailure")}]
    job = volcano(scene, tasks=tasks)
    job.pod("train-worker-0", template("OnFailure"), labels={"volcano.sh/task-spec": "worker"}).run().crash().crash()
    finding = scene.finding("unbounded_retries")
    assert (scene.verdict.retries.unlimited, scene.verdict.retries.uncounted, finding.severity) == (True, 2, "critical")
    job.spec(**yaml.safe_load(finding.fix)["spec"])
    assert scene.finding("unbounded_retries") is None


@pytest.mark.parametrize(("policies", "state"), [([], "suspended"), ([{"action": "AbortJob"}], "failed")])
def test_a_volcano_job_that_no_policy_aborts_was_suspended(scene, policies, state):
    job = volcano(scene, policies=policies)
    job.pod("train-worker-0").run().delete().end(143).gone()
    job.status(state={"phase": "Aborted"}, conditions=[{"status": "Aborted", "lastTransitionTime": stamp(scene.now)}])
    assert (scene.verdict.state, bool(scene.verdict.incidents)) == (state, state == "failed")


def test_a_gang_that_volcano_makes_no_pods_for_is_stuck(scene):
    job = volcano(scene)
    group = scene.create("PodGroup", {}, owner=job, api_version="scheduling.volcano.sh/v1beta1")
    group.condition("Unschedulable", message="queue resource quota insufficient")
    assert scene.finding("stuck_pending").severity == "info"
    scene.wait(601)
    assert scene.finding("stuck_pending").severity == "warning"


def rayjob(scene, **spec):
    workers = {"groupName": "gpu", "replicas": 2, "minReplicas": 2, "maxReplicas": 2, "template": template()}
    cluster = {"headGroupSpec": {"template": template()}, "workerGroupSpecs": [workers]}
    return scene.create("RayJob", {"entrypoint": "python train.py", "rayClusterSpec": cluster} | spec)


def ray_attempt(scene, job):
    cluster = scene.create("RayCluster", {}, f"train-{len(scene.facts)}", owner=job)
    pods = [cluster.pod(f"{cluster.name}-head", labels={"ray.io/node-type": "head"}).run()]
    for letter in "ab":
        labels = {"ray.io/node-type": "worker", "ray.io/group": "gpu"}
        pods.append(cluster.pod(f"{cluster.name}-gpu-{letter}", labels=labels).run())
    job.status(jobDeploymentStatus="Running", reason="", message="")
    scene.wait(200)
    return pods


@pytest.mark.parametrize(("spec", "attempts"), [({}, 1), ({"backoffLimit": 2}, 3)])
def test_a_rayjob_fails_on_passing_its_limit_and_each_attempts_error_outlives_the_retry(scene, spec, attempts):
    job = rayjob(scene, **spec)
    for failed in range(1, attempts + 1):
        pods = ray_attempt(scene, job)
        status = "Failed" if failed == attempts else "Retrying"
        message = f"Job entrypoint command failed with exit code 1, last available logs:\n{traceback(BUG)}"
        job.status(jobDeploymentStatus=status, failed=failed, reason="AppFailed", message=message)
        for pod in pods:
            pod.delete().end(143).gone()
    verdict = scene.verdict
    assert (verdict.state, scene.count, verdict.replicas) == ("failed", (attempts, attempts), 3)
    assert [(i.first_failure.pod, i.first_failure.message) for i in verdict.incidents] == [(None, BUG)] * attempts
    assert [lane.replica for lane in scene.diagnosis().timeline.lanes] == ["gpu-0", "gpu-1", "head"]


def test_a_rayjobs_deadline_is_final_at_the_first_failure(scene):
    job = rayjob(scene, backoffLimit=2)
    ray_attempt(scene, job)
    job.status(jobDeploymentStatus="Failed", failed=1, reason="DeadlineExceeded", message="The RayJob has passed it")
    assert (scene.count, scene.verdict.retries.incidents_left, scene.blamed[1]) == ((1, 3), 0, "deadline")


def test_a_ray_workers_own_failure_beats_the_operators_report(scene):
    job = rayjob(scene)
    ray_attempt(scene, job)[2].end(137, reason="OOMKilled")
    scene.wait(5)
    job.status(jobDeploymentStatus="Failed", failed=1, reason="AppFailed", message="Job entrypoint command failed")
    assert (scene.blamed, len(scene.verdict.incidents)) == (("gpu-1", "host_oom", "high"), 1)


@pytest.mark.parametrize(("reason", "category"), [("Preempted", "preemption"), ("PodsReadyTimeout", "unschedulable")])
def test_kueue_evictions_and_requeues_are_on_the_timeline_and_cost_no_backoff(scene, reason, category):
    job = scene.job(2, backoffLimit=0)
    workload = scene.create("Workload", {}, "job-train", owner=job)
    for _ in range(2):
        workload.condition("Evicted", "QuotaReserved", status="False").condition("Admitted", "Admitted")
        pods = job.spec(suspend=False).start()
        workload.condition("Evicted", reason, "Evicted").condition("Requeued", reason)
        job.spec(suspend=True)
        for pod in pods:
            pod.delete().end(143).gone()
        scene.wait(60)
    assert [incident.first_failure.category for incident in scene.verdict.incidents] == [category] * 2
    assert (scene.verdict.state, scene.count) == ("suspended", (0, 1))
    assert sum(mark.text == "Requeued by Kueue" for mark in scene.diagnosis().timeline.marks) == 2


def test_a_metaflow_step_on_argo_is_a_job_by_itself_and_an_attempt_of_a_run(scene):
    workflow = scene.manifest("Workflow", "flow-x", api_version="argoproj.io/v1alpha1")
    for attempt in range(2):
        annotations = {"metaflow/flow_name": "Flow", "metaflow/run_id": "argo-flow-x", "metaflow/step_name": "train"}
        annotations["workflows.argoproj.io/node-name"] = f"flow-x.train({attempt})"
        labels = {"workflows.argoproj.io/workflow": "flow-x"}
        manifest = scene.manifest("Pod", f"step-{attempt}", None, "v1", labels, annotations, **template())
        manifest["metadata"]["ownerReferences"] = [
            {"kind": "Workflow", "apiVersion": workflow["apiVersion"], "uid": "w"}
        ]
        pod = Pod(scene, manifest).schedule("node-0").run()
        scene.wait(50)
        pod.event("ScaleDown", "deleting pod for node scale down", "cluster-autoscaler").evict()
    first, second = (scene.diagnosis(index).verdict for index in range(2))
    assert (first.kind, first.state, first.first_failure.category) == ("Pod", "failed", "autoscaler")
    assert (first.run.key, first.run.attempt, second.run.attempt) == (second.run.key, 1, 2)
