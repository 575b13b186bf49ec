"""A fault and a repair, in the same terms whichever agent reports them."""

from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.logs.summary import Gpu


class NodeFault(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A span of time in which a node, or one of its devices, was reported broken."""

    node: str
    source: str  # who reported it, such as "NVSentinel"
    category: Category  # gpu_hardware, node_software, node_lost, network or volume
    summary: str  # in our words, such as "Xid 79 (the GPU fell off the bus)"
    message: str = ""  # in the source's words
    start: float
    end: float | None = None  # None while it lasts
    dated: bool = True  # if not, it comes from a snapshot that does not say when it began, and `start` means nothing
    time_is_rough: bool = False  # `start` is worked out from the age that kubectl printed
    last_event: float | None = None  # the time of the latest event about it. Events never say that a fault is over
    sure: bool = True  # if not, a working node or a job's own mistake can give the same report
    rule: str = ""  # the id of the site file's entry that matched it
    xid: int | None = None
    gpu: Gpu | None = None
    pod: str = ""  # as namespace/name, the pod that held the device, where the source says

    @property
    def is_only_an_event(self) -> bool:
        return self.last_event is not None and self.end == self.last_event

    @property
    def cleared_at(self) -> float | None:
        """When the fault ended. None while it lasts, or if only events report it."""
        return None if self.is_only_an_event else self.end


class Repair(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A span of time in which an agent kept a node out of service for repair."""

    node: str
    source: str
    stage: str  # the latest, in the agent's words, such as "remediating"
    start: float
    end: float | None = None
