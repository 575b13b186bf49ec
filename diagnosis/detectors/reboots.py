"""Nodes that reboot, or are replaced under the same name. Their pods remain, and only the containers die."""

from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.detectors import actors
from diagnosis.facts import ContainerRun, PodFact
from diagnosis.objects.merging import MADE_UP_EXIT
from diagnosis.pods import deleted_at
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal, credited, step
from diagnosis.tolerances import CASCADE, NODE_GRACE, NODE_TOLERATION
from diagnosis.verdict import Step

_LOST = (255, "Unknown")  # how containerd reports a container whose process is gone when containerd starts
_STOPPED_BY_SHUTDOWN = (137, 143, 255)


class RunInterval(NamedTuple):
    context: JobContext
    pod: PodFact
    began: float
    ended: float  # by the kubelet, which for a lost container gives the time when the node came back
    resumed: float

    def is_ended_by(self, reboot: float) -> bool:
        return self.began < reboot < self.resumed + CASCADE and abs(reboot - self.ended) <= NODE_TOLERATION


class RebootEvidence(NamedTuple):
    at: float
    evidence: Step


REBOOT_EVIDENCE = RuleSet[[RunInterval], RebootEvidence](
    "What shows that a node restarted?",
    lambda reboot, rule: RebootEvidence(reboot.at, *credited([reboot.evidence], rule)),
)


def died_with_node(context: JobContext, pod: PodFact, run: ContainerRun) -> Signal | None:
    """The signal for a run that a reboot ended. The run must have exited, or the kubelet must have lost it."""
    is_lost = (run.exit_code, run.reason) == _LOST
    is_unaccounted = is_lost or run.reason == MADE_UP_EXIT or run.exit_code is None
    may_be_shutdown = run.exit_code in _STOPPED_BY_SHUTDOWN and run.reason != "OOMKilled" and deleted_at(pod) is None
    if not (is_unaccounted or may_be_shutdown):
        return None
    began = context.started_at(pod, run)
    ended = context.finished_at(pod, run) or pod.ended_seen or context.now
    later = (each for each in pod.runs if each.container == run.container and each.restart > run.restart)
    resumed = min((context.started_at(pod, each) for each in later), default=inf)
    reboots = list(REBOOT_EVIDENCE.each(RunInterval(context, pod, began, ended, resumed)))
    if not reboots and not is_lost:
        return None
    noticed = min([ended, *(reboot.at for reboot in reboots), *_marked_unreachable(context, pod, began, ended)])
    doubt = "" if is_unaccounted else "The container may have been stopped for another reason before the restart."
    if not reboots:
        doubt = "No event shows a reboot, and a crash of the container runtime would look the same."
    name = f"Node {pod.node}" if pod.node else "Its node"
    how = "was lost" if is_unaccounted else "was stopped"
    code = "" if run.exit_code is None else f" (exit code {run.exit_code})"
    signal = Signal(
        role="cause",
        category="node_lost",
        message=f"{name} restarted under the pod" if reboots else f"{name} lost the running container, as in a reboot",
        exit_code=run.exit_code,
        advice="Find out why the node restarted, in its kernel log or its provider's, and resume from a checkpoint.",
        pod=pod,
        at=max(noticed - NODE_GRACE, began) if is_unaccounted else ended,
        estimated=is_unaccounted,
        seen=run.finished_seen or ended,
        basis="cluster",
        steps=[step("exit", f"Container {run.container} of {pod.name} {how}{code}.", ended, pod)]
        + [reboot.evidence for reboot in reboots],
        doubt=doubt,
    )
    return REASONS.first(signal, context, pod) or signal


def _marked_unreachable(context: JobContext, pod: PodFact, began: float, ended: float) -> list[float]:
    """The last time during the run that the node was marked unreachable, unless it was back long before the end."""
    node = context.node(pod)
    ready = [each for each in node.conditions if each.type == "Ready"] if node else []
    marks = [each.time for each in ready if each.status == "Unknown" and began < each.time <= ended][-1:]
    return [at for at in marks if not any(each.status == "True" and at < each.time < ended - CASCADE for each in ready)]


@REBOOT_EVIDENCE.rule("node-rebooted")
def rebooted(run: RunInterval) -> RebootEvidence | None:
    """A node restarted if its kubelet sent a Rebooted event, which it does on finding a new boot id."""
    for event in run.context.node_events(run.pod):
        at = next(filter(run.is_ended_by, (event.at, event.last_at)), None)
        if event.reason == "Rebooted" and at:
            return RebootEvidence(at, step("node", f"The kubelet reported: {event.message}", at, run.pod))
    return None


@REBOOT_EVIDENCE.rule("node-made-again")
def made_again(run: RunInterval) -> RebootEvidence | None:
    """If a node is newer than a container that ran on it, the machine was replaced under the same name."""
    for node in run.context.facts.nodes:
        if node.name == run.pod.node and node.created and run.began + NODE_GRACE < node.created <= run.ended:
            return RebootEvidence(
                node.created, step("node", f"{node.name} joined the cluster anew.", node.created, run.pod)
            )
    return None


REASONS = RuleSet[[Signal, JobContext, PodFact], Signal]("Why did a node restart?", Signal.credited)


@REASONS.rule("spot-node-returned")
def spot_node_returned(loss: Signal, context: JobContext, pod: PodFact) -> Signal | None:
    """If a spot node restarted, it was probably reclaimed, since a provider may bring it back under the same name."""
    node = context.node(pod)
    if node is None or not actors.is_spot(node.state_at(loss.at).labels):
        return None
    return replace(
        loss,
        category="spot_reclaim",
        message=f"Spot node {pod.node} went away and came back under its name",
        advice="",
        steps=[*loss.steps, step("node", f"{pod.node} was labelled as a spot node.", None, pod)],
        doubt="No notice says that the node was reclaimed, and a crash would look the same.",
    )
