"""`torch.multiprocessing.spawn`, which numbers its processes as local ranks are numbered."""

from collections.abc import Sequence
from itertools import pairwise

from diagnosis.logs.launchers.base import LAUNCHERS, with_process
from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import reports

# fmt: off
(_HEADING,) = reports("layout", {
    "-- process {local_rank} terminated with the following error": "-- Process 1 terminated with the following error:",
})
SIGNATURES = [
    _HEADING,
    *reports("declare", {
        "processraisedexception": "torch.multiprocessing.spawn.ProcessRaisedException:",
    }),
    *reports("cleanup", {
        "terminating process {pid} via signal": "Terminating process 61 via signal SIGTERM",
    }),
    *reports("exit", {
        "process {local_rank} terminated with signal {signal}":
            "ProcessExitedException: process 0 terminated with signal SIGKILL",
        "terminated with signal {signal}": "Program terminated with signal SIGSEGV",
        "process {local_rank} terminated with exit code {status}": "Exception: process 0 terminated with exit code 1",
        "process * terminated with exit code {status}": "Process worker terminated with exit code 1",
    }),
]
# fmt: on


@LAUNCHERS.rule("spawn-heading")
def heading(matches: Sequence[Match]) -> list[Match]:
    """The exception that follows "Process 1 terminated with the following error" is that process's."""
    read = list(matches[:1])
    for before, match in pairwise(matches):
        is_its_error = before.signature is _HEADING and match.raised
        read.append(with_process(match, before.process) if is_its_error else match)
    return read
