import pytest

from tests.diagnosis.log_parts import BUG, CLOSED, traceback
from tests.diagnosis.scenes import template


def test_restarts_are_summed_over_pods_and_fail_the_job_on_reaching_the_limit(scene):
    pods = scene.kubeflow(3, "OnFailure", limit=3).start()
    pods[0].crash(), pods[1].crash()
    assert scene.count == (2, 3)
    pods[2].crash()
    assert scene.count == (3, 3)


def test_one_crash_of_eight_replicas_passes_a_limit_of_six(scene):
    job = scene.kubeflow(8, "OnFailure", limit=6)
    pods = job.start()
    assert scene.verdict.retries.incidents_left == 0
    for pod in pods:
        pod.exit(1, traceback(BUG if pod is pods[5] else CLOSED))
    for pod in pods:
        pod.run()
    job.give_up()
    (incident,) = scene.verdict.incidents
    assert (scene.count, incident.counted, incident.ended_job) == ((8, 6), 8, True)
    assert scene.verdict.retries.by_blame == {"job": 8}


def test_init_restarts_count_only_once_the_pod_runs(scene):
    pod = scene.kubeflow(1, "OnFailure", limit=3, init=[{"name": "setup"}]).worker(0).run("setup")
    for _ in range(5):
        pod.exit(1, container="setup").run("setup")
    assert scene.count == (0, 3)
    pod.exit(0, container="setup").run()
    assert scene.count == (5, 3)


def test_a_replaced_pod_takes_its_restarts_away(scene):
    job = scene.kubeflow(2, "OnFailure", limit=3)
    first, _ = job.start()
    first.crash().crash()
    scene.wait(100)
    first.evict()
    job.worker(0).run()
    retries = scene.verdict.retries
    assert [count.counted for count in retries.history] == [1, 2, 0]
    assert (retries.counted, retries.uncounted) == (0, 1)


def test_success_does_not_lower_the_count(scene):
    job = scene.kubeflow(2, "OnFailure", limit=3)
    pods = [pod.crash() for pod in job.start()]
    pods[0].end(0)
    assert scene.count == (2, 3)
    pods[1].end(0)
    job.condition("Succeeded")
    assert scene.count == (2, 3)


@pytest.mark.parametrize("code", [137, 128])
def test_exit_code_policy_ignores_the_limit(scene, code):
    job = scene.kubeflow(1, "ExitCode", limit=2)
    (pod,) = job.start()
    for _ in range(10):
        pod.end(code).delete().gone()
        pod = job.worker(0).run()
        scene.wait(20)
    retries = scene.verdict.retries
    assert (retries.counted, retries.fails_at, retries.uncounted, retries.unlimited) == (0, None, 10, True)
    assert len(scene.verdict.incidents) == 10


def test_exit_code_policy_does_not_retry_a_code_below_128(scene):
    job = scene.kubeflow(1, "ExitCode", limit=2)
    job.start()[0].end(127)
    assert scene.verdict.state != "restarting"
    job.condition("Failed", "PyTorchJobFailed", "PyTorchJob train is failed because 1 Worker replica(s) failed.")
    assert (scene.verdict.retries.uncounted, scene.verdict.retries.incidents_left) == (0, 0)
    assert scene.finding("unbounded_retries") is None


def test_a_limit_of_zero_allows_no_restart(scene):
    scene.kubeflow(1, "OnFailure", limit=0).start()[0].crash()
    assert scene.count == (1, 1)


def test_a_limit_of_zero_binds_even_the_exit_code_policy(scene):
    scene.kubeflow(1, "ExitCode", limit=0).start()[0].end(137)
    assert (scene.count, scene.verdict.retries.unlimited) == ((1, 1), False)


def test_an_unset_limit_is_infinite(scene):
    scene.kubeflow(2, "OnFailure").start()[0].crash()
    retries = scene.verdict.retries
    assert (retries.limit, retries.counted, retries.fails_at, retries.unlimited) == (None, 1, None, True)


@pytest.mark.parametrize(
    ("kind", "field", "fails_at"),
    [
        ("PyTorchJob", "pytorchReplicaSpecs", 5),
        ("PaddleJob", "paddleReplicaSpecs", 5),
        ("TFJob", "tfReplicaSpecs", 1),
        ("MPIJob", "mpiReplicaSpecs", 1),
        ("XGBoostJob", "xgbReplicaSpecs", 1),
        ("JAXJob", "jaxReplicaSpecs", 1),
    ],
)
def test_each_kind_has_its_default_restart_policy(scene, kind, field, fails_at):
    scene.kubeflow(2, None, limit=5, kind=kind, field=field).start()
    assert (scene.verdict.kind, scene.count) == (kind, (0, fails_at))


def test_under_never_a_drain_ends_the_job_and_the_teardown_is_not_counted(scene):
    job = scene.kubeflow(3, "Never", limit=5)
    pods = job.start()
    pods[1].evict()
    pods[0].delete(), pods[2].delete()
    job.condition("Failed")
    assert scene.count == (1, 1)


def test_suspension_returns_the_count_to_zero_and_is_no_failure(scene):
    job = scene.kubeflow(1, "OnFailure", limit=3)
    pod = job.start()[0].crash(traceback(BUG))
    scene.wait(500)
    job.spec(runPolicy={"backoffLimit": 3, "suspend": True})
    pod.delete().end(143).gone()
    assert (scene.verdict.state, scene.count, len(scene.verdict.incidents)) == ("suspended", (0, 3), 1)


def old_tfjob(scene):
    roles = {role: {"replicas": 1, "restartPolicy": "OnFailure", "template": template()} for role in ("Ps", "Worker")}
    return scene.create("TFJob", {"backoffLimit": 3.0, "tfReplicaSpecs": roles})


def test_an_old_tfjob_with_no_pods_says_that_the_limit_was_reached_and_the_cause_is_absent(scene):
    message = "TFJob train has failed because it has reached the specified backoff limit"
    old_tfjob(scene).condition("Failed", "TFJobFailed", message)
    verdict = scene.verdict
    assert (verdict.state, scene.count, verdict.retries.exact) == ("failed", (3, 3), False)
    assert scene.blamed == (None, "unknown", "low")
    assert verdict.first_failure.message == f"{message}. The cause is not in the input"


def test_the_first_operators_labels_and_limit_are_read(scene):
    labels = {"tf-replica-type": "ps", "tf-replica-index": "0"}
    old_tfjob(scene).pod("renamed", template("OnFailure"), labels=labels).run().crash(traceback(BUG))
    assert (scene.blamed[0], scene.count) == ("ps-0", (1, 3))


def test_a_current_operator_ignores_the_old_limit_field(scene):
    old_tfjob(scene).pod("train-ps-0", labels={"training.kubeflow.org/replica-type": "ps"}).run()
    assert scene.verdict.retries.unlimited


def test_lowering_replicas_is_no_failure(scene):
    job = scene.kubeflow(3, "OnFailure", limit=3)
    pods = job.start()
    job.manifest["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 2
    job.status()
    pods[2].delete().end(143).gone()
    assert (scene.verdict.state, scene.verdict.incidents) == ("running", [])


@pytest.mark.parametrize("change", [{"policy": "Sometimes"}, {"api_version": "kubeflow.org/v9"}, {"limit": "lots"}])
def test_what_we_do_not_know_is_not_counted_but_still_diagnosed(scene, change):
    scene.kubeflow(**{"size": 2, "policy": "OnFailure", "limit": 3} | change).start()[1].exit(137, reason="OOMKilled")
    retries = scene.verdict.retries
    assert (retries.countable, retries.fails_at, retries.unlimited) == (False, None, False)
    assert retries.rule.startswith("Cannot count this")
    assert scene.blamed == ("worker-1", "host_oom", "high")


def test_the_teardown_is_not_blamed_where_we_missed_the_restarts_that_led_to_it(scene):
    job = scene.kubeflow(1, "OnFailure", limit=3)
    job.start()[0].delete()
    job.give_up()
    assert scene.blamed == (None, "unknown", "low")
