"""How each health agent reports a fault or a repair, as one table. docs/cluster/node-health.md lists the sources.

The first row that matches a report decides, and the site file's rows come first. Reports from unknown agents are
matched by keywords in their names. An Xid or a hardware error in a report's text overrides its row: see `reports.py`.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from diagnosis import site
from diagnosis.categories import Category
from diagnosis.site import Site, SiteCondition

ReportPlace = Literal["condition", "event", "label", "taint"]
Meaning = Literal[
    "fault",  # it stops work, and only a broken node reports it
    "possible",  # it may be harmless, or caused by a job
    "unclear",  # it is a fault only if its text names one
    "repair",  # the agent has taken the node out of service
    "nothing",  # it stops no running job
]


class Row(NamedTuple):
    """`name`, `value` and `reason` are regular expressions, which must match in full, ignoring case."""

    source: str
    place: ReportPlace
    name: str  # a condition's type, an event's reason, or a label's or taint's key
    value: str  # a condition's status, a label's or taint's value, or an event's type
    meaning: Meaning
    summary: str = ""  # completes "<node> reported ..."
    category: Category = "gpu_hardware"
    reason: str = ".*"  # a condition's reason, or an event's message
    site_id: str = ""  # the entry's id, if the row comes from the site file


_NVSENTINEL, _EKS, _GKE, _AKS = "NVSentinel", "the EKS node monitoring agent", "GKE's device plugin", "AKS"
_HYPERPOD, _DETECTOR, _DRA = "HyperPod", "node-problem-detector", "the DRA driver"
_UNKNOWN = "a health check"
_GPU, _LINK = "a GPU fault", "a fault in its network links"
_ANY = ".*"

_KNOWN_AGENTS = (
    Row(_NVSENTINEL, "condition", "SysLogsXIDError", "True", "possible", "an Xid"),
    Row(_NVSENTINEL, "condition", "SysLogsSXIDError|NVSwitch(FatalError|Down)", "True", "fault", "an NVSwitch fault"),
    Row(_NVSENTINEL, "condition", "SysLogsGPUFallenOff", "True", "fault", "a GPU that fell off the bus"),
    Row(_NVSENTINEL, "condition", "GpuMemWatch", "True", "fault", "a fault in a GPU's memory"),
    Row(_NVSENTINEL, "condition", "GpuNvlinkWatch", "True", "fault", "an NVLink error"),
    Row(_NVSENTINEL, "condition", "Gpu(Pcie|Sm|Mcu|Pmu)Watch", "True", "fault", _GPU),
    Row(_NVSENTINEL, "condition", "GpuDriverWatch", "True", "fault", "a fault in the GPU driver", "node_software"),
    Row(_NVSENTINEL, "condition", "Gpu(Thermal|Power)Watch", "True", "possible", "a GPU's heat or power out of range"),
    Row(_NVSENTINEL, "condition", "Gpu(Inforom|Cpuset)Watch|DCGMError|CSPMaintenance", _ANY, "nothing"),
    Row(_NVSENTINEL, "event", ".*Is(Not)?Healthy", _ANY, "nothing"),  # it sends events only for lesser faults
    Row(_NVSENTINEL, "label", r"dgxc\.nvidia\.com/nvsentinel-state", "(?!remediation-succeeded).+", "repair"),
    # The EKS agent's conditions are False when there is a fault.
    Row(_EKS, "condition", "AcceleratedHardwareReady", "False", "unclear", _GPU, reason="DCGMError"),
    Row(_EKS, "condition", "AcceleratedHardwareReady", "False", "fault", _GPU),
    Row(_EKS, "condition", "KernelReady", "False", "possible", "a kernel fault", "node_software"),
    Row(_EKS, "condition", "ContainerRuntimeReady", "False", "possible", "a runtime fault", "node_software"),
    Row(_EKS, "condition", "NetworkingReady", "False", "nothing", reason="IPAMD.*"),  # it only keeps new pods out
    Row(_EKS, "condition", "NetworkingReady", "False", "possible", _LINK, "network"),
    Row(_EKS, "condition", "StorageReady", "False", "possible", "a storage fault", "volume"),
    Row(_EKS, "event", "NetworkingReady", _ANY, "possible", _LINK, "network", reason="EFAErrorMetric.*"),
    Row(_EKS, "event", "AcceleratedHardwareReady", _ANY, "unclear", _GPU, reason="NvidiaXID.*"),
    Row(_EKS, "event", ".*Ready", _ANY, "nothing"),
    Row(_GKE, "condition", "XidCriticalError", "True", "fault", "a critical Xid"),
    Row(_GKE, "event", "XIDError", _ANY, "unclear", "an Xid"),
    Row(_AKS, "condition", "GPUMissing", "True", "fault", "a missing GPU"),
    Row(_AKS, "condition", "NVLink(StatusInactive|Down)", "True", "fault", "an inactive NVLink"),
    Row(_AKS, "condition", "(GPU)?XIDErrors?", "True", "possible", "an Xid"),
    Row(_AKS, "condition", "IBLinkFlapping", "True", "fault", "a flapping InfiniBand link", "network"),
    Row(_HYPERPOD, "condition", "NvidiaError(Reboot|Terminate)", "True", "nothing", reason="XidUserAppError"),
    Row(_HYPERPOD, "condition", "NvidiaError(Reboot|Terminate)", "True", "fault", _GPU),
    Row(_HYPERPOD, "label", r"sagemaker\.amazonaws\.com/fault-reasons", ".*HardwareFailure.*", "possible", _GPU),
    Row(_HYPERPOD, "label", r"sagemaker\.amazonaws\.com/node-health-status", "UnschedulablePending.*", "repair"),
    Row(_HYPERPOD, "taint", r"sagemaker\.amazonaws\.com/node-health-status", _ANY, "repair"),
    Row(_DETECTOR, "condition", "KernelDeadlock", "True", "fault", "a kernel deadlock", "node_software"),
    Row(_DETECTOR, "condition", "ReadonlyFilesystem|XfsShutdown", "True", "fault", "a failed file system", "volume"),
    Row(_DETECTOR, "condition", "CperHardwareErrorFatal", "True", "fault", "a fatal hardware error", "node_lost"),
    Row(_DETECTOR, "event", "KernelOops", _ANY, "possible", "a kernel oops", "node_software"),
    Row("Neuron's problem detector", "condition", "NeuronHealth", "True", "fault", "a fault in a Neuron device"),
    Row("AMD's problem detector", "condition", "AMDGPUProblem", "True", "fault", _GPU),
    Row("AMD's exporter", "label", r"metricsexporter\.amd\.com\.gpu\.\d+\.state", "unhealthy", "fault", _GPU),
    Row("Nebius", "condition", "NebiusGPUError", "True", "fault", _GPU),
    Row("Autopilot", "label", r"autopilot\.ibm\.com/gpuhealth", "EVICT", "fault", "a failed GPU diagnostic"),
    Row("Autopilot", "label", r"autopilot\.ibm\.com/gpuhealth", "ERR", "possible", "a failed GPU check"),
    Row(_DRA, "taint", r"gpu\.nvidia\.com/xid", _ANY, "fault", "an Xid"),
    Row(_DRA, "taint", r"gpu\.nvidia\.com/gpu-lost", _ANY, "fault", "a lost GPU"),
    Row(_DRA, "taint", r"neuron\.aws\.com/device-unhealthy", _ANY, "fault", "a fault in a Neuron device"),
)

_DEVICE = ".*(gpu|nvidia|(?<!pro)xid|nvlink|nvswitch|neuron|(?<!ou)tpu|accelerator|gaudi|habana|dcgm|rowremap)"
_FABRIC = ".*(infiniband|rdma|roce|(?<![a-z])(ib|efa|hca)(link|port|dev|[^a-z]|$))"
_BAD = "unhealthy|not.?healthy|not.?ready|err|fail|fault|problem|issue|lost|missing|fallen|down|broken|unavailable|bad"
_SOUNDS_BAD = f".*({_BAD}|xid|ecc).*"
_FINE = "healthy|ready|(?<!o)ok|passed|succeeded|success|available|working|up|present|loaded|normal|operational"
# Matches GPUsHealthy and NoGPUErrors, but not GPUNotPresent or GPUErrorIsPresent.
_SOUNDS_GOOD = f"((?!.*(un|not.?)({_FINE})|.*({_BAD}).*present).*({_FINE})|(.*has)?no(?!de|t).*({_BAD})[a-z]*)"
# These names are about the monitoring itself, a slow device, or planned work.
_NO_CRASH = ".*(plugin|exporter|service|connect|monitored|throttl|thermal|temperature|upgrad|install|pressure|sbe).*"


def _keyword_rules(topic: str, summary: str, category: Category) -> list[Row]:
    """Rows that guess the meaning of an unknown agent's report, for names that match `topic`."""
    rows: list[tuple[ReportPlace, str, str, str, Meaning]] = [
        # The place, the name, its value, the reason, and what that means.
        ("condition", _NO_CRASH, _ANY, _ANY, "nothing"),
        ("condition", _SOUNDS_GOOD, "False", _ANY, "possible"),
        ("condition", _SOUNDS_GOOD, "True", _ANY, "nothing"),
        ("condition", _ANY, _ANY, _SOUNDS_GOOD, "nothing"),
        ("condition", ".*health", "False", ".*(un|not)healthy", "possible"),
        ("condition", _SOUNDS_BAD, "True", _ANY, "possible"),
        ("condition", _ANY, "True", _SOUNDS_BAD, "possible"),
        ("condition", _ANY, "True", _ANY, "unclear"),
        ("event", _NO_CRASH, _ANY, _ANY, "nothing"),
        ("event", _SOUNDS_BAD, "Warning", _ANY, "possible"),
        ("label", ".*health.*", "unhealthy|failed|faulty", _ANY, "possible"),
        ("taint", ".*(un|not.?)ready", _ANY, _ANY, "nothing"),  # a node has such a taint while it starts
        ("taint", f".*({_BAD}).*", _ANY, _ANY, "possible"),
        ("taint", _ANY, f".*({_BAD}|xid).*", _ANY, "possible"),
    ]
    return [
        Row(_UNKNOWN, place, f"(?={topic}){name}", value, meaning, summary, category, reason)
        for place, name, value, reason, meaning in rows
    ]


_BY_KEYWORD = (
    *_keyword_rules(_FABRIC, _LINK, "network"),
    *_keyword_rules(_DEVICE, _GPU, "gpu_hardware"),
    Row(_UNKNOWN, "condition", f"(?=.*hardware){_SOUNDS_BAD}", "True", "unclear", _GPU),
)


def row_for(place: ReportPlace, name: str, value: str, reason: str = "") -> Row | None:
    return next(
        (
            row
            for row in _rules_for(place, name, site.current())
            if _fits(row.value, value) and _fits(row.reason, reason)
        ),
        None,
    )


def is_read(place: ReportPlace, name: str) -> bool:
    return bool(_rules_for(place, name, site.current()))


@lru_cache(maxsize=4096)  # every node has the same hundred labels
def _rules_for(place: ReportPlace, name: str, current: Site) -> list[Row]:
    """The rows for a name. Keywords are used only if no row lists the name."""
    for rows in ([*map(_from_site, current.node_conditions), *_KNOWN_AGENTS], _BY_KEYWORD):
        if found := [row for row in rows if row.place == place and _fits(row.name, name)]:
            return found
    return []


def _from_site(entry: SiteCondition) -> Row:
    status = entry.status or ("True" if entry.place == "condition" else "*")
    name, value, reason = (site.pattern(f"^{each}$") for each in (entry.type, status, entry.reason))
    summary = entry.summary or f"a fault ({entry.id})"
    return Row(
        _UNKNOWN, entry.place, name, value, entry.meaning, summary, entry.category, reason, site.PREFIX + entry.id
    )


def _fits(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text[:320], re.IGNORECASE | re.DOTALL) is not None
