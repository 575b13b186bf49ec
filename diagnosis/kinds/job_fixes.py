"""Changes to a Job's spec, whether it stands alone or is a template in a JobSet."""

from typing import Any, Literal

from diagnosis.kinds.base import restart_policy_of
from diagnosis.kinds.fix import Fields, Fix, Path, nest, own_entries

_MAX_RULES = 20  # the API server refuses more
_EVICTED = [{"type": "DisruptionTarget", "status": "True"}]


def set_limit(path: Path, spec: dict[str, Any], limit: int) -> Fix:
    field = "backoffLimit" if spec.get("backoffLimitPerIndex") is None else "backoffLimitPerIndex"
    return Fix(nest(path, {field: limit}))


def on_eviction(path: Path, spec: dict[str, Any], action: Literal["Ignore", "FailJob"]) -> Fix | None:
    """The new rule goes first: an evicted pod also has an exit code, which one of the job's own rules may match."""
    own = own_entries(spec, "podFailurePolicy", "rules")
    if own is None:
        return None
    rules = [{"action": action, "onPodConditions": _EVICTED}, *own]
    if own and _matches_evictions(own[0], action):
        rules = own
    if len(rules) > _MAX_RULES:
        return None
    fields: Fields = {"podFailurePolicy": {"rules": rules}, "podReplacementPolicy": "Failed"}
    notes = ["podFailurePolicy.rules is given whole, with the job's own rules. Keep its order."] if own else []
    if restart_policy_of(spec.get("template", {})) != "Never":
        fields["template"] = {"spec": {"restartPolicy": "Never"}}
        notes.append("podFailurePolicy needs restartPolicy Never, so a crash will replace the pod, not restart in it.")
    return Fix(nest(path, fields), tuple(notes))


def _matches_evictions(rule: Fields, action: str) -> bool:
    conditions = [{"status": "True"} | condition for condition in rule.get("onPodConditions", [])]
    return rule.get("action") == action and conditions == _EVICTED
