"""Works out which process is which.

A log names one process in many ways: torch prints its rank, torchrun its local rank and process id, and Ray its address
and process id. A `ProcessIndex` joins the names that appear together, so that any of them leads to the rank.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

_Key = tuple[str, str, int]


class Process(Struct, frozen=True):
    """What is known of one process's identity. Any part may be unknown."""

    rank: int | None = None
    local_rank: int | None = None
    pid: int | None = None
    host: str = ""  # a name or an address. Empty for the pod whose log this is
    task: str = ""  # mpirun's number for the launcher that started it, where there is one on each host

    @property
    def keys(self) -> list[_Key]:
        """The keys that each identify this process. Process ids and local ranks are unique only within a host."""
        scope = self.host or self.task
        names = (("rank", "", self.rank), ("local rank", scope, self.local_rank), ("pid", scope, self.pid))
        return [(kind, where, number) for kind, where, number in names if number is not None]

    @property
    def is_anonymous(self) -> bool:
        return self.rank is None and self.local_rank is None and self.pid is None

    def completed_by(self, other: "Process") -> "Process":
        return Process(
            rank=other.rank if self.rank is None else self.rank,
            local_rank=other.local_rank if self.local_rank is None else self.local_rank,
            pid=other.pid if self.pid is None else self.pid,
            host=self.host or other.host,
            task=self.task or other.task,
        )


class ProcessIndex:
    """The processes of one attempt."""

    def __init__(self, sightings: Iterable[Process]) -> None:
        self._known: dict[_Key, Process] = {}
        offsets: dict[str, set[int]] = defaultdict(set)
        for sighting in dict.fromkeys(sightings):
            process = self._joined(sighting)
            self._known.update(dict.fromkeys(process.keys, process))
            if process.rank is not None and process.local_rank is not None:
                offsets[process.host or process.task].add(process.rank - process.local_rank)
        # The ranks on one host are consecutive. Two offsets would show that the log mixes hosts without naming them.
        self._first_ranks = {scope: min(found) for scope, found in offsets.items() if len(found) == 1}

    @property
    def first_rank(self) -> int | None:
        """The rank whose local rank is 0, in the pod that wrote this log."""
        return self._first_ranks.get("")

    def identify(self, sighting: Process) -> Process:
        """The same process, with all that is known of it."""
        process = self._joined(sighting)
        first_rank = self._first_ranks.get(process.host or process.task)
        if first_rank is None:
            return process
        if process.rank is None and process.local_rank is not None:
            return self._joined(replace(process, rank=first_rank + process.local_rank))
        if process.local_rank is None and process.rank is not None and process.rank >= first_rank:
            return self._joined(replace(process, local_rank=process.rank - first_rank))
        return process

    def _joined(self, process: Process) -> Process:
        for key in process.keys:
            if known := self._known.get(key):
                process = process.completed_by(known)
        return process
