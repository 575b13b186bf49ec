"""Assigns a rank to each match of one attempt, as far as the log allows."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.logs.launchers.base import LAUNCHERS, with_process
from diagnosis.logs.matches import Match
from diagnosis.logs.processes import Process, ProcessIndex
from diagnosis.rulebook import RuleSet

ANONYMOUS = RuleSet[[Sequence[Match]], Sequence[Match]]("Whose is an error that has no prefix?")


def attributed(matches: Sequence[Match]) -> tuple[Sequence[Match], ProcessIndex]:
    matches = LAUNCHERS.revise(matches)
    process_index = ProcessIndex(match.process for match in matches)
    identified = [replace(match, process=process_index.identify(match.process)) for match in matches]
    return ANONYMOUS.revise(identified), process_index


def first_exit(matches: Sequence[Match]) -> Match | None:
    """The launcher's report of the first process to fail, if it says which that was."""
    exits = (match for match in matches if match.role == "exit" and not match.secondary)
    return next((match for match in exits if not match.process.is_anonymous), None)


def is_same(one: Process, other: Process) -> bool:
    return not set(one.keys).isdisjoint(other.keys)


def _is_anonymous_error(match: Match) -> bool:
    return match.role in ("cause", "victim") and match.process.is_anonymous and not match.is_quoted


@ANONYMOUS.rule("error-printed-twice")
def printed_twice(matches: Sequence[Match]) -> list[Match] | None:
    """If a launcher prints the same exception again under a rank, it belongs to that rank."""
    raised = [match for match in matches if match.raised and match.role == "cause"]
    if not any(map(_is_anonymous_error, raised)):
        return None
    writers: dict[str, Process] = {}
    for match in sorted(raised, key=lambda match: match.secondary):
        if not match.process.is_anonymous:
            writers.setdefault(match.text, match.process)
    return [
        with_process(match, writers[match.text]) if _is_anonymous_error(match) and match.text in writers else match
        for match in matches
    ]


@ANONYMOUS.rule("error-of-first-exit")
def of_first_exit(matches: Sequence[Match]) -> list[Match] | None:
    """If only one error has no prefix, it belongs to the first process to fail, unless that process logged another."""
    exit = first_exit(matches)
    if exit is None:
        return None
    errors = [match for match in matches if match.is_error]
    anonymous = [match for match in errors if match.process.is_anonymous]
    has_its_own = any(is_same(match.process, exit.process) for match in errors)
    # With two different errors, we cannot tell which of them ended the first process.
    is_one_error = len({(match.role, match.category, match.raised and match.shape) for match in anonymous}) <= 1
    others_failed = {m.process.pid for m in matches if m.role == "exit" and m.secondary and not m.signal}
    each_has_one = len(anonymous) > len(others_failed - {None})
    if has_its_own or not is_one_error or (others_failed and not each_has_one):
        return None
    return [with_process(match, exit.process) if _may_have_ended(match, exit) else match for match in matches]


def _may_have_ended(error: Match, exit: Match) -> bool:
    on_another_host = bool(error.process.host and exit.process.host) and error.process.host != exit.process.host
    died_otherwise = error.raised and bool(exit.signal)  # an exception ends a process with an exit code
    return _is_anonymous_error(error) and not error.non_fatal and not on_another_host and not died_otherwise
