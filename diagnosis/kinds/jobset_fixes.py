"""Changes to a JobSet's spec."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from diagnosis.kinds import job_fixes
from diagnosis.kinds.fix import Entry, Fix, Path, nest, own_entries, together

# The Job controller's message for a pod that matched a rule on this condition. Rules on exit codes give another.
_EVICTED = "has condition DisruptionTarget"


def job_path(name: str) -> Path:
    return ("spec", "replicatedJobs", Entry(name), "template", "spec")


def set_job_limit(spec: dict[str, Any], name: str, limit: int) -> Fix:
    return job_fixes.set_limit(job_path(name), _job_spec(spec, name), limit)


def spare_evictions(spec: dict[str, Any], names: Sequence[str]) -> Fix | None:
    """Stops evictions from counting. With a failurePolicy the set restarts for free; otherwise the pod is replaced."""
    restarts = spec.get("failurePolicy") is not None
    fixes = [
        job_fixes.on_eviction(job_path(name), _job_spec(spec, name), "FailJob" if restarts else "Ignore")
        for name in names
    ]
    if restarts:
        fixes.append(_restart_for_free(spec, names))
    possible = [fix for fix in fixes if fix]
    return together(possible) if len(possible) == len(fixes) else None


def _restart_for_free(spec: dict[str, Any], names: Sequence[str]) -> Fix | None:
    """Matches on the message, since every FailJob rule gives the same reason and a bug must not restart for ever."""
    own = own_entries(spec, "failurePolicy", "rules")
    if own is None:
        return None
    taken = {rule.get("name") for rule in own}
    rule = {
        "name": next(name for number in count(1) if (name := f"evicted{number if number > 1 else ''}") not in taken),
        "action": "RestartJobSetAndIgnoreMaxRestarts",
        "onJobFailureReasons": ["PodFailurePolicy"],
        "onJobFailureMessagePatterns": [_EVICTED],
        "targetReplicatedJobs": list(names),
    }
    notes = ["This needs JobSet 0.10 or later. Without onJobFailureMessagePatterns, a bug could restart for ever."]
    notes += ["failurePolicy.rules is given whole, with the set's own rules. Keep its order."] if own else []
    return Fix(nest(("spec", "failurePolicy"), {"rules": [rule, *own]}), tuple(notes))


def _job_spec(spec: dict[str, Any], name: str) -> dict[str, Any]:
    job = next(job for job in spec["replicatedJobs"] if job["name"] == name)
    return dict(job.get("template", {}).get("spec", {}))
