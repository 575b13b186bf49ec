"""Where a candidate's process ran: in which pod, and as which rank."""

from msgspec.structs import replace

from diagnosis.arguments import Argument, Candidate, note
from diagnosis.context import JobContext
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.pods import main_container
from diagnosis.rulebook import RuleSet
from diagnosis.signals import BEFORE_START, step

HOSTS = RuleSet[[Candidate, JobContext], Candidate]("In which pod did the process run?", Candidate.credited)
RANKS = RuleSet[[IncidentEvidence, Candidate], Argument]("Which rank was it, if no line says?", Argument.credited)


@HOSTS.rule("error-passed-on")
def passed_on(candidate: Candidate, context: JobContext) -> Candidate | None:
    """If a launcher's log relays an error and names a host, an address or a rank, the error belongs to that pod."""
    signal = candidate.signal
    host = context.host_of(signal.pod, signal.peer, signal.place.rank, signal.at) if signal.basis == "log" else None
    if host is None:
        return None
    if host is signal.pod:
        return candidate
    source = signal.pod.name if signal.pod else "the controller"
    text = f"That is from a process in {host.name}; {source} only passes its output on."
    argument = note(step("log", text, None, signal.pod, signal.attempt if signal.pod else None, signal.line))
    return replace(candidate, pod=host, arguments=(*candidate.arguments, argument))


@HOSTS.rule("error-of-unnamed-worker")
def of_unnamed_worker(candidate: Candidate, context: JobContext) -> Candidate | None:
    """If a launcher reports a failed process without saying where it ran, no pod is named. The
    launcher is not blamed.
    """
    signal, launcher = candidate.signal, candidate.signal.pod
    if launcher is None or signal.basis != "log" or not context.logs_for_workers(launcher):
        return None
    if not (signal.declared or signal.peer or signal.place.rank is not None):
        return None
    text = f"The log of {launcher.name} does not say on which worker that happened."
    argument = note(step("missing", text, None, launcher))
    return replace(candidate, pod=None, arguments=(*candidate.arguments, argument))


def _is_process_failure(candidate: Candidate) -> bool:
    """Whether one training process failed, as opposed to the pod as a whole."""
    signal, pod = candidate.signal, candidate.signal.pod
    if (
        pod is None
        or signal.basis == "cluster"
        or signal.role != "cause"
        or signal.attempt.launcher_attempt == BEFORE_START
    ):
        return False
    error = signal.logged_error
    if error and error.doubt and not error.signature:  # it may have been handled, or be another rank's
        return False
    return signal.attempt.container == main_container(pod) or not pod.containers


@RANKS.rule("only-silent-rank-in-pod")
def only_silent_rank(incident: IncidentEvidence, candidate: Candidate) -> Argument | None:
    """If the error names no rank, it belongs to the pod's only rank, or to the only rank there that did not report a
    lost peer.
    """
    rank_table, pod = incident.rank_table, candidate.signal.pod
    silent = rank_table.silent(pod) if pod and _is_process_failure(candidate) else None
    if pod is None or silent is None or len(silent) != 1 or rank_table.host(silent[0]) is not candidate.pod:
        return None
    (rank,) = silent
    only = (
        "the only rank there" if len(rank_table.ranks(pod)) == 1 else "the only rank there that complained of no peer"
    )
    evidence = step("log", f"Rank {rank.number} is {only}.", None, pod, candidate.signal.attempt)
    return Argument("note", [evidence], place=rank_table.place(rank))
