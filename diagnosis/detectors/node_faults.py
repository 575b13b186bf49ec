"""Makes a fault that a node reports the cause of the crash, timeouts or drain that follow from it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from diagnosis.arguments import Argument, Candidate, Strength, doubt
from diagnosis.facts import PodFact
from diagnosis.health.effects import ERROR_FITS, TIME_FITS, FaultEffect
from diagnosis.health.exposure import Exposure, exposures
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.logs.summary import Place
from diagnosis.pods import main_runs
from diagnosis.rulebook import RuleSet
from diagnosis.signals import PodAttempt, Signal, step
from diagnosis.stages import NOMINATIONS
from diagnosis.tolerances import CLOCK_TOLERANCE
from diagnosis.words import listed

_FAILURE_ROLES = ("cause", "victim", "bystander", "unexplained", "deleted")
_PARTS = {"gpu_hardware": "GPUs", "network": "network links", "volume": "disks", "node_software": "kernel and drivers"}
_NODES_SHOWN = 5

SELECTION = RuleSet[[list[Candidate], IncidentEvidence], list[Candidate]](
    "Which node fault is the cause, and which process did it hit?"
)


@NOMINATIONS.rule("node-fault-before-error")
def fault_before_error(incident: IncidentEvidence) -> list[Candidate]:
    """If a node reported a fault that fits the failure in kind and time, the fault wins over the timeout, crash or
    drain that it caused.
    """
    fitting = list(_fitting(incident)) if incident.context.faults else []
    return SELECTION.revise(fitting, incident) if fitting else []


def _fitting(incident: IncidentEvidence) -> Iterator[Candidate]:
    """For each pod, the fault that fits best."""
    context, firsts = incident.context, _first_signals(incident)
    first_signal = min(incident.signals, key=lambda signal: signal.at)
    for pod in (pod for node in context.faults for pod in context.pods_on(node)):
        found = exposures(context, pod)
        signal = (firsts.get(pod.uid) or _symptom_of_a_peer(incident, pod, first_signal)) if found else None
        effects = [FaultEffect(exposure, signal) for exposure in found] if signal else []
        fitting = [
            (effect, time) for effect in effects if ERROR_FITS.first(effect) and (time := TIME_FITS.first(effect))
        ]
        if fitting:
            effect, time = min(fitting, key=lambda pair: (pair[1].effect == "doubt", not pair[0].fault.sure))
            yield _candidate(effect, time, is_own=pod.uid in firsts)


def _first_signals(incident: IncidentEvidence) -> dict[str, Signal]:
    """The first failure in each pod, by the pod's UID."""
    failures = (signal for signal in incident.signals if signal.role in _FAILURE_ROLES)
    in_order = sorted(failures, key=lambda signal: signal.at)
    return {host.uid: signal for signal in reversed(in_order) if (host := incident.host_of(signal))}


def _symptom_of_a_peer(incident: IncidentEvidence, pod: PodFact, first_signal: Signal) -> Signal | None:
    """A hung pod has no signal of its own, so it borrows the incident's first one if it was running at the time."""
    context = incident.context
    runs = [run for run in main_runs(pod) if context.started_at(pod, run) <= first_signal.at]
    if not runs or (context.finished_at(pod, runs[-1]) or first_signal.at) < first_signal.at - CLOCK_TOLERANCE:
        return None
    if context.pod_of(context.replica_of[pod.uid], first_signal.at) is not pod:
        return None
    attempt = PodAttempt(runs[-1].container, runs[-1].restart)
    return replace(first_signal, attempt=attempt, since=context.started_at(pod, runs[-1]))


def _candidate(effect: FaultEffect, time: Argument, is_own: bool) -> Candidate:
    (_, pod, fault), shown = effect.exposure, effect.signal
    place = shown.place if is_own and not shown.is_symptom else Place()
    reported_at = shown.at - effect.lead if fault.dated else None
    signal = Signal(
        role="cause",
        category=fault.category,
        message=effect.exposure.report,
        exit_code=shown.exit_code if shown.pod is pod else None,
        details=(shown.details if is_own else {}) | ({"xid": fault.xid} if fault.xid else {}),
        advice=f"Keep the job off {pod.node} until its {_PARTS.get(fault.category, 'parts')} have been checked.",
        pod=pod,
        attempt=shown.attempt,
        place=replace(place, gpu=fault.gpu or place.gpu),
        at=min(max(reported_at or shown.at, shown.since), shown.at),
        seen=shown.seen,
        since=shown.since,
        resumed=shown.resumed if shown.pod is pod else None,
        basis="cluster",
        steps=[step("node", effect.exposure.quotation, reported_at, pod), *time.steps, *shown.steps],
        explains=shown,
        fault=fault,
    )
    return Candidate(signal, pod, Strength.UNDERLYING, (replace(time, steps=[]),))


def effect_of(incident: IncidentEvidence, candidate: Candidate) -> FaultEffect | None:
    """None unless the candidate is a node's fault."""
    pod, fault, shown = candidate.pod, candidate.signal.fault, candidate.signal.explains
    return FaultEffect(Exposure(incident.context, pod, fault), shown) if pod and fault and shown else None


def _node(candidate: Candidate) -> str:
    return candidate.pod.node if candidate.pod else ""


@SELECTION.rule("sure-fault-first")
def sure_fault_first(candidates: list[Candidate], incident: IncidentEvidence) -> list[Candidate] | None:
    """A sure fault whose time fits well wins over one that is only possible or may be stale,
    even an earlier one.
    """
    sure = [each for each in candidates if each.signal.fault and each.signal.fault.sure]
    return [each for each in sure if each.arguments[0].effect != "doubt"] or sure or None


@SELECTION.rule("one-pod-for-each-node")
def one_pod_for_each_node(candidates: list[Candidate], incident: IncidentEvidence) -> list[Candidate]:
    """If several of the job's pods ran on the faulty node, the one that crashed or hung is named. If none stands out,
    confidence is at most medium.
    """
    by_node = defaultdict(list)
    for each in candidates:
        by_node[_node(each)].append(each)
    return [together[0] if len(together) == 1 else _affected_pod(together, incident) for together in by_node.values()]


def _affected_pod(together: list[Candidate], incident: IncidentEvidence) -> Candidate:
    shown = {each: each.signal.explains or each.signal for each in together}
    in_order = sorted(together, key=lambda each: shown[each].at)
    crashed = (each for each in in_order if shown[each].role == "cause" and incident.host_of(shown[each]) is each.pod)
    hung = (each for each in in_order if incident.odd_one and incident.odd_one.pod is each.pod)
    if found := next(crashed, None) or next(hung, None):
        return found
    first = in_order[0]
    text = f"{len(together)} pods of the job ran on {_node(first)}, and nothing shows which of them the fault struck."
    return replace(first, arguments=(*first.arguments, doubt(step("missing", text))))


@SELECTION.rule("hung-rank-on-faulty-node")
def hung_rank(candidates: list[Candidate], incident: IncidentEvidence) -> list[Candidate]:
    """If the other ranks were waiting for one rank on the faulty node, that rank is named."""
    odd = incident.odd_one
    return [
        _with_rank(each, odd.signal.place) if odd and odd.pod is each.pod and each.signal.place.rank is None else each
        for each in candidates
    ]


@SELECTION.rule("rank-of-another-gpu")
def rank_of_another_gpu(candidates: list[Candidate], incident: IncidentEvidence) -> list[Candidate]:
    """If the failed rank's local rank differs from the broken GPU's index, no rank is named. It may only be the first
    victim.
    """

    def differs(place: Place) -> bool:
        index = place.gpu.index if place.gpu else None
        return None not in (index, place.local_rank) and index != place.local_rank

    return [_with_rank(each, Place()) if differs(each.signal.place) else each for each in candidates]


def _with_rank(candidate: Candidate, process: Place) -> Candidate:
    place = replace(candidate.signal.place, rank=process.rank, local_rank=process.local_rank)
    return replace(candidate, signal=replace(candidate.signal, place=place))


@SELECTION.rule("faults-on-several-nodes")
def on_several_nodes(candidates: list[Candidate], incident: IncidentEvidence) -> list[Candidate] | None:
    """If several nodes reported a fault, the advice names them all."""
    nodes = sorted(set(map(_node, candidates)))
    if len(nodes) < 2:
        return None
    advice = f"Keep the job off {listed(nodes, _NODES_SHOWN)} until they have been checked: each reported a fault."
    return [replace(each, signal=replace(each.signal, advice=advice)) for each in candidates]
