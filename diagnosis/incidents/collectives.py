"""Finds the rank that held up the rest. After a timeout, NCCL logs how many collectives each rank has entered."""

from collections import defaultdict
from typing import NamedTuple

from diagnosis.facts import PodFact
from diagnosis.incidents.gang import Gang
from diagnosis.logs.summary import CollectiveCount


class Straggler(NamedTuple):
    pod: PodFact
    rank: int | None  # None if several in the pod are behind, or if we know its rank only within a process group
    entered: int
    others_entered: int  # the fewest that any rank ahead of it had entered
    logged_by: PodFact
    line: int


def find_straggler(gang: Gang) -> Straggler | None:
    """The pod that entered the fewest collectives in a process group. None unless exactly one pod is behind."""
    groups: dict[str, list[tuple[CollectiveCount, PodFact]]] = defaultdict(list)
    for pod in gang.pods:
        log = gang.log(pod)
        for progress in log.summary.progress if log else ():
            if progress.attempt == gang.attempt(pod).launcher_attempt:
                groups[progress.group].append((progress, pod))
    found = [each for members in groups.values() if (each := _behind(gang, members))]
    if len({each.pod.uid for each in found}) != 1:
        return None
    return found[0] if len({each.rank for each in found}) == 1 else found[0]._replace(rank=None)


def _behind(gang: Gang, members: list[tuple[CollectiveCount, PodFact]]) -> Straggler | None:
    fewest = min(progress.enqueued for progress, _ in members)
    behind = [(progress, pod) for progress, pod in members if progress.enqueued == fewest]
    ahead = [progress.enqueued for progress, _ in members if progress.enqueued > fewest]
    hosts = [_host(gang, progress, pod) for progress, pod in behind]
    if not ahead or hosts[0] is None or any(host is not hosts[0] for host in hosts):
        return None
    progress, logged_by = behind[0]
    # Collectives are queued ahead, so a rank with a shorter queue may still have entered the one that is stuck.
    if all(each.completed is not None and fewest > max(each.completed, 0) for each, _ in members):
        return None
    rank = progress.rank if progress.is_global and len(behind) == 1 else None
    return Straggler(hosts[0], rank, fewest, min(ahead), logged_by, progress.line)


def _host(gang: Gang, progress: CollectiveCount, logged_by: PodFact) -> PodFact | None:
    if not gang.context.logs_for_workers(logged_by):
        return logged_by
    return gang.context.host_of(logged_by, None, progress.rank, gang.at) if progress.is_global else None
