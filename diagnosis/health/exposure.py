"""Decides whether a node's fault could have affected a pod. Reports seldom name a pod, and jobs may share a node."""

from typing import NamedTuple

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.health.faults import NodeFault
from diagnosis.logs.summary import Gpu
from diagnosis.pods import over_at, scheduled_at
from diagnosis.rulebook import RuleSet
from diagnosis.words import gpu_name

_USUAL_GPUS = 8  # assumed for a node that does not give its count


class Exposure(NamedTuple):
    context: JobContext
    pod: PodFact
    fault: NodeFault

    @property
    def is_gpu_fault(self) -> bool:
        return self.fault.category == "gpu_hardware"

    @property
    def may_be_another_jobs_gpu(self) -> bool:
        """Whether the job has only some of the node's GPUs, and nothing ties the broken one to it."""
        if not self.is_gpu_fault or self.fault.pod:
            return False
        node, since = self.context.node(self.pod), scheduled_at(self.pod) or 0
        counts = node.state_at(self.fault.start).devices.values() if node else ()
        beside = (pod for pod in self.context.pods_on(self.pod.node) if _overlap(pod, self.pod, since))
        return sum(pod.gpus for pod in beside) < max((each.capacity for each in counts), default=_USUAL_GPUS)

    @property
    def report(self) -> str:
        """Such as "gpu-node-7 reported Xid 79 (the GPU fell off the bus) on GPU 5"."""
        fault, gpu = self.fault, self.fault.gpu
        if gpu and gpu.index is not None:
            gpu = Gpu(gpu.index)  # that is enough for a headline
        return f"{fault.node} reported {fault.summary}" + (f" on {gpu_name(gpu)}" if gpu else "")

    @property
    def quotation(self) -> str:
        fault = self.fault
        return f"{fault.source[:1].upper()}{fault.source[1:]} said of {fault.node}: {fault.message or fault.summary}"


UNAFFECTED = RuleSet[[Exposure], bool]("Is a pod unaffected by its node's fault?")


def exposures(context: JobContext, pod: PodFact) -> list[Exposure]:
    """The faults of the pod's node that could have affected it, oldest first."""
    found = (Exposure(context, pod, fault) for fault in context.faults.get(pod.node, ()))
    return [each for each in found if not UNAFFECTED.any(each)]


def _overlap(one: PodFact, other: PodFact, since: float) -> bool:
    ended, other_ended = over_at(one), over_at(other)
    return (ended is None or ended > since) and (other_ended is None or (scheduled_at(one) or 0) <= other_ended)


@UNAFFECTED.rule("pod-has-no-gpu")
def has_no_gpu(exposure: Exposure) -> bool:
    """A GPU fault does not affect a pod that has no GPU, such as a launcher."""
    return exposure.is_gpu_fault and not exposure.pod.gpus


@UNAFFECTED.rule("another-pods-gpu")
def another_pods_gpu(exposure: Exposure) -> bool:
    """If the report names the pod that had the device, the fault affects no other pod."""
    return exposure.fault.pod not in ("", f"{exposure.pod.namespace}/{exposure.pod.name}")


@UNAFFECTED.rule("own-gpus-healthy")
def own_gpus_healthy(exposure: Exposure) -> bool:
    """On a shared node, a GPU fault does not affect a pod whose devices the kubelet has always reported as healthy."""
    return {device.health for device in exposure.pod.devices} == {"Healthy"} and exposure.may_be_another_jobs_gpu


@UNAFFECTED.rule("undated-on-shared-node")
def undated_on_shared_node(exposure: Exposure) -> bool:
    """On a shared node, a GPU fault of unknown age is ignored. That GPU was probably never given to this pod."""
    return not exposure.fault.dated and exposure.may_be_another_jobs_gpu


@UNAFFECTED.rule("over-before-the-pod")
def over_before_the_pod(exposure: Exposure) -> bool:
    """A fault that ended before the pod was scheduled does not affect it."""
    end = exposure.fault.end
    return end is not None and end < (scheduled_at(exposure.pod) or 0)
