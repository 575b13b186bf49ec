"""The pods that a person may name for an incident."""

from diagnosis.corrections.records import PodRef
from diagnosis.verdict import Incident, Timeline


def pods_for(incident: Incident, timeline: Timeline) -> list[PodRef]:
    """The pods that failed in the incident, and each other replica's pod at that time. No name appears twice."""
    ours = incident.diagnosed or incident.first_failure
    named = [(each.pod, each.pod_uid) for each in (ours, incident.first_failure)]
    named += [(each.pod, each.pod_uid) for each in incident.victims + incident.torn_down]
    for lane in timeline.lanes:
        begun = [span for span in lane.spans if incident.began_at is None or span.start <= incident.began_at]
        named += [(span.pod, span.pod_uid) for span in begun[-1:]]
    found: dict[str, str] = {}
    for name, uid in named:
        if name and uid:
            found.setdefault(name, uid)
    return sorted((PodRef(*pair) for pair in found.items()), key=lambda pod: (len(pod.name), pod.name))
