"""A Job's podFailurePolicy."""

from typing import Literal

from diagnosis.facts import PodFact
from diagnosis.kinds.base import Spec

Action = Literal["Ignore", "Count", "FailJob", "FailIndex"]


class OnExitCodes(Spec):
    operator: Literal["In", "NotIn"]
    values: list[int]
    container_name: str | None = None


class OnCondition(Spec):
    type: str
    status: str = "True"


class Rule(Spec, forbid_unknown_fields=True):
    action: Action
    name: str = ""
    on_exit_codes: OnExitCodes | None = None
    on_pod_conditions: list[OnCondition] = []


class Policy(Spec):
    rules: list[Rule] = []

    def action(self, pod: PodFact) -> Action:
        return next((rule.action for rule in self.rules if _matches(rule, pod)), "Count")


def _matches(rule: Rule, pod: PodFact) -> bool:
    if codes := rule.on_exit_codes:
        newest = {run.container: run.exit_code for run in pod.runs}
        return any(
            (code in codes.values) == (codes.operator == "In")
            for container, code in newest.items()
            if code and codes.container_name in (None, container)
        )
    held = ((pod.current(wanted.type), wanted) for wanted in rule.on_pod_conditions)
    return any(condition and condition.status == wanted.status for condition, wanted in held)
