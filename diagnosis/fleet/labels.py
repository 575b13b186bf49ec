"""What a node's name and labels say of it."""

import re

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}")
_POOLS = (
    "karpenter.sh/nodepool", "karpenter.sh/provisioner-name", "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool",
    "kops.k8s.io/instancegroup",
)  # fmt: skip
_ZONES = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
HOSTNAME = "kubernetes.io/hostname"
_GPU_MODELS = (
    "nvidia.com/gpu.product", "amd.com/gpu.product-name", "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name", "k8s.amazonaws.com/accelerator", "accelerator",
)  # fmt: skip


def is_node_name(name: str | None) -> bool:
    """Whether the text is a valid node name.

    An imported file may hold anything, and names go into URLs and commands.
    """
    return bool(name and _NAME.fullmatch(name))


def pool(labels: dict[str, str]) -> str:
    return next(filter(None, map(labels.get, _POOLS)), "")


def gpu_model(labels: dict[str, str]) -> str:
    return next(filter(None, map(labels.get, _GPU_MODELS)), "")


def zone(labels: dict[str, str]) -> str:
    return next(filter(None, map(labels.get, _ZONES)), "")


def hostname(labels: dict[str, str]) -> str:
    return labels.get(HOSTNAME, "")
