"""mpirun (Open MPI and MPICH), horovodrun and srun, which gather the output of ranks on many hosts."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.logs.launchers import deepspeed, spawn, torchrun
from diagnosis.logs.launchers.base import LAUNCHERS, with_process
from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import reports
from diagnosis.logs.processes import Process

# fmt: off
_ABORT, _CALLED_ABORT = reports("declare", {
    "mpi_abort was invoked on rank {rank} in communicator mpi_comm_world":
        "MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD",
    "has exited due to process rank {rank} with pid * on node {host}":
        "prterun has exited due to process rank 2 with PID 0 on node worker-2 calling",
})
(_KUBECTL_EXEC,) = reports("exit", {
    "^command terminated with exit code {status}": "command terminated with exit code 137",
})
(_LOST_DAEMON,) = reports("layout", {
    "^remote daemon: * on node {host}": "Remote daemon: [[501,0],2] on node worker-1",
})
SIGNATURES = [
    _KUBECTL_EXEC,
    _LOST_DAEMON,
    *reports("exit", {
        "rank {rank} with pid * on node {host} exited on signal {signal}":
            "mpirun noticed that process rank 3 with PID 0 on node worker-1 exited on signal 9 (Killed).",
        "exited on signal {signal}": "worker-1 exited on signal 11 (Segmentation fault).",
        "^process name: [*,{rank}]$": "Process name: [[16706,1],1]",
        "exit string: * (signal {signal})": "YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Killed (signal 9)",
        "killed by signal: {signal} (": "=   KILLED BY SIGNAL: 9 (Killed)",
        "process {rank} exit with status code {status}": "Process 1 exit with status code 137.",
    }),
    *reports("declare", {
        "detected that one or more processes exited": "mpirun detected that one or more processes exited with non-zero",
        "primary job * terminated normally, but": "Primary job  terminated normally, but 1 process returned",
        "bad termination of one of your": "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
    }),
    _ABORT,
    _CALLED_ABORT,
    *reports("declare", {
        "mpi_abort was invoked": "MPI_ABORT was invoked on rank 1 in communicator MPI COMMUNICATOR 3 SPLIT FROM 0",
    }),
]
# fmt: on
_ONE_ON_EACH_HOST = frozenset([*torchrun.SIGNATURES, *deepspeed.SIGNATURES, *spawn.SIGNATURES])


@LAUNCHERS.rule("mpirun-tags")
def tags(matches: Sequence[Match]) -> list[Match] | None:
    """The number that mpirun or srun puts before a line is its rank, unless it started a launcher on each host."""
    tagged = [match for match in matches if match.process.task]
    starts_launchers = any(match.signature in _ONE_ON_EACH_HOST or match.line.local_rank for match in tagged)
    if not tagged or starts_launchers:
        return None
    # The items of a numbered list look like srun's labels, but no whole traceback is under one number.
    labels_are_ranks = any(map(_has_frames, tagged))
    return [
        _ranked(match) if match.line.task or (match.line.label and labels_are_ranks) else match for match in matches
    ]


def _has_frames(match: Match) -> bool:
    return any(traceback.frames for traceback in match.chain)


def _ranked(match: Match) -> Match:
    return with_process(match, Process(rank=int(match.process.task)))


@LAUNCHERS.rule("mpirun-abort")
def abort(matches: Sequence[Match]) -> list[Match] | None:
    """If only one rank called MPI_Abort it is the one that failed, though mpirun's summary may name another."""
    aborted = {match.process.rank for match in matches if match.signature is _ABORT}
    if len(aborted) != 1:
        return None
    return [replace(match, role="exit") if match.signature is _ABORT else match for match in matches]


@LAUNCHERS.rule("mpirun-lost-daemon")
def lost_daemon(matches: Sequence[Match]) -> list[Match] | None:
    """The exit code that `kubectl exec` passes to mpirun is from the host whose daemon mpirun then lost."""
    hosts = {match.process.host for match in matches if match.signature is _LOST_DAEMON}
    if len(hosts) != 1:
        return None
    worker = Process(host=hosts.pop())
    return [with_process(match, worker) if match.signature is _KUBECTL_EXEC else match for match in matches]
