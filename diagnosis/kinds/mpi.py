"""MPIJob v2beta1, whose launcher is a batch Job."""

from dataclasses import replace

from diagnosis.kinds.base import Resource, Row
from diagnosis.kinds.fix import Fix, nest
from diagnosis.kinds.job import DEFAULT_LIMIT, BatchJob
from diagnosis.kinds.kubeflow import KubeflowJob
from diagnosis.kinds.tally import Counter, Tally


class MPIJob(KubeflowJob):
    resources = (Resource("kubeflow.org", "MPIJob", "mpijobs"),)
    versions = ("v2beta1",)
    rows = (
        Row(
            "MPIJob v2beta1",
            "`runPolicy.backoffLimit`, default 6",
            "the launcher Job's count. Workers never count",
            "as that Job",
            "a recording of mpi-operator 0.8.0",
        ),
    )

    def replica_of_rank(self, rank: int) -> str | None:
        host = rank // max(self.spec.slots_per_worker, 1) - bool(self.root.spec.get("runLauncherAsWorker"))
        return "launcher" if host < 0 else f"worker-{host}"

    def fix_for_limit(self, limit: int) -> Fix | None:
        """The operator copies the limit into the launcher's Job once, so editing a running job has no effect."""
        return Fix(nest(("spec", "runPolicy"), {"backoffLimit": limit}))

    def count(self) -> Tally:
        launchers = [pod for pod in self.pods if self.is_launcher(pod)]
        workers = [pod for pod in self.pods if not self.is_launcher(pod)]
        job = next((fact for fact in reversed(self.below) if fact.kind == "Job" and fact.spec), None)
        tally = BatchJob(job, [], launchers).count() if job else Tally(counters=[self._before_the_launcher()])
        tally.counters = [
            replace(counter, name=f"launcher's {counter.name}", rule=f"Only the launcher counts. {counter.rule}")
            for counter in tally.counters
        ]
        tally.free_pods |= {pod.uid for pod in workers if pod.deleted_alive}
        tally.abandoned |= {pod.uid for pod in workers if pod.phase == "Failed" and not pod.deleted_alive}
        return tally

    def _before_the_launcher(self) -> Counter:
        limit = DEFAULT_LIMIT if self.policy.backoff_limit is None else self.policy.backoff_limit
        never = any(
            role.lower() == "launcher" and s.restart_policy == "Never" for role, s in self.replica_specs.items()
        )
        fails_at = limit + 1 if never else max(limit, 1)
        return Counter(
            name="failures", field="backoffLimit", limit=limit, fails_at=fails_at, spends=[],
            at_least=fails_at if self.ending and self.ending.by_backoff else 0,
            rule=f"The job fails at its failure number {fails_at}.",
        )  # fmt: skip
