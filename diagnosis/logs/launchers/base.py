"""What the readers of launchers share."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.logs.matches import Match
from diagnosis.logs.processes import Process
from diagnosis.rulebook import RuleSet

# Each rule gets the matches of one attempt, and returns them with what its launcher adds.
LAUNCHERS = RuleSet[[Sequence[Match]], Sequence[Match]]("What does a launcher say of its processes?")


def with_process(match: Match, process: Process) -> Match:
    """A copy of the match, with the gaps in its process filled from `process`."""
    return replace(match, process=match.process.completed_by(process))
