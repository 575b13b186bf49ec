"""What we keep of NVIDIA's DCGM metrics.

`ingest.prometheus` stores these as a job's attachments, so a new field needs a default. `pod` is given as
namespace/name, and is always one of the job's own pods.
"""

from typing import Literal

from msgspec import Struct

from diagnosis.logs.summary import Gpu

SOURCE = "dcgm"

# "silent" means that the GPU stopped reporting while the node's other GPUs went on.
ErrorKind = Literal["xid", "double_bit", "remap_failure", "remapped_row", "nvlink", "silent"]
Measure = Literal["utilisation", "clock", "temperature"]


class GpuError(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something that a GPU newly reported."""

    kind: ErrorKind
    node: str
    gpu: Gpu
    at: float  # the time of the first scrape that showed it
    value: int = 0  # the Xid, or how much the counter grew
    pod: str = ""  # empty if the exporter does not say which GPUs the job had


class HeldMemory(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Memory that was in use on a pod's GPU before the pod started, and was not freed."""

    node: str
    gpu: Gpu
    pod: str
    at: float  # when the pod started
    bytes_used: int
    bytes_total: int
    is_shared: bool = False  # another pod had the GPU too


class Outlier(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The one GPU of a job whose average was far from all the others', over a period that ended `at`."""

    node: str
    gpu: Gpu
    pod: str
    at: float
    measure: Measure
    value: float
    peers: int
    lowest: float  # the lowest and highest values among the peers
    highest: float


class Report(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the metrics showed about one incident or one slowdown."""

    errors: list[GpuError] = []
    held: list[HeldMemory] = []
    in_hang: Outlier | None = None
    in_slowdown: Outlier | None = None


def short_name(gpu: Gpu, node: str) -> str:
    """Such as "GPU 3 of gpu-node-7". The index is the node's, as nvidia-smi shows it there."""
    return f"{gpu.uuid if gpu.index is None else f'GPU {gpu.index}'} of {node}"
