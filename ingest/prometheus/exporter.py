"""The names that NVIDIA's dcgm-exporter gives its metrics and labels, and how a scrape may rename them."""

import re
from collections.abc import Collection, Iterable, Mapping

from diagnosis.health.dcgm import ErrorKind, Measure
from diagnosis.logs.summary import Gpu

XID = "DCGM_FI_DEV_XID_ERRORS"  # the number of the last Xid, which stays until the next
COUNTERS: dict[ErrorKind, str] = {
    "double_bit": "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL",
    "remap_failure": "DCGM_FI_DEV_ROW_REMAP_FAILURE",
    "remapped_row": "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS",
    "nvlink": "DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL",  # not its CRC errors and replays, which a link corrects
}
# In MiB. Every GPU and MIG slice has these, so the first also shows that a GPU is reporting.
MEMORY_USED = "DCGM_FI_DEV_FB_USED"
MEMORY_FREE = "DCGM_FI_DEV_FB_FREE"
MEASURES: dict[Measure, str] = {
    "utilisation": "DCGM_FI_DEV_GPU_UTIL",
    "clock": "DCGM_FI_DEV_SM_CLOCK",
    "temperature": "DCGM_FI_DEV_GPU_TEMP",
}

# The exporter uses one of the first two, depending on its version. Sites add the others when they scrape.
NODE_LABELS = ("Hostname", "hostname", "node", "kubernetes_node")
UUID_LABELS = ("UUID", "uuid")
GPU_LABELS = ("gpu", *UUID_LABELS, "pci_bus_id", "modelName")
# A pod's namespace and name. A scrape that adds `pod` for the exporter's pod renames the exporter's to `exported_pod`.
POD_LABELS = (("exported_namespace", "exported_pod"), ("pod_namespace", "pod_name"), ("namespace", "pod"))

Labels = Mapping[str, str]


def gpu_of(labels: Labels) -> Gpu:
    """Leaves out a label that does not look like what it should be."""
    index = _like(r"[0-9]{1,3}", labels.get("gpu"))
    return Gpu(
        index=None if index is None else int(index),
        uuid=_like(r"GPU-[0-9a-fA-F-]{1,40}", labels.get("UUID") or labels.get("uuid")),
        pci=_like(r"[0-9a-fA-F:.]{7,20}", labels.get("pci_bus_id")),
    )


def identity(labels: Labels) -> str:
    """Identifies a GPU within its node, by UUID if possible: indexes shift when a GPU is lost."""
    gpu = gpu_of(labels)
    return gpu.uuid or ("" if gpu.index is None else str(gpu.index))


class PodLabels:
    """Reads which pod had a GPU, from whichever pod labels one node's series use."""

    def __init__(self, of_node: Iterable[Labels], own: Collection[str]) -> None:
        present = {name for labels in of_node for name in labels}
        self._namespace, self._name = next((pair for pair in POD_LABELS if pair[1] in present), POD_LABELS[-1])
        self._own = own

    def pod(self, labels: Labels) -> str:
        """The pod as namespace/name, or "" if no pod had the GPU."""
        name = labels.get(self._name, "")
        pod = f"{labels.get(self._namespace, '')}/{name}"
        is_the_exporter = self._name == "pod" and "dcgm" in name and pod not in self._own
        return pod if name and not is_the_exporter else ""


def _like(pattern: str, text: str | None) -> str | None:
    return text if text and re.fullmatch(pattern, text) else None
