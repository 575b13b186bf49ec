"""TrainJob, which has no retry field: its runtime's JobSet decides."""

from collections.abc import Sequence

from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Row, Spec, any_above_zero, parse
from diagnosis.kinds.fix import Fields, Fix, nest
from diagnosis.kinds.jobset import JobSet
from diagnosis.kinds.tally import CannotCount, Tally

_TRAINER = "node"  # the name of the training container
_JOBSET = ("spec", "template")  # where a runtime has its JobSet


class _Runtime(Spec):
    name: str = ""
    kind: str = "ClusterTrainingRuntime"


class _Trainer(Spec):
    resources_per_node: Fields = {}


class _TrainSpec(Spec):
    trainer: _Trainer | None = None
    runtime_ref: _Runtime | None = None
    active_deadline_seconds: int | None = None


class TrainJob(Kind):
    resources = (Resource("trainer.kubeflow.org", "TrainJob", "trainjobs"),)
    versions = ("v1alpha1",)
    rows = (
        Row(
            "TrainJob",
            "its runtime's JobSet",
            "as JobSet; stock runtimes give 6 restarts",
            "as JobSet",
            "a recording of Trainer 2.3.0",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, _TrainSpec)
        sets = [fact for fact in below if fact.kind == "JobSet" and fact.spec]
        self.jobset = JobSet(max(sets, key=lambda fact: fact.seen), below, pods) if sets else None

    @property
    def roles(self) -> list[Role]:
        """The paths of these roles are in the runtime's manifest, and begin with a comment that says so."""
        roles, start = self.jobset.roles if self.jobset else [], (f"# In {self._runtime}", *_JOBSET)
        return [role._replace(path=(*start, *role.path)) for role in roles]

    @property
    def _runtime(self) -> str:
        runtime = self.spec.runtime_ref or _Runtime()
        return f"the {runtime.kind} {runtime.name}"

    def replicas(self) -> dict[str, str]:
        return self.jobset.replicas() if self.jobset else super().replicas()

    def is_launcher(self, pod: PodFact) -> bool:
        return self.jobset is not None and self.jobset.is_launcher(pod)

    @property
    def reports_running(self) -> bool:
        by_its_set = self.jobset is not None and self.jobset.reports_running
        return by_its_set or any_above_zero(self.root.status.get("jobsStatus"), "ready")

    @property
    def has_started(self) -> bool:
        statuses = self.root.status.get("jobsStatus")
        return any_above_zero(statuses, "active", "succeeded", "failed") or super().has_started

    @property
    def unseen_restarts(self) -> int:
        return self.jobset.unseen_restarts if self.jobset else 0

    def deadlines_passed(self) -> list[Ending]:
        return (self.jobset.deadlines_passed() if self.jobset else []) or super().deadlines_passed()

    def fix_for_limit(self, limit: int) -> Fix | None:
        fix = self.jobset.fix_for_limit(limit) if self.jobset else None
        return self._in_runtime(fix) if fix else None

    def fix_for_evictions(self) -> Fix | None:
        fix = self.jobset.fix_for_evictions() if self.jobset else None
        return self._in_runtime(fix) if fix else None

    def template_fix(self, roles: Sequence[Role], fields: Fields) -> Fix:
        in_jobset = [role._replace(path=role.path[1 + len(_JOBSET) :]) for role in roles]
        fix = super().template_fix(in_jobset, fields)
        return self._in_runtime(fix) if roles else fix

    def resources_fix(self, role: Role | None, group: str, container: str, resources: Fields) -> Fix:
        """The TrainJob's own resourcesPerNode overrides what the runtime gives the trainer."""
        if container == _TRAINER and self.spec.trainer and self.spec.trainer.resources_per_node:
            return Fix(nest(("spec", "trainer", "resourcesPerNode"), resources))
        return super().resources_fix(role, group, container, resources)

    def _in_runtime(self, fix: Fix) -> Fix:
        notes = (*fix.notes, "Every new TrainJob of that runtime gets the change. To spare the others, change a copy.")
        return Fix(nest(_JOBSET, fix.fields), notes, where=self._runtime)

    def count(self) -> Tally:
        if self.jobset is None:
            raise CannotCount("its JobSet, which holds the limits, has not been seen yet")
        return self.jobset.count()
