"""Volcano's lifecycle policies, which say what action follows an event."""

from collections.abc import Iterable

from diagnosis.facts import PodFact
from diagnosis.kinds.base import Spec


class Policy(Spec):
    action: str = ""
    event: str = ""
    events: list[str] = []
    exit_code: int | None = None

    def matches(self, event: str, exit_code: int | None = None) -> bool:
        by_exit_code = self.exit_code is not None and self.exit_code == exit_code
        return by_exit_code or not {event, "*"}.isdisjoint((self.event, *self.events))


def action_for(policies: Iterable[Policy], event: str, exit_code: int | None = None) -> str:
    """The first matching policy decides, so pass a task's policies before the job's. Empty if none matches."""
    return next((policy.action for policy in policies if policy.matches(event, exit_code)), "")


def is_restart(action: str) -> bool:
    return action.startswith("Restart")


def exit_code_of(pod: PodFact) -> int | None:
    """Volcano reads only the first container status, and the kubelet sorts those by name."""
    first = min((container.name for container in pod.containers if container.role == "regular"), default="")
    return next((run.exit_code for run in reversed(pod.runs) if run.container == first), None)
