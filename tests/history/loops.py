"""Ways in which a job loops. Each yields after every turn."""

from tests.diagnosis.log_parts import CLOSED, traceback
from tests.diagnosis.scenes import template
from tests.diagnosis.test_incidents import RENDEZVOUS
from tests.diagnosis.test_other_kinds import fail_an_attempt, jobset


def in_place(scene):
    (pod,) = scene.kubeflow(1, "OnFailure").start()
    while True:
        yield pod.exit(137, reason="OOMKilled").run()


def by_exit_code(scene):
    job = scene.kubeflow(1, "ExitCode", limit=2)
    while True:
        yield job.start()[0].end(137, reason="OOMKilled").delete().gone()


def by_new_pods(scene):
    job = scene.job(backoffLimit=20_000)
    for failed in range(1, 20_000):
        job.start()[0].end(137, reason="OOMKilled")
        yield job.status(failed=failed)


def by_jobset(scene):
    owner = jobset(scene, {"maxRestarts": 20_000})
    for restarts in range(1, 20_000):
        fail_an_attempt(scene, owner)
        yield owner.status(restarts=restarts, restartsCountTowardsMax=restarts)


def for_want_of_a_peer(scene):
    """One incident: the evicted pod never comes back."""
    peer, evicted = scene.kubeflow(2, "OnFailure").start()
    evicted.evict()
    while True:
        yield peer.crash(traceback(CLOSED))


def by_new_pods_for_want_of_a_peer(scene):
    job = scene.job(2, backoffLimit=20_000)
    peer, evicted = job.start()
    evicted.evict()
    for failed in range(2, 20_000):
        peer.end(1, RENDEZVOUS)
        peer = job.worker(0).run()
        yield job.status(failed=failed)


def never_regrouping(scene):
    """One incident, held together only by how closely its failures follow each other."""
    pods = scene.kubeflow(2, "OnFailure").start()
    pods[1].exit(137, reason="OOMKilled").run()
    while True:
        scene.wait(240)
        yield [pod.crash(RENDEZVOUS) for pod in pods]


def of_a_sidecar(scene):
    """No incident at all."""
    sidecar = {"name": "shipper", "image": "shipper", "restartPolicy": "Always"}
    pod = scene.job(pod_template=template(init=[sidecar])).worker(0).run("shipper").run()
    while True:
        scene.wait(5)
        yield pod.exit(1, "lost my way", container="shipper").run("shipper")
