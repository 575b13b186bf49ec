"""Rules that lower the confidence, because the winner's evidence is ambiguous or other evidence is missing."""

from math import inf

from diagnosis.arguments import Argument, Candidate, doubt
from diagnosis.incidents.evidence import Choice
from diagnosis.pods import has_status
from diagnosis.signals import BEFORE_START, Signal, pointing_at, step
from diagnosis.stages import ASSESSMENTS
from diagnosis.times import duration
from diagnosis.tolerances import CASCADE, CLEAR_LEAD, STAMP


@ASSESSMENTS.rule("another-reading")
def another_reading(choice: Choice) -> Argument | None:
    """If the evidence allows another explanation, the verdict says which, and confidence is at most medium."""
    signal = choice.winner.signal
    return doubt(step("missing", signal.doubt, None, signal.pod)) if signal.ambiguous else None


@ASSESSMENTS.rule("long-before-any-failure")
def long_before_any_failure(choice: Choice) -> Argument | None:
    """If the error came over a minute before any pod failed, the program may have handled it. Confidence is at most
    medium.
    """
    signal = choice.winner.signal
    lead = choice.incident.began - signal.at
    if not signal.non_fatal or lead <= CASCADE:
        return None
    text = f"That was {duration(lead)} before any pod failed, so it may have been handled."
    return doubt(pointing_at(signal, "log", text))


@ASSESSMENTS.rule("earlier-exit-unexplained")
def earlier_exit_unexplained(choice: Choice) -> Argument | None:
    """If another pod failed no later for an unknown reason, it may be the real cause. It is shown as a rival, and
    confidence is at most medium.
    """
    first, context = choice.winner.signal, choice.incident.context
    if first.estimated or first.pod is None:
        return None
    # An exit is stamped in whole seconds, and some time after the error that led to it.
    margin = STAMP if first.basis == "log" or first.category == "killed" else -CLEAR_LEAD
    for other in choice.incident.with_role("unexplained"):
        pod = other.pod
        if pod and pod is not first.pod and other.at < first.at + margin and not context.kind.is_launcher(pod):
            text = f"{pod.name} failed no later, and nothing says why: it could be the real cause."
            rival = Candidate(other, pod).as_rival(f"The end of {pod.name}'s log, if a log store still has it.")
            return doubt(step("missing", text, other.at, pod, other.attempt), rival=rival)
    return None


@ASSESSMENTS.rule("peers-failed-long-before")
def peers_failed_long_before(choice: Choice) -> Argument | None:
    """If other pods began to fail over a minute before this error, it may not be what stopped them. Confidence is at
    most medium.
    """
    first = choice.winner.signal
    if first.estimated or first.pod is None or not has_status(first.pod):
        return None
    began = min((other.at for other in choice.incident.with_role("victim") if other.pod is not first.pod), default=inf)
    if began >= first.at - CASCADE:
        return None
    return doubt(step("log", f"Its peers had begun to fail {duration(first.at - began)} before it showed this.", began))


def _may_follow_a_lost_peer(signal: Signal) -> bool:
    """Whether the failure could be a result of losing a peer, which can crash a process or garble what it reads."""
    return signal.basis != "cluster" and signal.attempt.launcher_attempt != BEFORE_START


@ASSESSMENTS.rule("peer-went-unwatched")
def peer_went_unwatched(choice: Choice) -> Argument | None:
    """If another pod disappeared while the cluster was not being watched, it may have failed or been removed first.
    Confidence is at most medium.
    """
    first, context = choice.winner.signal, choice.incident.context
    if not _may_follow_a_lost_peer(first):
        return None
    peers = filter(None, (context.pod_of(replica, first.at) for replica in context.replicas))
    peer = next((pod for pod in peers if pod is not first.pod and context.unseen_since(pod) < first.at), None)
    if peer is None:
        return None
    text = f"{peer.name} went while we were not watching, and may have failed or been removed first."
    return doubt(step("missing", text, None, peer))


@ASSESSMENTS.rule("replica-not-in-evidence")
def replica_not_in_evidence(choice: Choice) -> Argument | None:
    """If a replica's pod is missing from the evidence, it may have been evicted first. That lowers confidence when the
    error is a native crash, or when the controller counted more failures than were seen.
    """
    first, context = choice.winner.signal, choice.incident.context
    lacks_a_replica = context.ending is not None and len(context.replicas) < context.size
    if not lacks_a_replica or not _may_follow_a_lost_peer(first):
        return None
    counted_unseen = any(top.seen < top.counted for top in context.tally.counters[:1])
    never_created = context.facts.root.seen < first.at - CASCADE and not context.gaps
    if not counted_unseen and (first.category != "native_crash" or never_created):
        return None
    return doubt(
        step("missing", "A replica's pod is not among the evidence, and may have failed or been removed first.")
    )


@ASSESSMENTS.rule("killer-unknown")
def killer_unknown(choice: Choice) -> Argument | None:
    """If a process died of SIGKILL and nothing shows who sent it, confidence is at most medium."""
    signal = choice.winner.signal
    if signal.category != "killed" or signal.ambiguous:
        return None
    text = "Nothing says who sent the SIGKILL. Most often it is the kernel, for want of memory."
    return doubt(step("missing", text, None, signal.pod))


@ASSESSMENTS.rule("machine-may-be-at-fault")
def machine_may_be_at_fault(choice: Choice) -> Argument | None:
    """If a native crash is of a kind that broken hardware also causes, confidence is at most medium, unless a pod on
    another node crashed too.
    """
    signal = choice.winner.signal
    if (
        signal.logged_error is None
        or not signal.logged_error.doubt
        or signal.ambiguous
        or signal.category != "native_crash"
    ):
        return None
    nodes = {other.pod.node for other in choice.others if other.pod and other.signal.category == signal.category}
    is_on_one_node = nodes <= {"", signal.pod.node if signal.pod else ""}
    return doubt(step("missing", signal.logged_error.doubt, None, signal.pod)) if is_on_one_node else None
