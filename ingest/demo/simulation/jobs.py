"""A made-up job: its objects and logs from start to end, as its controller and the kubelets would write them."""

from dataclasses import dataclass
from math import inf
from random import Random
from typing import Any, NamedTuple

from ingest.demo.simulation import failures, logs
from ingest.demo.simulation.failures import Failure
from ingest.demo.simulation.nodes import GPUS, Node, Pool
from ingest.demo.simulation.objects import (
    Manifest,
    WatchEvent,
    condition,
    event,
    new_object,
    reference,
    timestamp,
    watch_event,
)

CONTAINER = "pytorch"
LABELS = {"evidence": "made-up"}
_POD_START_SECONDS = 12
_RETRY_SECONDS = 150


def name_suffix(random: Random) -> str:
    """Five characters, as Kubernetes adds to a `generateName`."""
    return "".join(random.choices("bcdfghjklmnpqrstvwxz", k=3) + random.choices("2456789", k=2))


class Workload(NamedTuple):
    """What a team submits, often many times."""

    namespace: str
    name: str
    team: str
    pool: Pool
    replicas: int
    hours: float  # of a usual run
    retries: bool = False  # an Indexed Job that replaces failed pods, and not a PyTorchJob that fails with the first
    version: str = "1.8.2"  # of its image
    arguments: tuple[str, ...] = ()


@dataclass
class PodLog:
    pod: str
    pod_uid: str
    lines: list[logs.Line]
    started: float  # when its container did
    ends: float


class SimulatedJob:
    """Call `attempt` for each start of its pods, and then `finish`."""

    def __init__(self, workload: Workload, name: str, created: float, trainer: logs.Trainer) -> None:
        self.workload, self.name = workload, name
        self.watch_events: list[WatchEvent] = []
        self.logs: list[PodLog] = []
        self._trainer, self._random = trainer, trainer.random
        self._created = self._now = created
        self._failed_pods, self._has_failed = 0, False
        kind = ("batch/v1", "Job") if workload.retries else ("kubeflow.org/v1", "PyTorchJob")
        labels = LABELS | {"owner": workload.team}
        self._object = new_object(*kind, workload.namespace, name, created, labels=labels) | {"spec": self._spec()}
        self.uid: str = self._object["metadata"]["uid"]
        self.watch_events.append(watch_event(created, "ADDED", self._object, status={}))

    def attempt(
        self,
        nodes: list[Node],
        failure: Failure | None = None,
        *,
        after: float = inf,
        culprit: int = 1,
        wait: float = 0,
    ) -> None:
        """Runs a pod on each node. Replica `culprit` fails `after` seconds. The last replica must `wait` for room."""
        created = self._now + (_RETRY_SECONDS if self._has_failed else 1)
        started = created + wait + _POD_START_SECONDS
        training = list(self._trainer.train(started, started + after))
        end = started + after if failure else training[-1][0] + 5
        self._set_status(created + _POD_START_SECONDS, "Running")
        for replica, node in enumerate(nodes):
            pod = self._pod(replica, created)
            name, scheduled = pod["metadata"]["name"], created + (wait if node is nodes[-1] else 0)
            lines = logs.startup(started, name, replica, len(nodes)) + (training if replica == 0 else [])
            own, at = failure, end
            if failure and replica != culprit:
                own, at = failures.PEER_LOST, end + self._random.uniform(6, 11)
            if own and own.error:
                lines += logs.crash(at, name, replica, own)
            self._run_pod(pod, node, created, scheduled, at, own)
            self.logs.append(PodLog(name, pod["metadata"]["uid"], lines, scheduled + _POD_START_SECONDS, at + 2))
        self._now, self._has_failed = end + 14, failure is not None
        self._failed_pods += len(nodes) if failure else 0

    def finish(self) -> "SimulatedJob":
        self._set_status(self._now, "Failed" if self._has_failed else "Succeeded")
        return self

    def _pod_spec(self) -> Manifest:
        workload = self.workload
        container = {
            "name": CONTAINER,
            "image": f"registry.example/{workload.namespace}/trainer:{workload.version}",
            "command": ["torchrun", "/workspace/train.py"],
            "args": [f"--config=configs/{workload.name}.yaml", *workload.arguments],
            "env": [
                {"name": "PET_NNODES", "value": str(workload.replicas)},
                {"name": "PET_NPROC_PER_NODE", "value": str(GPUS)},
            ],
            "resources": {"limits": {"memory": "900Gi", "nvidia.com/gpu": str(GPUS)}},
        }
        return {"restartPolicy": "Never", "containers": [container]}

    def _spec(self) -> Manifest:
        replicas, template = self.workload.replicas, {"spec": self._pod_spec()}
        if self.workload.retries:
            sizes = {"parallelism": replicas, "completions": replicas, "backoffLimit": 3 * replicas}
            return sizes | {"completionMode": "Indexed", "template": template}
        workers = {"replicas": replicas, "restartPolicy": "Never", "template": template}
        return {"nprocPerNode": str(GPUS), "pytorchReplicaSpecs": {"Worker": workers}}

    def _set_status(self, at: float, state: str) -> None:
        status: Manifest = {"startTime": timestamp(self._created)}
        if self.workload.retries:
            status["failed"] = self._failed_pods
            if state == "Succeeded":
                status |= {"succeeded": self.workload.replicas, "conditions": [condition("Complete", True, at)]}
        else:
            message = f"PyTorchJob {self.name} is {state.lower()}"
            message += " because 1 Worker replica(s) failed." if state == "Failed" else "."
            status["conditions"] = [condition(state, True, at, f"PyTorchJob{state}", message)]
            status["replicaStatuses"] = {"Worker": {"failed": min(self._failed_pods, 1)}}
        if state != "Running":
            status["completionTime"] = timestamp(at)
        self.watch_events.append(watch_event(at, "MODIFIED", self._object, status=status))

    def _pod(self, replica: int, created: float) -> Manifest:
        metadata: dict[str, Any] = {"ownerReferences": [reference(self._object) | {"controller": True}]}
        if self.workload.retries:
            name = f"{self.name}-{replica}-{name_suffix(self._random)}"
            metadata["labels"] = metadata["annotations"] = {"batch.kubernetes.io/job-completion-index": str(replica)}
        else:
            name = f"{self.name}-worker-{replica}"
            place = {"job-name": self.name, "replica-type": "worker", "replica-index": str(replica)}
            metadata["labels"] = {f"training.kubeflow.org/{key}": value for key, value in place.items()}
        return new_object("v1", "Pod", self.workload.namespace, name, created, **metadata)

    def _run_pod(
        self, pod: Manifest, node: Node, created: float, scheduled: float, end: float, failure: Failure | None
    ) -> None:
        """Adds the pod's states. It fails, or finishes its work, at `end`, and exits two seconds later."""
        spec, started = self._pod_spec() | {"nodeName": node.name}, scheduled + _POD_START_SECONDS
        conditions = [condition("PodScheduled", True, scheduled)]

        def add(at: float, type: str, phase: str, state: Manifest, deleted: float | None = None) -> None:
            ready = condition("Ready", "running" in state, at if "terminated" in state else started)
            containers = [{"name": CONTAINER, "restartCount": 0, "state": state}]
            status = {"phase": phase, "conditions": [*conditions, ready], "containerStatuses": containers}
            self.watch_events.append(watch_event(at, type, pod, deleted=deleted, spec=spec, status=status))

        self.watch_events.append(watch_event(created, "ADDED", pod, spec=self._pod_spec(), status={"phase": "Pending"}))
        running = {"running": {"startedAt": timestamp(started)}}
        add(started, "MODIFIED", "Running", running)
        times = {"startedAt": timestamp(started), "finishedAt": timestamp(end + 2)}
        if failure is None:
            add(end + 2, "MODIFIED", "Succeeded", {"terminated": times | {"exitCode": 0, "reason": "Completed"}})
            return
        if failure.on_node:
            failure.on_node(node, end)
        if failure.pod_event:
            self.watch_events.append(event(end, pod, *failure.pod_event))
        exited = {"terminated": times | {"exitCode": failure.exit_code, "reason": failure.exit_reason}}
        if failure.disruption:
            conditions.append(condition("DisruptionTarget", True, end, *failure.disruption))
            add(end, "MODIFIED", "Running", running, deleted=end)
            add(end + 2, "DELETED", "Failed", exited, deleted=end)
        else:
            add(end + 2, "MODIFIED", "Failed", exited)
