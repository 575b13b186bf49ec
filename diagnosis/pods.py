"""Plain questions about one pod."""

from math import inf

from diagnosis.clocks import when
from diagnosis.facts import Condition, Container, ContainerRun, PodFact
from diagnosis.times import earliest, latest
from diagnosis.tolerances import CLEAR_LEAD, OUT_OF_STEP, STAMP

# Reasons of the condition DisruptionTarget.
COLLECTED = "DeletionByPodGC"
DELIBERATE = ("EvictionByEvictionAPI", "PreemptionByScheduler")
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_TRAINERS = ("pytorch", "tensorflow", "mpi", "xgboost", "paddle", "jax", "node", "main", "trainer")
_PROXIES = ("istio-proxy", "linkerd-proxy", "wait")
# Flyte and Katib add these to save a trainer's results once it has ended. Then they exit.
_COLLECTORS = ("flyte-copilot-uploader", "flyte-copilot-sidecar", "metrics-logger-and-collector", "metrics-collector")
_ARGO_WORKFLOW = "workflows.argoproj.io/workflow"


def main_container(pod: PodFact) -> str:
    """The name of the container that trains."""
    regular = [container for container in pod.containers if container.role == "regular"]
    if len(regular) < 2:
        return regular[0].name if regular else ""
    default = pod.annotations.get(_DEFAULT_CONTAINER)
    return min(regular, key=lambda c: (not c.gpus, c.name != default, c.name not in _TRAINERS, c.name in _PROXIES)).name


def is_sidecar(pod: PodFact, name: str) -> bool:
    """Whether the container is a native sidecar, or an ordinary container that clearly does not train."""
    container = next((each for each in pod.containers if each.name == name), None)
    if container is None or container.role != "regular":
        return container is not None and container.role == "sidecar"
    runs = main_runs(pod)
    # If the trainer succeeded, this container's exit decides the pod's phase.
    if name == main_container(pod) or (runs and runs[-1].exit_code == 0):
        return False
    return name in _PROXIES or (pod.gpus > 0 and not container.gpus)


def may_train(container: Container) -> bool:
    """Whether it has an accelerator, or the name that a training operator expects."""
    return container.gpus > 0 or container.name in _TRAINERS


def main_runs(pod: PodFact) -> list[ContainerRun]:
    main = main_container(pod)
    return [run for run in pod.runs if run.container == main]


def has_status(pod: PodFact) -> bool:
    """False for a pod that only a log, an event or a document mentions."""
    return bool(pod.phase or pod.runs or pod.containers)


def disruption(pod: PodFact) -> Condition | None:
    """The DisruptionTarget condition that explains the pod's removal, if any.

    Kubernetes withdraws the condition if no deletion follows. The garbage collector overwrites it, so an eviction or
    preemption just before takes precedence.
    """
    condition = pod.current("DisruptionTarget")
    if condition is None or condition.status != "True":
        return None
    if condition.reason != COLLECTED:
        return condition
    before = [each for each in pod.conditions if each.type == condition.type and each.reason != COLLECTED][-1:]
    return next((each for each in before if each.status == "True" and each.reason in DELIBERATE), condition)


def was_evicted(pod: PodFact) -> bool:
    """Whether the pod was disrupted. A mark that came only after its deletion had begun does not count."""
    condition = disruption(pod)
    return condition is not None and condition.time <= (pod.deleting or inf) + CLEAR_LEAD


def created_at(pod: PodFact) -> float:
    return when(pod.created, pod.seen)


def scheduled_at(pod: PodFact) -> float | None:
    condition = pod.first("PodScheduled")
    return condition.time if condition else created_at(pod) if pod.node else None


def deleted_at(pod: PodFact) -> float | None:
    """When the pod was deleted, if it had not ended by then. A forced deletion leaves no deletionTimestamp."""
    # If both changes reached us at once, only their timestamps show which came first.
    by_stamps = pod.deleting_seen == pod.ended_seen and any(
        (r.finished or 0) >= (pod.deleting or inf) for r in pod.runs
    )
    if (pod.deleted_alive or by_stamps) and pod.deleting_seen is not None:
        return pod.deleting if deleted_and_exited_at_once(pod) else when(pod.deleting, pod.deleting_seen)
    return pod.gone_seen if pod.ended_seen is None and not pod.vanished else None


def deleted_and_exited_at_once(pod: PodFact) -> bool:
    """Whether we learnt of the pod's deletion and of its exit in the same update."""
    ends = (pod.ended_seen, *(run.finished_seen for run in main_runs(pod)[-1:]))
    return pod.deleting_seen is not None and pod.deleting_seen in ends


def may_have_been_deleted_first(pod: PodFact) -> bool:
    """Whether a pod that seems to have failed before its deletion may instead have been deleted first."""
    long_before = pod.restart_policy == "Never" and (ended_at(pod) or inf) < (pod.deleting or 0) - OUT_OF_STEP
    return deleted_and_exited_at_once(pod) and not long_before


def may_follow(pod: PodFact, deleted: float, at: float) -> bool:
    """Whether the deletion may have come at or after `at`. Its timestamp can be up to a second early."""
    return deleted + (STAMP if deleted == pod.deleting else 0) >= at


def ended_at(pod: PodFact) -> float | None:
    """When it reached phase Failed or Succeeded."""
    if pod.ended_seen is None:
        return None
    finished = latest(*(run.finished for run in pod.runs))
    return finished if finished and pod.ended_seen == pod.seen else when(finished, pod.ended_seen)


def over_at(pod: PodFact) -> float | None:
    return earliest(deleted_at(pod), ended_at(pod), pod.gone_seen)


def left_unseen(pod: PodFact) -> bool:
    """Whether the pod disappeared without our seeing how."""
    return not has_status(pod) or (pod.vanished and pod.ended_seen is None and pod.deleting_seen is None)


def restarts_after(pod: PodFact, name: str, exit_code: int) -> bool:
    """Whether the kubelet starts the container again. Its rules come first, then its own policy, then the pod's."""
    container = next((each for each in pod.containers if each.name == name), Container(name))
    if any((exit_code in rule.exit_codes) == (rule.operator == "In") for rule in container.restart_rules):
        return True
    policy = container.restart_policy or pod.restart_policy
    return policy == "Always" or (policy == "OnFailure" and exit_code != 0)


def self_restarting(pod: PodFact) -> list[str]:
    """The containers with their own restart policy, except native sidecars, which always have one."""
    return [each.name for each in pod.containers if each.restart_policy and each.role != "sidecar"]


def running_containers(pod: PodFact) -> list[Container]:
    """The regular containers that are running. A native sidecar does not keep a pod Running."""
    newest = {run.container: run for run in pod.runs}
    running = {name for name, run in newest.items() if run.exit_code is None}
    return [container for container in pod.containers if container.role == "regular" and container.name in running]


def is_saving_results(pod: PodFact) -> bool:
    """Whether a workflow system's container, such as Argo's `wait`, is still uploading the trainer's outputs."""
    collectors = (*_COLLECTORS, "wait") if _ARGO_WORKFLOW in pod.labels else _COLLECTORS
    return any(container.name in collectors for container in running_containers(pod))


def is_dead_but_running(pod: PodFact) -> bool:
    """Whether the trainer has ended for good, while another regular container keeps the pod Running."""
    runs = main_runs(pod)
    if not pod.alive or pod.deleting or not runs or (code := runs[-1].exit_code) is None:
        return False
    if restarts_after(pod, runs[-1].container, code) or is_saving_results(pod):
        return False
    others = running_containers(pod)
    another_still_trains = code == 0 and any(container.gpus for container in others)
    return bool(others) and not another_still_trains
