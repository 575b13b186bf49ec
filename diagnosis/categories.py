"""What can go wrong, and whose fault it is."""

from typing import Literal, NamedTuple

Blame = Literal["job", "cluster", "outside", "open"]

Category = Literal[
    "user_error", "gpu_oom", "host_oom", "shared_memory", "disk_full", "numerical", "native_crash", "image_pull",
    "config_error", "deadline", "early_exit",
    "gpu_hardware", "network", "volume", "unschedulable", "admission", "node_pressure", "node_lost", "preemption",
    "spot_reclaim", "autoscaler", "drain", "node_software",
    "external_service",
    "hang", "killed", "terminated", "unknown",
    "peer_lost", "collective_timeout", "rendezvous_timeout",
]  # fmt: skip
EVICTIONS: tuple[Category, ...] = ("node_pressure", "node_lost", "preemption", "spot_reclaim", "autoscaler", "drain")
SYMPTOMS: tuple[Category, ...] = ("peer_lost", "collective_timeout", "rendezvous_timeout")

BLAMES: dict[Blame, str] = {
    "job": "the job’s fault",
    "cluster": "the cluster’s fault",
    "outside": "an outside service’s fault",
    "open": "fault not settled",
}


class CategoryInfo(NamedTuple):
    blame: Blame
    title: str
    advice: str


CATEGORIES: dict[Category, CategoryInfo] = {
    "user_error": CategoryInfo("job", "Exception in the job's code", ""),
    "gpu_oom": CategoryInfo(
        "job", "Out of GPU memory", "Lower the batch size or sequence length, checkpoint activations, or shard more."
    ),
    "host_oom": CategoryInfo(
        "job", "Out of memory", "Raise the container's memory limit, or use fewer data loader workers."
    ),
    "shared_memory": CategoryInfo(
        "job", "Out of shared memory", "Mount an emptyDir with medium: Memory at /dev/shm, or enlarge it."
    ),
    "disk_full": CategoryInfo("job", "Disk full", "Enlarge the volume or its limit, or keep fewer checkpoints."),
    "numerical": CategoryInfo(
        "job", "NaN or overflow", "Resume from an earlier checkpoint with a lower learning rate, or use bf16."
    ),
    "native_crash": CategoryInfo(
        "job", "Crash in native code", "Rerun with PYTHONFAULTHANDLER=1 and CUDA_LAUNCH_BLOCKING=1 to find the call."
    ),
    "image_pull": CategoryInfo(
        "job", "Image cannot be pulled", "Check the image's name and tag, and imagePullSecrets."
    ),
    "config_error": CategoryInfo("job", "Manifest cannot run", "Correct the manifest, or create what it refers to."),
    "deadline": CategoryInfo("job", "Deadline passed", "Raise activeDeadlineSeconds, or resume from a checkpoint."),
    "early_exit": CategoryInfo(
        "job", "A rank exited early", "Give every rank the same number of steps, and let none return before the rest."
    ),
    "gpu_hardware": CategoryInfo(
        "cluster", "GPU hardware fault", "Cordon the node, have its GPUs checked, and resubmit."
    ),
    "network": CategoryInfo("cluster", "Network fault", "Check the links and network policies between these nodes."),
    "volume": CategoryInfo("cluster", "Volume unavailable", "Check the claim, its access mode and the storage driver."),
    "unschedulable": CategoryInfo(
        "cluster", "No node has room", "Free or add capacity, or ask for less. Gang scheduling avoids partial starts."
    ),
    "admission": CategoryInfo("cluster", "Pod refused", "Raise the quota, or meet the rule that refused the pod."),
    "node_pressure": CategoryInfo(
        "cluster", "Evicted by the kubelet", "Set requests equal to limits, so that the pod is the last to go."
    ),
    "node_lost": CategoryInfo("cluster", "Node lost", "Resubmit, and have the node checked before it takes more work."),
    "preemption": CategoryInfo("cluster", "Preempted", "Use a higher priority class, or checkpoint more often."),
    "spot_reclaim": CategoryInfo("cluster", "Spot node reclaimed", "Use on-demand nodes, or checkpoint more often."),
    "autoscaler": CategoryInfo(
        "cluster", "Removed by an autoscaler", "Annotate the pods so that it leaves them alone."
    ),
    "drain": CategoryInfo("cluster", "Node drained", "Add a PodDisruptionBudget, so that a drain waits for the job."),
    "node_software": CategoryInfo(
        "cluster", "Node software fault", "Cordon the node, and have its driver, runtime and device plugin checked."
    ),
    "external_service": CategoryInfo(
        "outside", "Outside service failed", "Check the service's status, and keep a copy of what the job fetches."
    ),
    "hang": CategoryInfo(
        "open", "Hang", "Take a stack dump of the silent process, with py-spy or NCCL's flight recorder."
    ),
    "killed": CategoryInfo("open", "Killed by SIGKILL", "Look for an out-of-memory kill in the node's kernel log."),
    "terminated": CategoryInfo("open", "Stopped from outside", "The API server's audit log names who deletes a pod."),
    "unknown": CategoryInfo("open", "Cause unknown", ""),
    "peer_lost": CategoryInfo("open", "Lost a peer", "Look for the peer that went away, and at its node."),
    "collective_timeout": CategoryInfo(
        "open", "Collective timed out", "Look for a rank that skipped a collective, and check the network."
    ),
    "rendezvous_timeout": CategoryInfo(
        "open", "Rendezvous failed", "Check that every replica starts and can reach the rendezvous address."
    ),
}
