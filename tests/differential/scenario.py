"""One seeded Job, and random things that happen to it.

Pods are kept unready. While it delays a replacement, the controller of Kubernetes 1.34 reports no active pods, and the
API server refuses a status with more ready pods than active ones, so we would hear nothing until the delay was over.
"""

import random
import time

from tests.differential.controller import INDEX, INDEX_FAILURES, INDEX_IGNORED, Controller, annotation, is_true
from tests.differential.watching import version
from tests.support import manifests

FATAL, IGNORED = 42, 75
EXIT_CODES = (1, 1, 1, 137, FATAL, IGNORED)
MAX_STEPS = 8
MAX_DELAY = 20  # seconds spent waiting for replacements, which the controller makes after 10 s, doubling


def _on_codes(action, operator, *values):
    return {"action": action, "onExitCodes": {"operator": operator, "values": sorted(values)}}


IGNORE_EVICTIONS = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
RULES = [
    IGNORE_EVICTIONS,
    IGNORE_EVICTIONS,
    _on_codes("Ignore", "In", IGNORED, 143),
    _on_codes("Count", "In", 137),
    _on_codes("FailJob", "In", FATAL),
    _on_codes("Ignore", "NotIn", 1, FATAL),
]


def random_job(name, choose):
    style = choose.choice(["restarts", "restarts", "plain", "policy", "policy", "per index"])
    width = choose.randint(3, 5)
    spec = {"backoffLimit": choose.randint(0, 3)}
    if style == "restarts":
        spec = choose.choice([spec, spec, {"backoffLimit": 3}, {"backoffLimit": 4}, {}])
    if style == "per index":
        spec = {"backoffLimitPerIndex": choose.randint(0, 1)}
        spec |= choose.choice([{}, {"maxFailedIndexes": 0}, {"maxFailedIndexes": 1}, {"backoffLimit": 1}])
    elif choose.random() < 0.3:
        spec["completionMode"] = "NonIndexed"
    if style == "policy" or (style == "per index" and choose.random() < 0.5):
        spec["podFailurePolicy"] = {"rules": choose.sample(RULES, choose.randint(1, 3))}
        if style == "per index":
            spec["podFailurePolicy"]["rules"].insert(0, _on_codes("FailIndex", "In", FATAL))
    else:
        spec["podReplacementPolicy"] = choose.choice(["Failed", "TerminatingOrFailed"])
    return manifests.job(name, width, restart_policy="OnFailure" if style == "restarts" else "Never", **spec)


class Scenario:
    def __init__(self, seed, kube, kubelet, node, watch):
        self.choose = random.Random(seed)
        self.kube, self.kubelet, self.node, self.watch = kube, kubelet, node, watch
        self.name = f"seed-{seed}"
        self.job = random_job(self.name, self.choose)
        self.spec = self.job["spec"]
        self.in_place = self.spec["template"]["spec"]["restartPolicy"] == "OnFailure"
        self.story = []
        self.events = []
        self._losses = self._delay = 0

    @property
    def controller(self):
        return Controller(self.events)

    def steps(self):
        """Yields the name of each step, once the controller has had its say on it."""
        self.kube.create(self.job)
        self._run_new_pods()
        for _ in range(MAX_STEPS):
            if self.controller.over or self._delay >= MAX_DELAY or not (step := self._pick()):
                return
            self.story.append(step.__name__.strip("_"))
            step()
            yield self.story[-1]

    def finish(self):
        """Stops the pods that the controller deleted on giving up."""
        self._wait(lambda now: not now.active)
        self._release_all()
        self._wait(lambda now: is_true(now.job, "Failed", "Complete"))

    def _pick(self):
        now, steps = self.controller, []
        if now.running:
            steps += [self._restart] * 14 * (self._losses < 2) if self.in_place else [self._crash] * 6
            steps += [self._evict, self._evict, self._delete, self._node_pressure, self._succeed, self._succeed]
            if self._losses < 2 and not now.failed_indexes:
                steps += [self._suspend_and_resume]
        if now.terminating:
            steps += [self._finish_deletion] * 4
        elif self._losses == 1 and not self._delay and "backoffLimitPerIndex" not in self.spec:
            steps += [self._replace]
        return steps and self.choose.choice(steps)

    def _victim(self):
        running = self.controller.running  # one that has restarted is likelier: losing it moves the count
        weights = [1 + 3 * pod["status"]["containerStatuses"][0]["restartCount"] for pod in running]
        (pod,) = self.choose.choices(running, weights)
        self.story[-1] += f" {pod['metadata']['name']}"
        return pod

    def _crash(self):
        self._lose(self.kubelet.exit(self._victim(), self.choose.choice(EXIT_CODES)))

    def _restart(self):
        pod = self._victim()
        self.kubelet.exit(pod, self.choose.choice(EXIT_CODES))
        if self.choose.random() < 0.3:
            self.kubelet.back_off(pod)
        self._settle(self.kubelet.restart(pod))  # now ready: only by that does the Job show that it saw the restart
        if not self.controller.over:
            self._settle(self.kubelet.fail_readiness(pod))

    def _evict(self):
        self.kube.evict(pod := self._victim())
        self._lose(self.kube.get(pod))

    def _delete(self):
        self._lose(self.kube.delete(self._victim()))

    def _node_pressure(self):
        self._lose(self.kubelet.evict_under_pressure(self._victim()))

    def _succeed(self):
        self._settle(self.kubelet.exit(self._victim(), 0))

    def _finish_deletion(self):
        pod = self.choose.choice(self.controller.terminating)
        self.story[-1] += f" {pod['metadata']['name']}"
        code = self.choose.choice([143, 137, 1, 0])
        if code == 0 and self.spec.get("podReplacementPolicy") == "TerminatingOrFailed":
            time.sleep(1.5)  # a slow shutdown: whether a quick and clean one counts is a race in the controller itself
        self._release(pod, code)
        self._settle()
        self._run_replacement_of(pod)

    def _suspend_and_resume(self):
        self.kube.patch(self.job, {"spec": {"suspend": True}})
        self._wait(lambda now: is_true(now.job, "Suspended") and not now.active)
        self._release_all()
        self._settle()
        if not self.controller.over:  # a pod that was already on its way out may yet count
            self.kube.patch(self.job, {"spec": {"suspend": False}})
            self._run_new_pods()

    def _replace(self):
        self._delay += 10
        self._run_new_pods()

    def _lose(self, pod):
        self._losses += 1
        self._settle(pod)
        self._run_replacement_of(pod)

    def _run_replacement_of(self, lost):
        """Under a limit per index the controller records a failure only with its replacement, so that is here now."""
        now = self.controller
        if "backoffLimitPerIndex" in self.spec and not now.over:
            for pod in now.active:
                if pod not in now.running and annotation(pod, INDEX) == annotation(lost, INDEX):
                    self._delay += 5 * 2 ** (annotation(pod, INDEX_FAILURES) + annotation(pod, INDEX_IGNORED))
                    self._settle(self._run(pod))

    def _run_new_pods(self):
        self._wait(lambda now: len(now.active) + now.status.get("succeeded", 0) == self.spec["parallelism"])
        started = [self._run(pod) for pod in self.controller.active if pod["status"]["phase"] == "Pending"]
        self._settle(*started)

    def _run(self, pod):
        return self.kubelet.fail_readiness(self.kubelet.run(pod, self.node))

    def _release_all(self):
        for pod in self.controller.terminating:
            if pod["spec"].get("nodeName"):  # the others go by themselves
                self._release(pod, 143)

    def _release(self, pod, code):
        self.kubelet.finish_deletion(pod, code)
        self._wait(lambda now: pod["metadata"]["uid"] not in [other["metadata"]["uid"] for other in now.terminating])

    def _settle(self, *changed):
        def settled(now):
            return version(*now.all_pods) >= version(*changed) and (now.over or now.caught_up)

        self._wait(settled)
        job = self.kube.get(self.job)  # the two watches are not in step, so what it wrote may still be on its way
        self._wait(lambda now: version(now.job) >= version(job) and settled(now))

    def _wait(self, condition):
        met, self.events = self.watch.until(self.name, lambda seen: (now := Controller(seen)).job and condition(now))
        assert met, f"the controller did not catch up: {self.controller.status}"
