"""torchrun, which Accelerate and Flyte's elastic tasks also start their processes with."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.logs.launchers.base import LAUNCHERS, with_process
from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import group, reports
from diagnosis.logs.processes import Process

# fmt: off
_OTHER_FAILURES, _ENTRY = reports("layout", {
    "^failures:$": "Failures:",
    "^rank*: {rank} (local_rank: {local_rank})": "rank      : 3 (local_rank: 1)",
})
(_ROOT_CAUSE,) = reports("declare", {
    "^root cause (first observed failure)": "Root Cause (first observed failure):",
})
SIGNATURES = [
    _ROOT_CAUSE,
    _OTHER_FAILURES,
    _ENTRY,
    *reports("cleanup", trait="roll_call", examples={
        "sending process {pid} closing signal": "Sending process 61 closing signal SIGTERM",
        "closing process {pid} via signal": "Closing process 61 via signal SIGTERM",
        "unable to shutdown process {pid} via": "Unable to shutdown process 61 via 15, forcefully exiting via 9",
    }),
    *reports("restart", {
        "will restart worker group": "[default] Worker group FAILED. 2/3 attempts left; will restart worker group",
    }),
    *reports("exit", trait="ends_attempt", examples={
        "failed (exitcode: {status}) local_rank: {local_rank} (pid: {pid})":
            "failed (exitcode: -9) local_rank: 0 (pid: 71)",
        "failed (exitcode: {status})": "failed (exitcode: -11)",
    }),
    *reports("exit", trait="roll_call", examples={
        "^exitcode*: {status} (pid: {pid})": "exitcode  : -9 (pid: 71)  (SIGKILL)",
    }),
    *reports("exit", {
        "signal {signal} (sig*) received by pid {pid}": "traceback : Signal 9 (SIGKILL) received by PID 71",
    }),
    *reports("declare", {
        "childfailederror": "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:",
    }),
    *group("bystander", "peer_lost", "sure", trait="workers_done", examples={
        "error waiting on exit barrier": "Error waiting on exit barrier. Elapsed: 300.1 seconds",
    }),
    *group("stopped", "terminated", "sure", frames=("in _exit_barrier",), trait="workers_done", examples={
        "process * got signal: ": "SignalException: Process 14 got signal: 15",
    }),
    *group("stopped", "terminated", "sure", trait="launcher_signalled", examples={
        "death signal, shutting down": "Received 15 death signal, shutting down workers",
        "process * got signal: ": "SignalException: Process 14 got signal: 15",
    }),
]
# fmt: on


@LAUNCHERS.rule("torchrun-summary")
def summary(matches: Sequence[Match]) -> list[Match]:
    """In torchrun's summary, each exit and error is that of the rank above it, and only the root cause came first."""
    read = []
    entries: dict[tuple[str, ...], Process] = {}  # by writer, since a log may gather several torchruns
    listing_others: set[tuple[str, ...]] = set()
    root_causes = {match.line.writer_key: match.line.number for match in matches if match.signature is _ROOT_CAUSE}
    for match in matches:
        writer_key = match.line.writer_key
        if match.role == "declare" or match.trait == "ends_attempt":
            entries.pop(writer_key, None)
            listing_others.discard(writer_key)
        elif match.signature is _OTHER_FAILURES:
            listing_others.add(writer_key)
        elif match.signature is _ENTRY:
            entries[writer_key] = match.process
            if match.line.number < root_causes.get(writer_key, 0):  # the heading of the others may be cut off
                listing_others.add(writer_key)
        elif writer_key in entries and (match.is_exit or match.raised):
            match = with_process(match, entries[writer_key])
        read.append(replace(match, secondary=True) if writer_key in listing_others else match)
    return read


@LAUNCHERS.rule("torchrun-role-called-rank")
def role_called_rank(matches: Sequence[Match]) -> list[Match] | None:
    """Under `--role rank --tee`, as in torchtitan, a `[rank0]:` that is below the pod's ranks is a local rank."""
    own = (match for match in matches if not match.line.host and not match.process.task)
    with_both = (match.process for match in own if match.signature is _ENTRY or match.line.local_rank)
    offsets = {p.rank - p.local_rank for p in with_both if p.rank is not None and p.local_rank is not None}
    if len(offsets) != 1:
        return None
    (first_rank,) = offsets
    return [_as_local(match) if match.line.rank and int(match.line.rank) < first_rank else match for match in matches]


def _as_local(match: Match) -> Match:
    return replace(match, process=replace(match.process, rank=None, local_rank=int(match.line.rank)))
