"""The input of every check, with helpers for writing fixes and evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from diagnosis import kinds
from diagnosis.assembly import LOOSE
from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.findings import commands
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.kinds.base import Kind, Role
from diagnosis.kinds.fix import Fix
from diagnosis.verdict import FINISHED, Step, Verdict


@dataclass
class DiagnosedJob:
    context: JobContext
    analyses: list[IncidentAnalysis]
    verdict: Verdict
    deadlines: list[float] = field(default_factory=list)  # when to diagnose again; `has_lasted` adds to it

    @property
    def is_live(self) -> bool:
        return self.verdict.state not in FINISHED

    def has_lasted(self, since: float, patience: float) -> bool:
        """Whether `patience` seconds have passed. If not, it asks for a new diagnosis when they have."""
        if self.context.now < since + patience:
            self.deadlines.append(since + patience)
            return False
        return True

    @property
    def gpus_held(self) -> int:
        """The GPUs of the job's live pods that have a node."""
        return sum(pod.gpus for pod in self.context.current if pod.alive and pod.node)

    def role_of(self, pod: PodFact) -> Role | None:
        """The role whose template the pod was made from."""
        replica = self.context.replica_of[pod.uid]
        roles = [role for role in self.context.kind.roles if f"{replica}-".startswith(f"{role.name}-")]
        return max(roles, key=lambda role: len(role.name), default=None)

    def fix_for_limit(self, limit: int) -> Fix | str | None:
        """Text, if the kind was written against release 0.1."""
        kind = self.context.kind
        return kind.fix_for_limit(limit) if type(kind).limit_fix is Kind.limit_fix else kind.limit_fix(limit)

    def fix_for_evictions(self) -> Fix | str | None:
        """Text, if the kind was written against release 0.1."""
        kind = self.context.kind
        return kind.fix_for_evictions() if type(kind).disruption_fix is Kind.disruption_fix else kind.disruption_fix()

    def yaml(self, fix: Fix | str | None) -> str:
        """The fix as YAML, with a comment on how to make it take effect."""
        if not isinstance(fix, Fix):
            return fix or ""
        if run := self.verdict.run:
            return fix.text(f"{run.system.title()} writes the job: change the task's definition, and submit it again.")
        if not fix.editable:
            return fix.text("These fields are immutable, or do not reach existing pods: submit the job again.")
        if self.is_live:
            return fix.text("The running job takes this through kubectl edit.")
        return fix.text("The job has ended: submit it again.")

    def kubectl(self, verb: str, *words: str, run: Sequence[str] = ()) -> str:
        """A kubectl command in the job's namespace. `run` is the command for `exec`."""
        namespace = ["-n", self.verdict.namespace] if self.verdict.namespace else []
        return commands.kubectl(self.context.facts, [verb, *namespace, *words], run)

    @property
    def resource(self) -> str:
        """The job as kubectl names it."""
        own = self.context.kind.resources  # a kind that the site file has dropped is in no registry
        found = kinds.current().by_name.get(self.verdict.kind) or next(iter(own), None)
        return f"{found.plural}.{found.group}/{self.verdict.name}" if found else f"pod/{self.verdict.name}"

    @property
    def delete_command(self) -> str:
        """Empty if the job is only loose pods or logs, since we made up its name."""
        return "" if self.verdict.kind == LOOSE else self.kubectl("delete", self.resource)


def incident_steps(analyses: list[IncidentAnalysis]) -> list[Step]:
    """One step of evidence for each incident. Of more than five, only the first two and the last three are shown."""
    steps = []
    for analysis in analyses if len(analyses) <= 5 else analyses[:2] + analyses[-3:]:
        first = analysis.incident.first_failure
        text = f"Incident {analysis.incident.number}{f', {first.pod}' if first.pod else ''}: {first.message}"
        steps.append(Step(source="exit", text=text, at=first.at, pod=first.pod, pod_uid=first.pod_uid))
    return steps
