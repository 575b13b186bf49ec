"""Plays a job's life as the watch would report it, with a clock that the test moves."""

import copy
import itertools
from datetime import UTC, datetime

from diagnosis import kinds
from diagnosis.assembly import assemble
from diagnosis.diagnose import diagnose
from diagnosis.facts import LogFact
from diagnosis.logs.reader import summarize
from diagnosis.objects.observing import observe
from diagnosis.progress import whole_logs

START = 1767268800.0
GPU = {"limits": {"nvidia.com/gpu": "8", "memory": "2Gi"}}
API_VERSIONS = {
    "Job": "batch/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "TrainJob": "trainer.kubeflow.org/v1alpha1",
    "RayJob": "ray.io/v1",
    "RayCluster": "ray.io/v1",
    "Workload": "kueue.x-k8s.io/v1beta2",
}


def first_version(kind):
    """Version 1 in the group that the kind declares, so that a new kind needs no entry above."""
    resource = kinds.current().by_name.get(kind)
    return f"{resource.group if resource else 'kubeflow.org'}/v1"


def stamp(at):
    return datetime.fromtimestamp(int(at), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def template(policy="Never", *sidecars, init=()):
    containers = [{"name": "main", "image": "trainer", "resources": GPU}]
    containers += [{"name": name, "image": name} for name in sidecars]
    return {"spec": {"restartPolicy": policy, "containers": containers, "initContainers": list(init)}}


class Scene:
    def __init__(self):
        self.now, self.facts, self.logs, self.documents, self.gaps = START, [], {}, [], []
        self.observations = []
        self.lag = 0  # how long a change takes to reach us
        self._numbers = itertools.count(1)

    def wait(self, seconds):
        self.now += seconds

    def publish(self, manifest, type="MODIFIED"):
        self.now += 0.01
        manifest["metadata"]["resourceVersion"] = str(next(self._numbers))
        observation = observe(type, copy.deepcopy(manifest), self.now + self.lag)
        assert observation, f"firstfault ignores this {manifest['kind']} of {manifest['apiVersion']}"
        self.observations.append(observation)
        self.facts.append(observation.fact)

    def manifest(self, kind, name, owner=None, api_version=None, labels=None, annotations=None, **fields):
        metadata = {"name": name, "namespace": "lab", "uid": f"uid-{next(self._numbers)}"}
        metadata |= {"creationTimestamp": stamp(self.now), "labels": labels or {}, "annotations": annotations or {}}
        if owner:
            identity = {key: owner.manifest["metadata"][key] for key in ("name", "uid")}
            identity |= {key: owner.manifest[key] for key in ("kind", "apiVersion")}
            metadata["ownerReferences"] = [identity | {"controller": True}]
        version = api_version or API_VERSIONS.get(kind) or first_version(kind)
        return {"apiVersion": version, "kind": kind, "metadata": metadata, "status": {}} | fields

    def create(self, kind, spec, name="train", **more):
        return Thing(self, self.manifest(kind, name, spec=spec, **more))

    def node(self, name, labels=None):
        node = Thing(self, self.manifest("Node", name, api_version="v1", labels=labels, spec={}))
        return node.condition("Ready")

    def job(self, size=1, policy="Never", owner=None, name="train", pod_template=None, labels=None, **spec):
        spec = {"parallelism": size, "completions": size, "completionMode": "Indexed"} | spec
        return Job(
            self, self.manifest("Job", name, owner, spec=spec | {"template": pod_template or template(policy)}), labels
        )

    def kubeflow(self, size, policy, limit=None, kind="PyTorchJob", field="pytorchReplicaSpecs", init=(), **more):
        pod_template = template("Never" if policy == "ExitCode" else policy or "OnFailure", init=init)
        worker = {"replicas": size, "template": pod_template} | ({"restartPolicy": policy} if policy else {})
        spec = {field: {"Worker": worker}, "runPolicy": {} if limit is None else {"backoffLimit": limit}}
        return Kubeflow(self, self.manifest(kind, "train", spec=spec, **more), pod_template)

    def job_facts(self, index=0):
        logs = [LogFact(summary=summarize(text), **dict(key)) for key, text in self.logs.items()]
        job = assemble(self.facts, logs, self.documents)[index]
        job.gaps = self.gaps
        keyed = ((dict(key), text) for key, text in self.logs.items())
        texts = {
            (key.get("pod_uid", ""), key.get("container", ""), key.get("restart") or 0): text for key, text in keyed
        }
        job.attachments = whole_logs.with_series(job, texts)
        return job

    def diagnosis(self, index=0):
        return diagnose(self.job_facts(index), self.now)

    @property
    def verdict(self):
        return self.diagnosis().verdict

    @property
    def blamed(self):
        first = self.verdict.latest_failure
        return first and (first.replica, first.category, first.confidence)

    @property
    def count(self):
        retries = self.verdict.retries
        return retries.counted, retries.fails_at

    def finding(self, code):
        return next((finding for finding in self.verdict.findings if finding.code == code), None)


class Thing:
    def __init__(self, scene, manifest):
        self.scene, self.manifest = scene, manifest
        self.name, self.uid = manifest["metadata"]["name"], manifest["metadata"]["uid"]
        scene.publish(manifest, "ADDED")

    def status(self, **values):
        self.manifest["status"] |= values
        self.scene.publish(self.manifest)
        return self

    def spec(self, **values):
        self.manifest["spec"] |= values
        return self.status()

    def condition(self, type, reason="", message="", status="True"):
        others = [c for c in self.manifest["status"].get("conditions", []) if c["type"] != type]
        new = {"type": type, "status": status, "reason": reason, "message": message}
        return self.status(conditions=[*others, new | {"lastTransitionTime": stamp(self.scene.now)}])

    def give_up(self):
        return self.condition("Failed", "BackoffLimitExceeded", "Job has reached the specified backoff limit")

    def event(self, reason, message="", source="", by_name=False, **more):
        about = {key: self.manifest[key] for key in ("kind", "apiVersion")} | {"name": self.name}
        fields = {"reason": reason, "message": message, "source": {"component": source}} | more
        event = self.scene.manifest("Event", f"{self.name}.{self.scene.now}", api_version="v1", **fields)
        self.scene.publish(event | {"involvedObject": about | ({} if by_name else {"uid": self.uid})}, "ADDED")
        return self

    def gone(self):
        self.scene.now += 0.1
        self.scene.publish(self.manifest, "DELETED")
        return self

    def pod(self, name, pod_template=None, node="node-0", **metadata):
        spec = copy.deepcopy((pod_template or template())["spec"])
        pod = Pod(self.scene, self.scene.manifest("Pod", name, self, "v1", spec=spec, **metadata))
        return pod.schedule(node) if node else pod.status(phase="Pending")


class Job(Thing):
    def __init__(self, scene, manifest, pod_labels):
        super().__init__(scene, manifest)
        self.pod_labels = pod_labels

    def worker(self, index, node=True, **annotations):
        annotations["batch.kubernetes.io/job-completion-index"] = str(index)
        name = f"{self.name}-{index}-{len(self.scene.facts)}"
        place = f"node-{index}" if node else None
        return self.pod(name, self.manifest["spec"]["template"], place, annotations=annotations, labels=self.pod_labels)

    def start(self):
        pods = [self.worker(index).run() for index in range(self.manifest["spec"]["parallelism"])]
        self.scene.wait(100)
        return pods


class Kubeflow(Thing):
    def __init__(self, scene, manifest, pod_template):
        super().__init__(scene, manifest)
        self.template = pod_template

    def worker(self, index):
        labels = {"training.kubeflow.org/replica-type": "worker", "training.kubeflow.org/replica-index": str(index)}
        return self.pod(f"train-worker-{index}", self.template, f"node-{index}", labels=labels)

    def start(self):
        roles = next(value for key, value in self.manifest["spec"].items() if key.endswith("ReplicaSpecs"))
        pods = [self.worker(index).run() for index in range(roles["Worker"]["replicas"])]
        self.scene.wait(100)
        return pods


class Pod(Thing):
    def schedule(self, node):
        self.manifest["spec"]["nodeName"] = node
        self.manifest["status"]["phase"] = "Pending"
        return self.condition("PodScheduled")

    def _container(self, name):
        is_init = any(c["name"] == name for c in self.manifest["spec"]["initContainers"])
        statuses = self.manifest["status"].setdefault("initContainerStatuses" if is_init else "containerStatuses", [])
        if not any(status["name"] == name for status in statuses):
            statuses.append({"name": name, "restartCount": 0, "state": {}})
        return next(status for status in statuses if status["name"] == name), is_init

    def run(self, container="main"):
        status, is_init = self._container(container)
        if "terminated" in status["state"]:
            self.scene.wait(1)
            status |= {"lastState": status["state"], "restartCount": status["restartCount"] + 1}
        status["state"] = {"running": {"startedAt": stamp(self.scene.now)}}
        return self.status(**({} if is_init else {"phase": "Running"}))

    def waiting(self, reason, message):
        self._container("main")[0]["state"] = {"waiting": {"reason": reason, "message": message}}
        return self.status()

    def log(self, text, container="main", **more):
        restart = self._container(container)[0]["restartCount"]
        key = {"pod": self.name, "pod_uid": self.uid, "container": container, "restart": restart} | more
        now = datetime.fromtimestamp(self.scene.now, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lines = "".join(f"{now} {line}\n" for line in text.splitlines())
        self.scene.logs[tuple(key.items())] = self.scene.logs.get(tuple(key.items()), "") + lines
        return self

    def exit(self, code, log=None, reason="Error", container="main", message=""):
        """The container only: the pod's phase follows with `end`."""
        if log is not None:
            self.log(log, container)
        status, _ = self._container(container)
        times = {"startedAt": status["state"]["running"]["startedAt"], "finishedAt": stamp(self.scene.now)}
        status["state"] = {"terminated": {"exitCode": code, "reason": reason, "message": message} | times}
        return self.status()

    def end(self, code=1, log=None, reason="Error", message="", **status):
        return self.exit(code, log, reason, message=message).status(phase="Failed" if code else "Succeeded", **status)

    def crash(self, log=None, code=1):
        """And restart in place."""
        return self.exit(code, log).run()

    def delete(self):
        self.manifest["metadata"] |= {"deletionTimestamp": stamp(self.scene.now + 30), "deletionGracePeriodSeconds": 30}
        return self.status()

    def evict(self, reason="EvictionByEvictionAPI"):
        return self.condition("DisruptionTarget", reason).delete().end(143).gone()
