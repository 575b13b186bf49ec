"""The ways in which a made-up pod fails, each as the traces that it leaves."""

from collections.abc import Callable
from typing import NamedTuple

from ingest.demo.simulation.nodes import Node
from ingest.demo.simulation.objects import HOUR

REPAIR_SECONDS = 5 * HOUR


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    code: str


class Failure(NamedTuple):
    error: str = ""  # the exception that the rank raises. Without one, the pod is stopped from outside
    frames: tuple[Frame, ...] = ()
    local_rank: int = 0  # of the process that raises, which is also the index of its GPU
    warning: str = ""  # a line before the traceback
    exit_code: int = 1
    exit_reason: str = "Error"
    disruption: tuple[str, str] | None = None  # the reason and message of the pod's DisruptionTarget condition
    pod_event: tuple[str, str, str] | None = None  # its component, reason and message
    on_node: Callable[[Node, float], None] | None = None  # adds what the node shows, given the time of the failure


_SITE_PACKAGES = "/opt/conda/lib/python3.11/site-packages"
_MAIN = Frame("/workspace/train.py", 288, "<module>", "main()")
_STEP = Frame("/workspace/train.py", 251, "main", "loss = train_step(model, next(batches))")
_FORWARD = (_MAIN, _STEP, Frame("/workspace/train.py", 204, "train_step", "loss = model(**batch).loss"))
_BACKWARD = (
    _MAIN,
    _STEP,
    Frame("/workspace/train.py", 212, "train_step", "loss.backward()"),
    Frame(f"{_SITE_PACKAGES}/torch/_tensor.py", 648, "backward", "torch.autograd.backward("),
)
_EVICTED = ("EvictionByEvictionAPI", "Eviction API: evicting")


def _reclaim(node: Node, at: float) -> None:
    node.add_event(at - 2, "karpenter", "SpotInterrupted", "Spot interruption warning was triggered", "Warning")
    node.replace(at - 1, "karpenter.sh/disrupted")


def _scale_down(node: Node, at: float) -> None:
    node.add_event(at - 2, "cluster-autoscaler", "ScaleDown", "marked the node as toBeDeleted/unschedulable")
    node.replace(at - 2, "ToBeDeletedByClusterAutoscaler")


# The cluster's faults
GPU_OFF_THE_BUS = Failure(
    "RuntimeError: CUDA error: unspecified launch failure",
    _BACKWARD,
    local_rank=5,
    on_node=lambda node, at: node.report_xid(at - 13, 79, gpu=5, cleared=None),
)
GPU_MEMORY_ERROR = Failure(
    "RuntimeError: CUDA error: uncorrectable ECC error encountered",
    _FORWARD,
    local_rank=2,
    on_node=lambda node, at: node.report_xid(at - 4, 48, gpu=2, cleared=at + REPAIR_SECONDS),
)
LINK_DOWN = Failure(
    "torch.distributed.DistBackendError: NCCL error: unhandled system error, NCCL version 2.26.2",
    _BACKWARD,
    local_rank=3,
    warning="transport/net_ib.cc:203 NCCL WARN NET/IB : mlx5_3:1 Got async event : port error",
)
SPOT_RECLAIM = Failure(
    exit_code=143,
    disruption=_EVICTED,
    pod_event=("karpenter", "Evicted", "Evicted pod: Forceful Termination"),
    on_node=_reclaim,
)
SCALE_DOWN = Failure(
    exit_code=143,
    disruption=_EVICTED,
    pod_event=("cluster-autoscaler", "ScaleDown", "deleting pod for node scale down"),
    on_node=_scale_down,
)
DRAIN = Failure(exit_code=143, disruption=_EVICTED, on_node=lambda node, at: node.cordon(at - 3, at + HOUR))
PREEMPTION = Failure(
    exit_code=143,
    disruption=("PreemptionByScheduler", "default-scheduler: preempting to accommodate a higher priority pod"),
)
STALE_MOUNT = Failure(
    "OSError: [Errno 116] Stale file handle: '/datasets/shards/index.json'",
    (_MAIN, _STEP, Frame("/workspace/data.py", 58, "next_shard", "with open(self.index_path) as index:")),
)

# An outside service's fault
HUB_DOWN = Failure(
    "requests.exceptions.HTTPError: 503 Server Error: Service Unavailable for url: "
    "https://hub.example/api/models/base-tokenizer",
    (
        _MAIN,
        Frame("/workspace/train.py", 231, "main", "tokenizer = download_tokenizer(config.tokenizer)"),
        Frame(f"{_SITE_PACKAGES}/requests/models.py", 1024, "raise_for_status", "raise HTTPError(http_error_msg)"),
    ),
)

# The job's own faults
SHAPE_MISMATCH = Failure(
    "RuntimeError: The size of tensor a (1025) must match the size of tensor b (577) at non-singleton dimension 1",
    (*_FORWARD, Frame("/workspace/model/vision.py", 87, "forward", "tokens = patches + self.position_embedding")),
    local_rank=3,
)
GPU_OUT_OF_MEMORY = Failure(
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.06 GiB. GPU 0 has a total capacity of "
    "79.19 GiB of which 1.42 GiB is free.",
    _FORWARD,
)
OOM_KILL = Failure(exit_code=137, exit_reason="OOMKilled")
MISSING_COLUMN = Failure(
    "KeyError: 'attention_mask'",
    (_MAIN, _STEP, Frame("/workspace/data.py", 112, "collate", 'masks = [row["attention_mask"] for row in rows]')),
    local_rank=6,
)
IN_HOUSE_ERROR = Failure(
    "shardkit.LeaseRevoked: reader lease 4417 was revoked by the coordinator",
    (_MAIN, _STEP, Frame(f"{_SITE_PACKAGES}/shardkit/reader.py", 140, "renew", "raise LeaseRevoked(reason)")),
)

# What the other pods raise once one has gone
PEER_LOST = Failure(
    "torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error, "
    "NCCL version 2.26.2",
    _BACKWARD,
)
