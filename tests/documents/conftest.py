import json
import time
import uuid
from datetime import timedelta

import pytest
from django.db.models import F
from flyteidl.core.errors_pb2 import ContainerError, ErrorDocument

from diagnosis.objects.observing import observe
from history.models import Job
from history.recording import record
from ingest.documents import buckets
from ingest.documents.models import Prefix
from tests.support import manifests


def error_pb(message, worker=""):
    return ErrorDocument(error=ContainerError(code="USER:Error", message=message, worker=worker)).SerializeToString()


def wait(seconds):
    """Brings every look that much nearer."""
    Prefix.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))


class Task:
    """A Flyte task of two pods, stored as the watch would store it."""

    def __init__(self, prefix):
        self._version = 0
        command = ["pyflyte-execute", "--raw-output-data-prefix", "s3://raw/data", "--output-prefix", prefix]
        owner = manifests.pytorch_job("task", 2, pod=manifests.pod_spec(name="pytorch", args=command))
        self._record(owner)
        self.job = Job.objects.get(uid=owner["metadata"]["uid"])
        self._pods = [manifests.pytorch_pod(owner, index) for index in range(2)]
        for pod in self._pods:
            self._record(pod, "Running", {"running": {}})

    def end(self, index=0, code=0):
        self._record(self._pods[index], "Failed" if code else "Succeeded", {"terminated": {"exitCode": code}})
        return self

    def lose(self, index=0):
        self._record(self._pods[index], type="DELETED")
        return self

    @property
    def documents(self):
        return [row.fact for row in self.job.documents.order_by("id")]

    @property
    def messages(self):
        return sorted(document.problem or document.message for document in self.documents)

    def _record(self, item, phase="", state=None, type="MODIFIED"):
        self._version += 1
        item["metadata"].setdefault("uid", str(uuid.uuid4()))
        item["metadata"] |= {"namespace": "research", "resourceVersion": str(self._version)}
        if phase:
            item["status"] = {"phase": phase, "containerStatuses": [{"name": "pytorch", "state": state}]}
        record("test", [observe(type, json.dumps(item).encode(), time.time())])


@pytest.fixture
def folder(tmp_path, settings, db):
    """An empty prefix below the one allowed location."""
    settings.ERROR_LOCATIONS = [str(tmp_path / "flyte")]
    path = tmp_path / "flyte/n0/data/0"
    path.mkdir(parents=True)
    return path


@pytest.fixture(autouse=True)
def _forget_credentials():
    buckets.client.cache_clear()
