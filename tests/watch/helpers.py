import json

from history.models import Fact, Log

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
