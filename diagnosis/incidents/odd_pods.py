"""The pod that stands out when all the others show only symptoms."""

from diagnosis.arguments import Argument, Candidate, gap, note
from diagnosis.detectors import starts
from diagnosis.facts import PodFact
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.incidents.gang import Gang
from diagnosis.incidents.inference import inferred, named_pod, odd_pod
from diagnosis.pods import has_status, main_runs
from diagnosis.signals import pointing_at, step
from diagnosis.tolerances import CLOCK_TOLERANCE, EVIDENCE_DUE


def never_started(incident: IncidentEvidence) -> Candidate | None:
    """If a pod had not started when the first symptom appeared, its peers were waiting for it. It is the first failure,
    even if it started later.
    """
    gang, context = incident.gang, incident.context
    late = [pod for pod in gang.others if has_status(pod) and not gang.had_started(pod)]
    late = [pod for pod in late if context.unseen_since(pod) > gang.at]
    if not late:
        return None
    pod = late[0]
    others = Argument("note", tied_with=[other.name for other in late[1:]], same_error_pods=len(late))
    blocker = starts.find_blocker(context, pod)
    if blocker is None:
        evidence = note(step("condition", f"{pod.name} had not started by then.", None, pod))
        return inferred(incident, pod, "unknown", "Had not started when its peers gave up waiting", evidence, others)
    arguments = [note(*gang.main_signal.steps[:1]), others, Argument("proves_category")]
    if len(late) == 1 and any(symptom.category == "rendezvous_timeout" for symptom in gang.symptoms):
        arguments.append(Argument("proves_place"))
    return Candidate(starts.as_signal(context, pod, blocker), pod, arguments=tuple(arguments))


def named_by_peers(incident: IncidentEvidence) -> Candidate | None:
    """If the victims' errors name one peer, and that peer logged no such error itself, it is the first failure."""
    gang = incident.gang
    named = named_pod(gang)
    if named is None:
        return None
    pod, victim = named
    if not gang.log(pod) and any(map(gang.log, gang.others)):
        return None  # the pod may be one more victim, whose log we lack
    text = f"{victim.pod.name if victim.pod else 'A peer'} names {pod.name} as the peer that it lost."
    evidence = pointing_at(victim, "log", text)
    return odd_pod(incident, pod, note(evidence) if gang.log(pod) else gap(evidence))


def only_silent_pod(incident: IncidentEvidence) -> Candidate | None:
    """If exactly one pod logged no error while the others did, it is the first failure. A pod whose log is missing does
    not count as silent.
    """
    gang = incident.gang
    quiet = _quiet(gang)
    unread = [pod for pod in gang.others if not gang.log(pod)]
    if gang.no_worker_is_a_victim or len(quiet) != 1 or len(unread) >= len(gang.victim_pods):
        return None
    (pod,) = quiet
    text = f"{pod.name} is the only pod whose training processes logged no such error."
    missing = [gap(*gang.missing_logs(unread))] if unread else []
    return odd_pod(incident, pod, note(step("log", text, None, pod, gang.attempt(pod))), *missing)


def unread_pod_exited_first(incident: IncidentEvidence) -> Candidate | None:
    """If only one pod's log is missing, and that pod exited before every victim, it is named with low confidence."""
    gang = incident.gang
    pod = _only_unread(gang)
    exit = next((signal for signal in gang.unexplained if signal.pod is pod), None)
    if pod is None or exit is None or exit.seen >= min(victim.seen for victim in gang.victims):
        return None
    evidence = step("exit", f"{pod.name} exited before the pods that lost a peer.", None, pod)
    return odd_pod(incident, pod, gap(evidence, *gang.missing_logs([pod])))


def unread_pod_never_exited(incident: IncidentEvidence) -> Candidate | None:
    """If only one pod's log is missing, and that pod reports no exit when it is deleted, its node may be lost. It is
    named with low confidence.
    """
    gang = incident.gang
    pod = _only_unread(gang)
    if pod is None or not pod.deleting or incident.context.now - gang.at <= EVIDENCE_DUE:
        return None
    if not any(run.exit_code is None for run in main_runs(pod)[-1:]):
        return None
    evidence = step("exit", f"{pod.name} alone has reported no exit, as on a node that is lost.", None, pod)
    return odd_pod(incident, pod, gap(evidence, *gang.missing_logs([pod])))


def _quiet(gang: Gang) -> list[PodFact]:
    return [pod for pod in gang.others if gang.log(pod) and not _stopped_while_waiting(gang, pod)]


def _stopped_while_waiting(gang: Gang, pod: PodFact) -> bool:
    """Whether the pod started a little after its peers, and was stopped just before it too would have timed out."""
    own, lead = gang.first_signals.get(pod.uid), gang.main_signal
    if lead.category != "rendezvous_timeout" or own is None or own.role not in ("deleted", "torn_down"):
        return False
    return 0 < (lead.at - lead.since) - (own.at - own.since) <= CLOCK_TOLERANCE


def _only_unread(gang: Gang) -> PodFact | None:
    """The only pod that is not a known victim, if we lack its log."""
    unread = [pod for pod in gang.others if not gang.log(pod)]
    return unread[0] if len(unread) == 1 and not _quiet(gang) and not gang.no_worker_is_a_victim else None
