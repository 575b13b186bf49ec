"""A watched cluster whose nodes break, on a clock that the test moves."""

from datetime import timedelta

from diagnosis.objects.observing import Observation
from diagnosis.times import moment
from history import evidence, recording, verdicts
from history.fleet import nodes
from history.fleet.models import Node
from history.models import Job
from tests.diagnosis.scenes import Scene, stamp
from tests.fleet.scenes import HOUR

GPU = "GPU-8a1c2e4f-1111-2222-3333-444455556666"
XID_79 = f"ErrorCode:79 PCI:0000:9b:00 GPU_UUID:{GPU} GPU has fallen off the bus Recommended Action=RESTART_BM;"
ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
STATE = "dgxc.nvidia.com/nvsentinel-state"


class Lab(Scene):
    def __init__(self, clock):
        super().__init__()
        self._clock, self.now = clock, clock.now.timestamp()

    def store(self, cluster="prod"):
        facts, self.facts, logs, self.logs = self.facts, [], self.logs, {}
        self._clock.now = max(self._clock.now, moment(self.now))
        recording.record(cluster, [Observation("MODIFIED", fact.seen, b"{}", fact) for fact in facts])
        for key, text in logs.items():
            job = Job.objects.get(facts__uid=dict(key)["pod_uid"])
            evidence.save_logs([evidence.log_of(evidence.LogKey(job.id, **dict(key)), text)])

    def settle(self, seconds=0, cluster="prod"):
        """Stores what has happened, runs the periodic tasks, and then lets time pass while alerts are sent."""
        self.store(cluster)
        while verdicts.refresh_due() + nodes.read_changed():
            pass
        self._clock.run(seconds)
        self.now = self._clock.now.timestamp()

    def old_node(self, name, labels=None):
        """One that was there long before we first saw it."""
        node = self.node(name, labels)
        for fact in self.facts[-2:]:
            fact.created = self.now - 100 * HOUR
        node.manifest["metadata"]["creationTimestamp"] = stamp(self.now - 100 * HOUR)
        return node

    def skip(self, **length):
        self._clock.now += timedelta(**length)
        self.now = self._clock.now.timestamp()

    def trainer(self, node, name="train", namespace="lab"):
        """The pod of a new job, which has run on that node for a minute."""
        first = len(self.facts)
        job = self.job(name=name, backoffLimit=0)
        pod = job.worker(0, node=False).schedule(node).run()
        for thing in (job, pod):
            thing.manifest["metadata"]["namespace"] = namespace
        for fact in self.facts[first:]:
            fact.namespace = namespace
        pod.job = job
        self.wait(60)
        return pod


def break_gpu(node):
    return node.condition("SysLogsXIDError", "SysLogsXIDErrorIsNotHealthy", XID_79)


def clear(node):
    return node.condition("SysLogsXIDError", "SysLogsXIDErrorIsHealthy", "No Health Failures", status="False")


def set_stage(node, stage):
    node.manifest["metadata"]["labels"] = {STATE: stage} if stage else {}
    return node.status()


def faulty():
    return sorted(Node.objects.faulty().values_list("name", flat=True))
