"""Pods find each other by name, which fails if the cluster's DNS or the job's Service is broken."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from diagnosis.arguments import Candidate
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.pods import has_status
from diagnosis.signals import step
from diagnosis.stages import NOMINATIONS

_NO_ADDRESS = re.compile(r"(?:not|n't) resolve|name or service not known|failure in name resolution", re.IGNORECASE)


@NOMINATIONS.rule("running-peer-has-no-address")
def running_peer_has_no_address(incident: IncidentEvidence) -> Iterator[Candidate]:
    """If a peer's name does not resolve although every pod is running, and nothing else failed, the cause is DNS or a
    wrong name.
    """
    if any(signal.role in ("cause", "unexplained", "stopped") for signal in incident.signals):
        return
    gang = incident.gang
    if not gang.symptoms or not gang.others or not _NO_ADDRESS.search(gang.main_signal.message):
        return
    if len(incident.context.replicas) < incident.context.size:
        return
    if not all(has_status(pod) and gang.was_up(pod) for pod in gang.others):
        return
    signal = replace(
        gang.main_signal,
        role="cause",
        category="network",
        advice="Check that the job's headless Service exists and lists the pods, and then the cluster's DNS.",
        steps=[*gang.main_signal.steps[:1], step("condition", "Every other pod was up by then.")],
        doubt="The name may also be wrong, or too new for DNS to have had it.",
    )
    yield Candidate(signal, signal.pod if len(gang.victim_pods) == 1 else None)
