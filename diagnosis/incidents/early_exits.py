"""Finds a process that exited with code 0 while its peers were still training. Each rule uses different evidence."""

from diagnosis.arguments import Candidate, gap, note
from diagnosis.facts import PodFact
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.incidents.inference import inferred, named_pod, odd_rank, only
from diagnosis.pods import deleted_at, main_runs
from diagnosis.signals import pointing_at, step
from diagnosis.times import duration, latest
from diagnosis.tolerances import CASCADE, CLOCK_TOLERANCE, LONGEST_TIMEOUT, STAMP
from diagnosis.verdict import Step

_EXITED_EARLY = "Exited with code 0 while its peers still needed it"


def pod_exited_early(incident: IncidentEvidence) -> Candidate | None:
    """If exactly one pod's processes exited with code 0 while the others were still training, that pod left early and
    is the first failure.
    """
    gang = incident.gang
    named, _ = named_pod(gang) or (None, None)
    suspects = [named] if named else [pod for pod in gang.others if _trains(incident, pod)]
    finished = [(pod, evidence) for pod in suspects if (evidence := _evidence_of_success(incident, pod))]
    if len(finished) != 1 or gang.no_worker_is_a_victim:
        return None
    ((pod, evidence),) = finished
    unread = [other for other in gang.others if not gang.log(other)]
    missing = [gap(*gang.missing_logs(unread))] if unread else []
    return inferred(incident, pod, "early_exit", _EXITED_EARLY, note(evidence), *missing)


def _trains(incident: IncidentEvidence, pod: PodFact) -> bool:
    """TensorFlow's evaluator does not train, so no peer waits for it."""
    return not incident.context.replica_of[pod.uid].startswith("evaluator")


def _evidence_of_success(incident: IncidentEvidence, pod: PodFact) -> Step | None:
    """Checks the log first: a launcher waits for the other pods, so its container may outlive its processes."""
    gang, runs = incident.gang, main_runs(pod)
    if incident.rank_table.processes(pod).succeeded:
        text = f"The processes of {pod.name} had all succeeded, and its launcher was waiting for the other pods."
        return step("log", text, None, pod, gang.attempt(pod))
    finished = incident.context.finished_at(pod, runs[-1]) if runs and runs[-1].exit_code == 0 else None
    # Peers notice a closed connection at once. Otherwise they wait until their timeout.
    longest_wait = CASCADE if gang.main_signal.category == "peer_lost" else LONGEST_TIMEOUT
    if finished is None or not -STAMP <= gang.at - finished <= longest_wait or deleted_at(pod) is not None:
        return None
    if incident.context.is_run_by_flyte and not gang.log(pod):  # a failed Flyte task also exits with 0
        return None
    return step("exit", f"{pod.name} had exited with code 0 before any pod failed.", finished, pod, gang.attempt(pod))


def rank_exited_early(incident: IncidentEvidence) -> Candidate | None:
    """If its launcher shows that exactly one rank had exited with code 0 when the others failed, that rank left early
    and is the first failure.
    """
    rank_table = incident.rank_table
    ranks = (rank for pod in incident.gang.victim_pods.values() for rank in rank_table.ranks(pod))
    rank = only([rank for rank in ranks if rank.role == "finished" or rank_table.exited_unreported(rank)])
    if rank is None:
        return None
    why = "had exited with code 0" if rank.outcome else "was gone when its launcher cleaned up, and had not failed"
    return odd_rank(incident, rank, "early_exit", _EXITED_EARLY, why)


def pod_outlived_its_processes(incident: IncidentEvidence) -> Candidate | None:
    """If peers lost their connections to a pod that kept running, and torchrun there reported no failure, a process in
    that pod exited early with code 0.
    """
    gang = incident.gang
    pod, victim = named_pod(gang) or (None, None)
    log = gang.log(pod) if pod else None
    if pod is None or victim is None or log is None or log.summary.failed_attempts or log.checked is not None:
        return None
    under_torchrun = any(incident.rank_table.processes(peer).first_rank is not None for peer in gang.pods)
    exited = latest(*(incident.context.finished_at(pod, run) for run in main_runs(pod))) or 0.0
    if gang.main_signal.category != "peer_lost" or not under_torchrun or exited < gang.at + CLOCK_TOLERANCE:
        return None
    text = f"Its peers lost their connections to {pod.name}, which ran on for {duration(exited - gang.at)}."
    evidence = pointing_at(victim, "log", f"{text} Its launcher reported no failure.")
    return inferred(incident, pod, "early_exit", _EXITED_EARLY, note(evidence))
