"""MultiKueue runs a job on another cluster. This cluster has the job's object and a copy of its status, but no pods."""

import re

from diagnosis.facts import ControllerFact
from diagnosis.kinds.tally import CannotCount

_MANAGER = "kueue.x-k8s.io/multikueue"
_PLACED = re.compile(r'The workload (?:got reservation|was admitted) on "')


def manages(job: ControllerFact) -> bool:
    """Kubeflow's kinds name their manager in the run policy, and all others at the top of the spec."""
    places = (job.spec, job.spec.get("runPolicy"))
    return any(isinstance(place, dict) and place.get("managedBy") == _MANAGER for place in places)


def refuse_to_count_restarts(job: ControllerFact) -> None:
    """No status sums container restarts, so without the pods a count of 0 would be a guess."""
    if manages(job):
        raise CannotCount("MultiKueue runs its pods on another cluster, and only they show their restarts")


def has_placed(workload: ControllerFact) -> bool:
    """Whether another cluster has taken the workload. Without `managedBy`, the job stays suspended here even then."""
    checks = workload.status.get("admissionChecks")
    checks = checks if isinstance(checks, list) else []
    messages = [str(check.get("message")) for check in checks if isinstance(check, dict)]
    return bool(workload.status.get("clusterName")) or any(map(_PLACED.match, messages))
