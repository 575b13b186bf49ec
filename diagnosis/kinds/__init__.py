"""One module for each controller."""

from typing import NamedTuple


class Resource(NamedTuple):
    group: str
    kind: str
    plural: str
    name: str = ""
    is_job: bool = True


RESOURCES = (
    Resource("batch", "Job", "jobs"),
    *(
        Resource("kubeflow.org", k, k.lower() + "s")
        for k in ("PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob")
    ),
    Resource("jobset.x-k8s.io", "JobSet", "jobsets"),
    Resource("trainer.kubeflow.org", "TrainJob", "trainjobs"),
    Resource("batch.volcano.sh", "Job", "jobs", "VolcanoJob"),
    Resource("scheduling.volcano.sh", "PodGroup", "podgroups", is_job=False),
    Resource("ray.io", "RayJob", "rayjobs"),
    Resource("ray.io", "RayCluster", "rayclusters", is_job=False),
    Resource("kueue.x-k8s.io", "Workload", "workloads", is_job=False),
)
NAMES = frozenset(r.name or r.kind for r in RESOURCES)
JOB_NAMES = frozenset(r.name or r.kind for r in RESOURCES if r.is_job)


def name_of(kind: str, api_version: str) -> str | None:
    group = api_version.rpartition("/")[0]
    return next((r.name or r.kind for r in RESOURCES if r.kind == kind and group in ("", r.group)), None)
