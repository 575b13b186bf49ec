"""A service mesh's proxy takes over a pod's connections, and breaks those that ranks make to each other."""

from collections.abc import Iterator

from msgspec.structs import replace

from diagnosis.arguments import Candidate
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.logs.summary import Place
from diagnosis.signals import Signal, step
from diagnosis.stages import NOMINATIONS
from diagnosis.tolerances import LONGEST_STOP

_OPT_OUTS = {
    "istio-proxy": 'the label sidecar.istio.io/inject: "false"',
    "linkerd-proxy": "the annotation linkerd.io/inject: disabled",
}


@NOMINATIONS.rule("mesh-breaks-rendezvous")
def mesh_breaks_rendezvous(incident: IncidentEvidence) -> Iterator[Candidate]:
    """If ranks cannot connect although every pod is running, and a pod has an Istio or Linkerd proxy, the proxy is the
    likely cause.
    """
    if any(signal.role in ("cause", "unexplained", "stopped") for signal in incident.signals):
        return
    gang = incident.gang
    proxies = ((pod, each.name) for pod in gang.pods for each in pod.containers if each.name in _OPT_OUTS)
    pod, proxy = next(proxies, (None, ""))
    if pod is None or not gang.symptoms or not _never_met(gang.main_signal) or not all(map(gang.was_up, gang.others)):
        return
    evidence = step("condition", f"Every pod was up, and {pod.name}'s connections pass through {proxy}.", None, pod)
    signal = replace(
        gang.main_signal,
        role="cause",
        category="network",
        message=f"The ranks could not meet, probably because of {proxy}: {gang.main_signal.message}",
        advice=f"Keep the job's pods out of the mesh with {_OPT_OUTS[proxy]}.",
        pod=None,
        place=Place(),
        logged_error=None,
        line=None,
        steps=[*gang.main_signal.steps[:1], evidence],
        doubt="Only the proxy's presence points to it. A network policy or a slow peer would look the same.",
    )
    yield Candidate(signal, None)


def _never_met(symptom: Signal) -> bool:
    """A proxy accepts a connection and then resets it, which looks like losing a peer just after the start."""
    lost_at_once = symptom.category == "peer_lost" and symptom.at - symptom.since <= LONGEST_STOP
    return lost_at_once or symptom.category == "rendezvous_timeout"
