import json

from history.models import Fact, Log
from ingest import health
from ingest.models import Stream
from tests.support import manifests

TRACEBACK = (
    "Traceback (most recent call last):",
    '  File "/app/train.py", line 40, in <module>',
    "    open(shard)",
    "FileNotFoundError: [Errno 2] No such file or directory: '/data/shard-8.tar'",
)


def uid(item):
    return item["metadata"]["uid"]


def stored(item):
    """The fact kept for a tracked object, or None."""
    row = Fact.objects.filter(uid=uid(item)).exclude(job=None).first()
    return row and row.fact


def log_of(pod, restart=0, **fields):
    return Log.objects.filter(pod_uid=uid(pod), restart=restart, **fields).first()


def final_log(pod, restart=0):
    return log_of(pod, restart, checked=None, missing="")


def kubeconfig_for(server, folder, user=None):
    config = {
        "clusters": [{"name": "lab", "cluster": {"server": server}}],
        "users": [{"name": "lab", "user": user or {"token": "abc"}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        "current-context": "lab",
    }
    path = folder / "kubeconfig"
    path.write_text(json.dumps(config))
    return path


def stream(resource):
    found = Stream.objects.filter(resource=resource).order_by("id").first()
    assert found, f"there is no stream of {resource}"
    return found


def problem():
    found = health.clusters()
    assert len(found) == 1
    return found[0].problem


def running_job(kube, kubelet, replicas=2, name="train", **options):
    job = kube.create(manifests.job(name, replicas, **options))
    return job, [kubelet.run(pod) for pod in kube.pods(job, replicas)]


def running_pod(kube, kubelet, name="train", restart_policy="Never"):
    """A job by itself. No controller touches it, so it stays as the test leaves it."""
    spec = manifests.pod_spec(restart_policy)
    return kubelet.run(kube.create(manifests.pod(name, labels={"firstfault/track": "true"}, spec=spec)))


def followed(kubelet):
    return {pod for pod, _, query in kubelet.logs.requests if query.get("follow") == "true"}


def fetched(kubelet):
    return [pod for pod, _, query in kubelet.logs.requests if query.get("follow") != "true"]
