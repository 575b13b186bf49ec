"""How each rank of one attempt ended."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from diagnosis.logs.matches import Match
from diagnosis.logs.processes import ProcessIndex
from diagnosis.logs.summary import Outcome, Processes
from diagnosis.tolerances import LONGEST_STOP

_Role = Literal["cause", "victim", "failed", "stopped", "finished"]
# A rank's own error outranks its launcher's report. "stopped" outranks "failed", since a stopped process exits
# non-zero.
_PRECEDENCE: tuple[_Role, ...] = ("cause", "victim", "stopped", "failed", "finished")
_MOST_OUTCOMES = 32  # for one log, to keep its summary small


class FilteredMatches(NamedTuple):
    """One attempt's matches, at three stages."""

    matches: Sequence[Match]
    not_survived: Sequence[Match]  # without those that the program survived
    relevant: Sequence[Match]  # also without those that only follow from the failure


def processes(
    filtered: FilteredMatches, process_index: ProcessIndex, message: Callable[[Match], str], *, may_be_cut: bool
) -> Processes:
    matches, not_survived, relevant = filtered
    hosts = defaultdict(set)
    for match in matches:
        if match.process.rank is not None:
            hosts[match.process.host].add(match.process.rank)
    by_launcher = [match for match in not_survived if match.role in ("exit", "cleanup", "finished")]
    victims = [match for match in relevant if match.role == "victim" and match.is_firm]
    failed = any(match.role == "exit" for match in matches)
    return Processes(
        ranks=tuple(sorted(set().union(*hosts.values()))),
        first_rank=process_index.first_rank,
        reported=_count(matches),
        hosts=tuple((host, tuple(sorted(ranks))) for host, ranks in hosts.items() if host),
        outcomes=tuple(_outcomes([*relevant, *by_launcher], message))[:_MOST_OUTCOMES],
        may_hide_errors=may_be_cut or any(match.process.rank is None for match in victims),
        teed=any(match.line.local_rank for match in matches),
        succeeded=not failed and any(match.trait == "workers_done" for match in not_survived),
    )


def _count(matches: Sequence[Match]) -> int:
    """How many processes the launcher of this pod lists, by process id or by rank. 0 if its list is cut off."""
    lines = [match for match in matches if match.trait == "roll_call" and not match.process.host]
    # When another pod fails, torchrun stops its processes and starts new ones without logging a failure.
    since = max((match.line.at or 0 for match in lines), default=0) - LONGEST_STOP
    listed = [match.process for match in lines if match.role == "layout" or (match.line.at or 0) >= since]
    pids = {process.pid for process in listed} - {None}
    if any(match.trait == "ends_attempt" and match.process.pid not in pids for match in matches):
        return 0
    return max(len(pids), len({process.rank for process in listed} - {None}))


def _role(match: Match) -> _Role | None:
    if match.role in ("cause", "victim"):
        return match.role if match.is_firm else None
    roles: dict[str, _Role] = {"cleanup": "stopped", "stopped": "stopped", "exit": "failed", "finished": "finished"}
    return "stopped" if match.role == "exit" and match.signal == "SIGTERM" else roles.get(match.role)


def _outcomes(matches: Sequence[Match], message: Callable[[Match], str]) -> Iterator[Outcome]:
    by_role: dict[_Role | None, list[Match]] = defaultdict(list)
    for match in matches:
        by_role[_role(match)].append(match)
    settled: set[int] = set()
    for role in _PRECEDENCE:
        alike: dict[Hashable, dict[int, Match]] = defaultdict(dict)
        for match in by_role[role]:
            rank = match.process.rank
            if rank is not None and rank not in settled:
                settled.add(rank)
                # Victims differ only in whom they lost, and how they noticed.
                alike[match.shape if role == "cause" else match.category][rank] = match
        for ranks in alike.values():
            example = ranks[min(ranks)]
            yield Outcome(tuple(sorted(ranks)), role, example.category, message(example), example.line.number)
