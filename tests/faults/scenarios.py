"""What happens to the jobs. The real Job controller counts, replaces and tears down; a scenario plays the kubelet."""

import random
import time

from ingest.cluster.tails import LINES
from tests.faults.faults import until
from tests.support import manifests
from tests.watch.helpers import TRACEBACK, uid

NOISE = "closing a handle"
PEER_LOST = (
    "Traceback (most recent call last):",
    '  File "/app/train.py", line 52, in <module>',
    "    dist.all_reduce(loss)",
    "RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.1.0.7]:29500",
)


class Scenario:
    """`state` and `causes` are the truth: how the job ends up, and each incident's pod and category."""

    def __init__(self, kubelet, nodes, script, number, seed):
        self.kube, self.kubelet, self.nodes, self.script = kubelet.kube, kubelet, nodes, script
        self.name = f"{script.__name__.replace('_', '-')}-{number:03}"
        self.dice = random.Random(f"{seed} {number}")
        self.causes, self.deleted = [], None

    def play(self):
        self.began = time.time()
        self.state = self.script(self)
        self.ended = time.time()
        return self

    def pause(self):
        time.sleep(self.dice.uniform(1.5, 3))

    def start(self, replicas=3, **spec):
        """Returns the running pods, in a random order."""
        self.job = self.kube.create(manifests.job(self.name, replicas, **spec))
        self.uid = uid(self.job)
        pods = self.run(replicas)
        return self.dice.sample(pods, replicas)

    def pods(self):
        return self.kube.list("Pod", labelSelector=f"batch.kubernetes.io/controller-uid={self.uid}")

    def run(self, replicas):
        def live():
            pods = [pod for pod in self.pods() if pod["status"]["phase"] != "Failed"]
            return len(pods) == replicas and sorted(pods, key=lambda pod: pod["metadata"]["name"])

        pods = until(live, f"the pods of {self.name}")
        for pod in pods:
            if pod["status"]["phase"] == "Pending":
                self.kubelet.write(self.kubelet.run(pod, self.dice.choice(self.nodes)), "step 1")
        self.pause()
        return pods

    def delete(self):
        self.deleted = time.time()
        self.kube.delete(self.job)

    def cause(self, pod, category):
        self.causes.append((uid(pod), category))

    def crash(self, culprit, victim):
        """The victim exits first, as it may."""
        self.cause(culprit, "user_error")
        self.kubelet.write(culprit, *TRACEBACK)
        self.kubelet.write(victim, *PEER_LOST)
        self.kubelet.exit(victim)
        self.kubelet.exit(culprit)

    def clear_away(self):
        """Stops each pod that is deleted, until none runs."""

        def none_runs():
            pods = self.pods()
            for pod in pods:
                if pod["metadata"].get("deletionGracePeriodSeconds"):
                    self.kubelet.finish_deletion(pod)
            return all(pod["status"]["phase"] != "Running" for pod in pods)

        until(none_runs, f"the pods of {self.name} to stop")

    def finish(self, pods):
        for pod in pods:
            self.kubelet.exit(pod, 0)
        return "succeeded"


def succeeds(scenario):
    return scenario.finish(scenario.start(2))


def crashes(scenario):
    culprit, victim, _ = scenario.start(backoffLimit=1)
    scenario.crash(culprit, victim)
    scenario.clear_away()
    return "failed"


def crashes_under_noise(scenario):
    """Each tail shows a victim, and so many logs are due at once that other workers read some."""
    pods = scenario.start(8, backoffLimit=0)
    scenario.cause(pods[0], "user_error")
    scenario.kubelet.write(pods[0], *(f"step {n} loss {9 / n:.3f}" for n in range(2, 50)), *TRACEBACK)
    for pod in pods:
        scenario.kubelet.write(pod, *[NOISE] * (LINES + 500), *PEER_LOST)
    for pod in reversed(pods):
        scenario.kubelet.exit(pod)
    scenario.clear_away()
    return "failed"


def crashes_and_is_deleted(scenario):
    crashes(scenario)
    until(lambda: scenario.kube.get(scenario.job)["status"]["conditions"][-1]["type"] == "Failed", "the job to fail")
    scenario.pause()
    scenario.delete()
    return "failed"


def crashes_twice_in_place(scenario):
    pods = scenario.start(2, restart_policy="OnFailure", backoffLimit=4)
    for _ in range(2):
        scenario.crash(*scenario.dice.sample(pods, 2))
        scenario.pause()
        for pod in pods:
            scenario.kubelet.write(scenario.kubelet.restart(pod), "step 1")
        scenario.pause()
    scenario.clear_away()
    return "failed"


def runs_out_of_memory_and_goes_on(scenario):
    culprit, _ = scenario.start(2)
    scenario.cause(scenario.kubelet.oom(culprit), "host_oom")
    scenario.run(2)
    return "running"


def is_evicted_and_recovers(scenario):
    evicted, _ = scenario.start(2)
    scenario.cause(scenario.kubelet.evict_under_pressure(evicted), "node_pressure")
    return scenario.finish(scenario.run(2))


def is_drained(scenario):
    evicted, *_ = scenario.start(backoffLimit=0)
    scenario.cause(evicted, "drain")
    scenario.kube.evict(evicted)
    scenario.clear_away()
    return "failed"


def loses_a_pod(scenario):
    deleted, *_ = scenario.start(backoffLimit=0)
    scenario.cause(deleted, "terminated")
    scenario.kube.delete(deleted)
    scenario.clear_away()
    return "failed"


def is_cancelled(scenario):
    scenario.start(2)
    scenario.delete()
    scenario.clear_away()
    return "deleted"


def is_cancelled_after_a_crash(scenario):
    pods = scenario.start(2, restart_policy="OnFailure")
    scenario.crash(*pods)
    scenario.pause()
    for pod in pods:
        scenario.kubelet.restart(pod)
    scenario.pause()
    scenario.delete()
    scenario.clear_away()
    return "deleted"


SCRIPTS = [
    succeeds,
    crashes,
    crashes_under_noise,
    crashes_and_is_deleted,
    crashes_twice_in_place,
    runs_out_of_memory_and_goes_on,
    is_evicted_and_recovers,
    is_drained,
    loses_a_pod,
    is_cancelled,
    is_cancelled_after_a_crash,
]
