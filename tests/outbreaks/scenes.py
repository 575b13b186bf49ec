"""Jobs of several namespaces that fail now, stored and diagnosed as a watcher's are."""

import itertools

from django.utils import timezone

from history import evidence, recording, verdicts
from history.models import Job
from history.outbreaks import reading, regrouping
from tests.diagnosis.scenes import Scene

_TRACEBACK = 'Traceback (most recent call last):\n  File "/app/train.py", line 3, in main\n'
HUB_DOWN = (
    f"{_TRACEBACK}requests.exceptions.HTTPError: 503 Server Error: Service Unavailable for url: https://hub.example/m"
)
BUG = f"{_TRACEBACK}KeyError: 'labels'"
OTHER_BUG = f"{_TRACEBACK}ZeroDivisionError: division by zero"
_numbers = itertools.count(1)


class FailedJob(Scene):
    def __init__(self, log, namespace="lab", *, ago=0, owner="", cluster="prod", diagnosed=True):
        super().__init__()
        self._numbers, self.namespace, self.cluster = _numbers, namespace, cluster
        self.now = timezone.now().timestamp() - ago - 100
        job = self.job(name=f"train-{next(_numbers)}", backoffLimit=0, labels={"owner": owner})
        self.uid, self.name, [self.pod] = job.uid, job.name, job.start()
        self.failed_at = self.now
        self.pod.end(1)
        job.give_up()
        recording.record(cluster, self.observations)
        self.logged(log, diagnosed=diagnosed)

    def manifest(self, *arguments, **fields):
        manifest = super().manifest(*arguments, **fields)
        manifest["metadata"]["namespace"] = self.namespace
        return manifest

    def logged(self, log, diagnosed=True):
        """Replaces its log, as a later fetch does."""
        self.logs, self.now = {}, self.failed_at
        self.pod.log(log)
        [(key, text)] = self.logs.items()
        evidence.save_logs([evidence.log_of(evidence.LogKey(self.row.id, **dict(key)), text)])
        if diagnosed:
            verdicts.refresh(self.row)
        return self

    @property
    def row(self):
        return Job.objects.get(uid=self.uid)

    @property
    def first(self):
        return self.row.saved.verdict.first_failure


def fail(log, *namespaces, **options):
    jobs = [FailedJob(log, namespace, **options) for namespace in namespaces]
    settle()
    return jobs


def settle():
    """As the workers would. More rounds than these would be a loop."""
    for _ in range(2):
        regrouping.run_once()
        verdicts.refresh_due(10_000)
    assert not regrouping.Change.objects.exists()


def outbreaks():
    """The number of jobs in each, by its id."""
    jobs = Job.objects.diagnosed()
    ids = [row.outbreak_id for row in reading.listed(jobs).order_by("began")]
    return {seen.outbreak.id: seen.description.job_count for seen in reading.by_ids(ids, jobs)}
