import pytest

from diagnosis.documents import read_document
from tests.diagnosis.log_parts import BUG, CLOSED, OOM, SIGTERM, TIMEOUT, exited, steps, traceback
from tests.diagnosis.scenes import template

RENDEZVOUS = traceback("torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError")


def counters(rank, enqueued):
    return (
        f"[rank{rank}]:[E101 12:00:00.1 ProcessGroupNCCL.cpp:1785] [PG ID 0 PG GUID 0(default_pg) Rank {rank}] "
        f"Exception (either an error or timeout) detected by watchdog at work: 8, last enqueued NCCL work: {enqueued}, "
        "last completed NCCL work: 7."
    )


@pytest.mark.parametrize(
    ("code", "reason", "log", "expected"),
    [
        (137, "OOMKilled", None, ("host_oom", "high")),
        (137, "Error", None, ("killed", "medium")),
        (139, "Error", None, ("native_crash", "high")),
        (143, "Error", None, ("terminated", "medium")),
        (127, "Error", None, ("config_error", "high")),
        (128, "StartError", None, ("config_error", "medium")),
        (137, "ContainerStatusUnknown", None, ("unknown", "medium")),
        (134, "Error", None, ("unknown", "medium")),
        (1, "Error", None, ("unknown", "medium")),
        (3, "Error", "giving up", ("user_error", "medium")),
        (1, "Error", traceback(OOM), ("gpu_oom", "high")),
    ],
)
def test_an_exit_proves_only_so_much(scene, code, reason, log, expected):
    scene.job().start()[0].end(code, log, reason)
    assert scene.blamed == ("worker-0", *expected)


def test_an_exit_that_no_error_explains_quotes_the_last_line(scene):
    scene.job().start()[0].end(1, "fetching\nwget: server returned 404\n")
    assert scene.verdict.first_failure.message == "Exited with code 1 after logging: wget: server returned 404"


def test_a_termination_message_stands_in_for_a_lost_log(scene):
    scene.job().start()[0].end(1, message=traceback(BUG))
    assert scene.verdict.first_failure.message == BUG


@pytest.mark.parametrize(
    "killing", ["Container main failed liveness probe, will be restarted", "Stopping container main"]
)
def test_a_failed_liveness_probe_is_not_an_unexplained_kill(scene, killing):
    (pod,) = scene.job().start()
    pod.event("Unhealthy", "Liveness probe failed: timeout").event("Killing", killing, "kubelet")
    scene.wait(30)
    pod.end(137)
    assert (scene.blamed[1], scene.verdict.first_failure.actor) == ("hang", "the kubelet")


@pytest.mark.parametrize("probed", ["metrics", "main"], ids=["a sidecar", "an earlier run"])
def test_a_probe_explains_only_the_run_that_it_killed(scene, probed):
    (pod,) = scene.job(pod_template=template("OnFailure", "metrics")).start()
    pod.event("Killing", f"Container {probed} failed liveness probe, will be restarted", "kubelet")
    if probed == "main":
        pod.crash(code=137)
    scene.wait(90)
    pod.exit(139)
    assert scene.blamed == ("worker-0", "native_crash", "high")


def test_a_worker_that_torchrun_restarts_after_an_oom_kill_is_one_incident_at_its_own_time(scene):
    (pod,) = scene.job().start()
    killed_at = scene.now
    pod.log(exited(-9))
    for _ in range(10):
        scene.wait(60)
        pod.log(steps(3))
    pod.end(0, reason="OOMKilled")
    (incident,) = scene.verdict.incidents
    assert (incident.first_failure.category, incident.uncounted) == ("host_oom", 1)
    assert incident.began_at.timestamp() == pytest.approx(killed_at, abs=0.01)


def test_the_cause_may_exit_last(scene):
    pods = scene.job(3, backoffLimit=9).start()
    pods[0].end(1, traceback(CLOSED)), pods[2].end(1, traceback(CLOSED))
    scene.wait(4)
    pods[1].end(1, traceback(BUG))
    assert (scene.blamed, len(scene.verdict.incidents)) == (("worker-1", "user_error", "high"), 1)


def test_a_cause_that_prints_its_error_and_hangs_is_found_when_its_peers_time_out(scene):
    cause, peer = scene.job(2).start()
    cause.log(traceback(BUG))
    assert scene.verdict.incidents == []
    scene.wait(600)
    peer.end(134, TIMEOUT)
    assert scene.blamed == ("worker-0", "user_error", "medium")


def test_an_error_that_a_quiet_pod_handled_long_ago_does_not_explain_its_death(scene):
    (pod,) = scene.job().start()
    pod.log(traceback(BUG))
    scene.wait(3000)
    pod.end(137)
    assert (scene.blamed[1], scene.verdict.first_failure.at.timestamp()) == ("killed", int(scene.now))


def test_a_pod_that_is_killed_only_after_its_peers_timed_out_had_hung(scene):
    hung, peer = scene.job(2).start()
    peer.end(134, TIMEOUT)
    scene.wait(30)
    hung.end(137, steps(2))
    assert scene.blamed == ("worker-0", "hang", "medium")


def test_deleting_a_pod_that_has_not_started_is_named_if_it_costs_a_retry(scene):
    job = scene.job(backoffLimit=0)
    job.worker(0).delete()
    scene.wait(1)
    job.give_up()
    assert scene.blamed[:2] == ("worker-0", "terminated")


def test_a_victim_that_exits_after_its_peers_have_restarted_is_of_the_same_incident(scene):
    cause, slow = scene.kubeflow(2, "OnFailure").start()
    cause.crash(traceback(BUG))
    scene.wait(600)
    slow.crash(TIMEOUT, 134)
    (incident,) = scene.verdict.incidents
    assert (incident.counted, [victim.replica for victim in incident.victims]) == (2, ["worker-1"])


def test_a_second_crash_seconds_later_is_a_second_incident(scene):
    scene.kubeflow(1, "OnFailure").start()[0].crash(traceback(BUG)).crash(traceback(OOM))
    verdict = scene.verdict
    assert (verdict.first_failure.category, verdict.latest_failure.category) == ("user_error", "gpu_oom")


def test_independent_pods_that_fail_far_apart_are_separate_incidents(scene):
    pods = scene.job(2, backoffLimitPerIndex=0).start()
    pods[0].end(1, traceback(BUG))
    scene.wait(3600)
    pods[1].end(1, traceback(OOM))
    assert [incident.first_failure.replica for incident in scene.verdict.incidents] == ["worker-0", "worker-1"]


def test_peers_that_keep_failing_while_the_cause_is_not_back_are_of_one_incident(scene):
    job = scene.kubeflow(2, "OnFailure")
    peer, evicted = job.start()
    evicted.evict()
    peer.crash(traceback(CLOSED))
    for _ in range(3):
        scene.wait(600)
        peer.crash(RENDEZVOUS)
    (incident,) = scene.verdict.incidents
    assert (incident.first_failure.category, incident.counted, scene.verdict.state) == ("drain", 4, "restarting")


def test_the_same_error_everywhere_is_a_tie_and_no_nodes_fault(scene):
    for pod in scene.job(3).start():
        pod.end(1, traceback(BUG))
    first = scene.verdict.first_failure
    assert (first.confidence, first.same_error_pods, len(first.tied_with)) == ("medium", 3, 2)
    assert any("no one node's fault" in step.text for step in first.evidence)


def test_an_earlier_exit_whose_log_is_lost_lowers_confidence(scene):
    pods = scene.job(2).start()
    pods[0].end(1)
    scene.wait(3)
    pods[1].end(1, traceback(BUG))
    assert scene.blamed == ("worker-1", "user_error", "medium")


def test_exits_in_the_same_second_with_no_logs_name_no_pod(scene):
    for pod in scene.job(3).start():
        pod.end(1)
    assert scene.blamed == (None, "unknown", "low")


@pytest.mark.parametrize(
    ("log", "expected"), [(steps(3), ("worker-1", "hang", "medium")), (None, (None, "collective_timeout", "low"))]
)
def test_a_pod_is_silent_only_if_we_have_its_log(scene, log, expected):
    pods = scene.job(3, backoffLimit=0).start()
    scene.wait(600)
    pods[0].end(134, TIMEOUT), pods[2].end(134, TIMEOUT)
    pods[1].delete().end(137, log)
    assert scene.blamed == expected


def test_a_sample_taken_before_the_incident_does_not_show_silence(scene):
    quiet, peer = scene.job(2).start()
    quiet.log(steps(3), checked=scene.now)
    scene.wait(600)
    peer.end(134, TIMEOUT)
    assert scene.blamed[0] is None


@pytest.mark.parametrize(("enqueued", "replica"), [(7, "worker-1"), (8, None)])
def test_the_rank_that_lags_in_nccls_count_is_named_and_none_if_all_match(scene, enqueued, replica):
    for rank, pod in enumerate(scene.job(3).start()):
        pod.end(134, f"{TIMEOUT}\n{counters(rank, enqueued if rank == 1 else 8)}")
    assert scene.blamed[0] == replica


def test_a_peer_that_victims_name_by_address_is_preferred_to_other_quiet_pods(scene):
    pods = scene.job(3).start()
    pods[1].status(podIP="10.0.0.2").log(steps(3)), pods[2].log(steps(3))
    pods[0].end(1, traceback(CLOSED))
    assert scene.blamed == ("worker-1", "unknown", "medium")


def test_a_rank_that_leaves_early_with_code_zero_is_the_odd_one_out(scene):
    early, peer = scene.job(2).start()
    early.end(0, steps(3))
    peer.end(1, traceback(CLOSED))
    assert scene.blamed == ("worker-0", "early_exit", "medium")


def test_a_pod_deleted_by_hand_is_the_cause_and_those_that_the_job_then_deletes_are_not(scene):
    job = scene.job(3, backoffLimit=0)
    pods = job.start()
    pods[2].delete().log(SIGTERM)
    scene.wait(1)
    pods[0].delete(), pods[1].delete()
    job.give_up()
    assert (scene.blamed, scene.count) == (("worker-2", "terminated", "medium"), (1, 1))


def test_a_job_deleted_by_its_owner_has_not_failed_whatever_its_pods_then_log(scene):
    job = scene.job(2)
    pods = job.start()
    job.gone()
    pods[0].delete().end(1, SIGTERM), pods[1].delete().end(1, traceback(BUG))
    assert (scene.verdict.state, scene.verdict.incidents) == ("deleted", [])


def test_a_sidecar_that_is_stopped_when_the_trainer_ends_has_not_failed(scene):
    job = scene.job(pod_template=template(init=[{"name": "proxy", "restartPolicy": "Always"}]))
    pod = job.worker(0).run("proxy").run()
    scene.wait(100)
    pod.exit(0).exit(143, container="proxy").status(phase="Succeeded")
    assert scene.verdict.incidents == []


@pytest.mark.parametrize(("gap", "confidence"), [(8, "medium"), (600, "high")])
def test_a_sidecar_that_restarts_does_not_outrank_a_trainers_exception(scene, gap, confidence):
    job = scene.job(2, pod_template=template(init=[{"name": "metrics", "restartPolicy": "Always"}]))
    bystander, culprit = (job.worker(index).run("metrics").run() for index in range(2))
    scene.wait(100)
    bystander.exit(137, reason="OOMKilled", container="metrics").run("metrics")
    assert scene.verdict.incidents == []
    scene.wait(gap)
    culprit.end(1, traceback(BUG))
    bystander.end(1, traceback(CLOSED))
    assert (scene.blamed, len(scene.verdict.incidents)) == (("worker-1", "user_error", confidence), 1)


def test_a_sidecar_that_keeps_the_trainer_from_starting_is_named(scene):
    pod = scene.job(pod_template=template(init=[{"name": "proxy", "restartPolicy": "Always"}])).worker(0).run("proxy")
    pod.exit(1, traceback(BUG), container="proxy").run("proxy")
    assert scene.blamed == ("worker-0", "user_error", "medium")


def test_a_failed_init_container_is_named(scene):
    pod = scene.job(pod_template=template(init=[{"name": "fetch"}])).worker(0).run("fetch")
    pod.exit(1, traceback(BUG), container="fetch").status(phase="Failed")
    assert (scene.blamed, scene.count[0]) == (("worker-0", "user_error", "high"), 1)


def test_waiting_to_be_scheduled_is_an_incident_only_when_it_lasts(scene):
    pod = scene.job().worker(0, node=False)
    pod.condition("PodScheduled", "Unschedulable", "0/3 nodes are available: 3 Insufficient nvidia.com/gpu.", "False")
    diagnosis = scene.diagnosis()
    assert diagnosis.verdict.incidents == []
    scene.now = diagnosis.recheck_at
    assert (scene.blamed, scene.verdict.state) == (("worker-0", "unschedulable", "high"), "pending")


def test_a_mount_that_fails_and_then_works_is_no_incident(scene):
    pod = scene.job().worker(0).event("FailedMount", 'MountVolume.SetUp failed for volume "data": connection refused')
    assert scene.blamed[1] == "volume"
    scene.wait(5)
    pod.run()
    assert scene.verdict.incidents == []


def test_a_quota_that_refuses_pods_is_named_with_no_pod(scene):
    job = scene.job(2).event("FailedCreate", 'Error creating: pods "train-0" is forbidden: exceeded quota: gpus')
    assert (scene.blamed, scene.verdict.state) == ((None, "admission", "high"), "pending")
    job.start()
    assert scene.verdict.incidents == []


def test_a_corrupt_document_is_shown_and_hides_nothing(scene):
    scene.job().start()[0].end(1, traceback(BUG))
    scene.documents = [read_document("error-1.pb", b"\xff\xff\xff")]
    first = scene.verdict.first_failure
    assert (first.message, first.evidence[-1].document) == (BUG, "error-1.pb")


def test_a_pod_that_runs_but_never_joins_the_rendezvous_is_the_odd_one_out(scene):
    host, absent, guest = scene.job(3, backoffLimit=0).start()
    absent.log("loading the index")
    host.end(1, RENDEZVOUS)
    guest.end(1, traceback("torch.distributed.elastic.rendezvous.api.RendezvousClosedError"))
    scene.wait(2)
    absent.delete().end(143)
    assert scene.blamed == ("worker-1", "hang", "medium")


def test_a_pod_that_is_stopped_before_its_own_rendezvous_could_time_out_is_not_odd(scene):
    job = scene.job(3, backoffLimit=0)
    early = [job.worker(index).run() for index in (0, 1)]
    scene.wait(6)
    late = job.worker(2).run().log("joining")
    scene.wait(60)
    for pod in early:
        pod.end(1, RENDEZVOUS)
    scene.wait(2)
    late.delete().end(143)
    assert scene.blamed == (None, "rendezvous_timeout", "low")


def test_a_cause_that_restarts_and_joins_its_dying_peers_fails_in_the_same_incident(scene):
    host, cause = scene.kubeflow(2, "OnFailure").start()
    cause.crash(traceback(BUG))
    scene.wait(12)
    host.exit(1, traceback(CLOSED))
    cause.crash(traceback(CLOSED))
    host.run()
    assert (scene.verdict.incident_count, scene.blamed) == (1, ("worker-1", "user_error", "high"))


def test_a_deadline_that_passes_while_a_pod_cannot_start_is_of_that_incident(scene):
    job = scene.job(activeDeadlineSeconds=60)
    pod = job.worker(0, node=False).condition("PodScheduled", "Unschedulable", "0/3 nodes are available", "False")
    scene.wait(60)
    pod.delete().gone()
    job.condition("Failed", "DeadlineExceeded", "Job was active longer than specified deadline")
    assert (scene.verdict.incident_count, scene.blamed) == (1, ("worker-0", "unschedulable", "high"))


def test_a_deadline_after_a_recovery_is_an_incident_of_its_own(scene):
    job = scene.job(1, "OnFailure", activeDeadlineSeconds=200)
    job.start()[0].crash(traceback(BUG))
    scene.wait(100)
    job.condition("Failed", "DeadlineExceeded", "Job was active longer than specified deadline")
    assert (scene.verdict.incident_count, scene.blamed) == (2, (None, "deadline", "high"))


def test_a_teardown_whose_cause_is_already_gone_names_no_pod(scene):
    job = scene.job(2, backoffLimit=0)
    job.worker(0).run().delete()
    job.give_up()
    assert scene.blamed[0] is None


def test_a_kill_first_seen_at_the_end_of_a_deletion_may_be_that_deletion(scene):
    (pod,) = scene.job().start()
    pod.end(137)
    scene.wait(1)
    scene.facts = [fact for fact in scene.facts if fact.uid != pod.uid]
    pod.delete()
    assert scene.blamed == ("worker-0", "killed", "medium")


@pytest.mark.parametrize(("placed", "incidents"), [(False, 1), (True, 0)])
def test_a_pod_known_only_from_events_was_scheduled_if_a_kubelet_speaks_of_it(scene, placed, incidents):
    pod = scene.job().worker(0).event("FailedScheduling", "0/3 nodes are available")
    if placed:
        pod.event("Pulling", source="kubelet")
    scene.facts = [fact for fact in scene.facts if fact.uid != pod.uid]
    assert scene.verdict.incident_count == incidents
