"""Small valid objects for tests to create."""

# kind: (apiVersion, plural). All of them are namespaced.
CUSTOM_KINDS = {
    "PyTorchJob": ("kubeflow.org/v1", "pytorchjobs"),
    "TFJob": ("kubeflow.org/v1", "tfjobs"),
    "MPIJob": ("kubeflow.org/v1", "mpijobs"),
    "XGBoostJob": ("kubeflow.org/v1", "xgboostjobs"),
    "PaddleJob": ("kubeflow.org/v1", "paddlejobs"),
    "JAXJob": ("kubeflow.org/v1", "jaxjobs"),
    "JobSet": ("jobset.x-k8s.io/v1alpha2", "jobsets"),
    "TrainJob": ("trainer.kubeflow.org/v1alpha1", "trainjobs"),
    "VolcanoJob": ("batch.volcano.sh/v1alpha1", "jobs"),
    "RayJob": ("ray.io/v1", "rayjobs"),
    "RayCluster": ("ray.io/v1", "rayclusters"),
    "Workload": ("kueue.x-k8s.io/v1beta2", "workloads"),
}


def crd(kind, api_version, plural):
    """Accepts any spec and status."""
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind.removeprefix("Volcano"), "plural": plural},
            "versions": [served],
        },
    }


def pod_spec(restart_policy="Never", *, gpus=1, **container):
    resources = {"limits": {"nvidia.com/gpu": str(gpus)}} if gpus else {}
    container = {"name": "trainer", "image": "trainer:1", "resources": resources, **container}
    return {"restartPolicy": restart_policy, "containers": [container]}


def pod(name, *, owner=None, labels=None, spec=None):
    metadata = {"name": name, "labels": labels or {}}
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec or pod_spec()}


def job(name, replicas=3, *, restart_policy="Never", labels=None, pod=None, **spec):
    """An Indexed batch Job. Other keywords go into its spec as they are: `backoffLimit=2`."""
    template = {"spec": pod or pod_spec(restart_policy)}
    spec = {"completionMode": "Indexed", "completions": replicas, "parallelism": replicas, "template": template} | spec
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "labels": labels or {}}, "spec": spec}


def pytorch_job(name, workers=3, *, restart_policy="OnFailure", labels=None, pod=None, **run_policy):
    template = {"spec": pod or pod_spec(restart_policy, name="pytorch")}
    replicas = {"Worker": {"replicas": workers, "restartPolicy": restart_policy, "template": template}}
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"runPolicy": run_policy, "pytorchReplicaSpecs": replicas},
    }


def pytorch_pod(job, index):
    """The pod that the training operator would make for a worker of a created PyTorchJob."""
    name = job["metadata"]["name"]
    worker = job["spec"]["pytorchReplicaSpecs"]["Worker"]
    labels = {"job-name": name, "replica-type": "worker", "replica-index": str(index)}
    return pod(
        f"{name}-worker-{index}",
        owner=job,
        labels={f"training.kubeflow.org/{key}": value for key, value in labels.items()},
        spec=worker["template"]["spec"] | {"restartPolicy": worker["restartPolicy"].replace("ExitCode", "Never")},
    )
