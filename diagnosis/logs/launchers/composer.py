"""Composer's launcher, which shows only the first rank's output until a process fails, and then prints the others'."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.logs.launchers.base import LAUNCHERS, with_process
from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import reports
from diagnosis.logs.processes import Process

# fmt: off
_BEGIN, _END = reports("layout", {
    "--begin global rank {rank} ": "----------Begin global rank 3 STDERR----------",
    "--end global rank {rank} ": "----------End global rank 3 STDERR----------",
})
_CRASHED, _EXITED = reports("exit", {
    "^rank {rank} crashed with exit code {status}": "ERROR:composer.cli.launcher:Rank 3 crashed with exit code 1.",
    "global rank {rank} (pid {pid}) exited with code {status}": "Global rank 3 (PID 71) exited with code 1",
})
SIGNATURES = [
    _BEGIN,
    _END,
    _CRASHED,
    _EXITED,
    *reports("cleanup", {
        "kill*global rank {rank} (pid {pid}) with sigterm": "Killing global rank 2 (PID 70) with SIGTERM",
        "seconds for all training processes to terminate":
            "Waiting up to 30 seconds for all training processes to terminate.",
    }),
    *reports("finished", {
        "^rank {rank} finished successfully.": "INFO:composer.cli.launcher:Rank 3 finished successfully.",
    }),
]
# fmt: on


@LAUNCHERS.rule("composer-output")
def output(matches: Sequence[Match]) -> list[Match]:
    """What Composer prints between "Begin global rank 3" and its end is that rank's."""
    read = []
    writer: Process | None = None
    for match in matches:
        if match.signature in (_BEGIN, _END):
            writer = match.process if match.signature is _BEGIN else None
        read.append(with_process(match, writer) if writer else match)
    return read


@LAUNCHERS.rule("composer-first-crash")
def first_crash(matches: Sequence[Match]) -> list[Match] | None:
    """Composer names the rank that crashed first, and stops the others before it lists their exits."""
    first = next((match.process.rank for match in matches if match.signature is _CRASHED), None)
    if first is None:
        return None
    return [
        replace(match, role="cleanup") if match.signature is _EXITED and match.process.rank != first else match
        for match in matches
    ]
