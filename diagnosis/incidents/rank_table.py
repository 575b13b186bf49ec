"""Which ranks ran in each pod, and which of them logged an error.

A log names only the ranks that printed something or that its launcher mentioned. The rest are worked out from how
launchers number ranks: every pod has the same number of them, and they are consecutive.
"""

from functools import cached_property
from itertools import count, takewhile
from typing import NamedTuple

from diagnosis.facts import PodFact
from diagnosis.incidents.gang import Gang
from diagnosis.logs.summary import Outcome, Peer, Place, Processes


class Rank(NamedTuple):
    number: int
    logged_by: PodFact  # the pod whose log would show its errors
    outcome: Outcome | None  # None if the log does not show how it ended

    @property
    def is_silent(self) -> bool:
        return self.outcome is None or self.outcome.role not in ("cause", "victim")

    @property
    def role(self) -> str:
        return self.outcome.role if self.outcome else ""


class RankTable:
    def __init__(self, gang: Gang) -> None:
        self._gang, self._context = gang, gang.context
        with_logs = [pod for pod in gang.pods if gang.log(pod)]
        self._pods = {pod.uid: pod for pod in with_logs}
        self._processes = {pod.uid: self._read(pod) for pod in with_logs}

    def processes(self, pod: PodFact) -> Processes:
        return self._processes.get(pod.uid) or Processes()

    def ranks(self, pod: PodFact) -> list[Rank]:
        """All the ranks whose output goes to the pod's log. Empty unless we know them all."""
        outcomes = {rank: outcome for outcome in self.processes(pod).outcomes for rank in outcome.ranks}
        return [Rank(number, pod, outcomes.get(number)) for number in self._rank_numbers(pod)]

    def silent(self, pod: PodFact) -> list[Rank] | None:
        """The ranks that logged no error. None if the log may not show every rank's errors."""
        ranks = self.ranks(pod)
        if not ranks or self.processes(pod).may_hide_errors or self._shows_one_local_rank:
            return None
        return [rank for rank in ranks if rank.is_silent]

    def exited_unreported(self, rank: Rank) -> bool:
        """Whether the rank exited with 0. A launcher lists each process that fails or is stopped, and omits those."""
        processes = self.processes(rank.logged_by)
        # Without the launcher's summary, the list may be cut off or omit a process that failed a moment before.
        has_summary = processes.first_rank is not None
        return has_summary and 0 < processes.reported < self._per_pod and rank.number not in processes.ranks

    def host(self, rank: Rank) -> PodFact | None:
        """The pod in which the rank ran, or None if a launcher's log does not say."""
        pod = rank.logged_by
        name = next((host for host, ranks in self.processes(pod).hosts if rank.number in ranks), None)
        named = self._context.host_of(pod, Peer(host=name) if name else None, rank.number, self._gang.at)
        return named or (None if self._context.logs_for_workers(pod) else pod)

    def place(self, rank: Rank) -> Place:
        first = self.processes(rank.logged_by).first_rank
        return Place(rank=rank.number, local_rank=None if first is None else rank.number - first)

    def _read(self, pod: PodFact) -> Processes:
        log = self._gang.log(pod)
        assert log is not None
        failed_attempts = log.summary.failed_attempts
        if pod.uid in self._gang.first_signals:
            number = self._gang.attempt(pod).launcher_attempt
        else:
            number = sum(each.restarted for each in failed_attempts)
        return failed_attempts[number].processes if 0 <= number < len(failed_attempts) else log.summary.processes

    @cached_property
    def _workers(self) -> list[PodFact]:
        """The pods whose logs show their own ranks."""
        return [pod for pod in self._pods.values() if not self._has_combined_log(pod)]

    @cached_property
    def _shows_one_local_rank(self) -> bool:
        """Whether logs seem limited to one local rank. `--local-ranks-filter` hides the other ranks' errors."""
        if self._per_pod < 2 or not any(self.processes(pod).teed for pod in self._workers):
            return False
        with_errors = {
            index for pod in self._workers for index, rank in enumerate(self.ranks(pod)) if not rank.is_silent
        }
        return len(with_errors) < 2

    def _has_combined_log(self, pod: PodFact) -> bool:
        """Whether the pod's log holds the output of processes in other pods."""
        return self._context.logs_for_workers(pod) or len(self.processes(pod).hosts) > 1

    @cached_property
    def _per_pod(self) -> int:
        """How many ranks each pod runs. It is 0 unless a launcher has counted them and all pods are alike."""
        counted = max((self.processes(pod).reported for pod in self._workers), default=0)
        fits_all = all(_span(self.processes(pod)) <= counted for pod in self._workers)
        are_alike = len({pod.gpus for pod in self._workers}) == 1
        return counted if fits_all and are_alike else 0

    def _rank_numbers(self, pod: PodFact) -> tuple[int, ...]:
        processes = self.processes(pod)
        if self._has_combined_log(pod):
            return self._ranks_of_combined_log(processes)
        if not self._per_pod:
            all_are_named = processes.reported == len(processes.ranks)
            return processes.ranks if all_are_named else ()
        if len(processes.ranks) == self._per_pod:
            return processes.ranks
        return self._consecutive_ranks(processes) if processes.ranks else self._unclaimed_ranks(pod)

    def _ranks_of_combined_log(self, processes: Processes) -> tuple[int, ...]:
        """An MPI job's ranks follow from its spec. Other launchers list theirs in the log."""
        replica_of, replicas = self._context.kind.replica_of_rank, self._context.replicas
        in_spec = tuple(takewhile(lambda rank: replica_of(rank) in replicas, count()))
        return in_spec if set(processes.ranks) <= set(in_spec) else processes.ranks

    def _consecutive_ranks(self, processes: Processes) -> tuple[int, ...]:
        first = processes.first_rank
        if first is None:
            first = processes.ranks[0] - processes.ranks[0] % self._per_pod
        block = range(first, first + self._per_pod)
        return tuple(block) if all(rank in block for rank in processes.ranks) else ()

    def _unclaimed_ranks(self, pod: PodFact) -> tuple[int, ...]:
        """If this is the only pod whose log names no rank, it has the ranks that no other pod has."""
        others = [other for other in self._gang.pods if other is not pod]
        if len(others) + 1 != self._context.size or not all(self.processes(other).ranks for other in others):
            return ()
        taken = {rank for other in others for rank in self._rank_numbers(other)}
        left = tuple(rank for rank in range(self._per_pod * self._context.size) if rank not in taken)
        return left if len(left) == self._per_pod else ()


def _span(processes: Processes) -> int:
    """The fewest ranks that the pod can have, given those that its log names."""
    if not processes.ranks:
        return 0
    lowest = processes.ranks[0] if processes.first_rank is None else processes.first_rank
    return processes.ranks[-1] - lowest + 1
