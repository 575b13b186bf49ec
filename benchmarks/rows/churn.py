"""Pods churn in a real kube-apiserver as fast as it takes them, while kubectl and firstfault both watch."""

import bisect
import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks import workload
from benchmarks.recorded import Recorded
from benchmarks.rig import Figure, Rig
from tests.support.cluster import Cluster
from tests.support.programs import program

WRITERS = 8
REPLICAS = 16
SECONDS = 18
_STORED = "SELECT resource_version FROM ingest_stream WHERE resource = 'pods'"


def measure(rig: Rig) -> Iterator[Figure]:
    with Cluster() as cluster, ThreadPoolExecutor(WRITERS + 1) as pool:
        cluster.controllers.stop()  # the writers play the Job controller and the kubelets
        rig.serve(cluster.kubeconfig)
        command = [program("kubectl"), "--kubeconfig", cluster.kubeconfig, "get", "pods", "--watch", "--output"]
        command += ['jsonpath={.metadata.resourceVersion}{"\\n"}']
        kubectl = subprocess.Popen(command, stdout=subprocess.PIPE, env=rig.product.env)
        printed: list[tuple[int, float]] = []
        committed: list[tuple[int, float]] = []
        try:
            pool.submit(_note, kubectl.stdout or [], printed)
            model, numbers, began = workload.recorded(workload.HEALTHY), itertools.count(), time.monotonic()
            until = began + rig.scaled(SECONDS)
            writers = [pool.submit(_write, cluster.admin, model, numbers, until) for _ in range(WRITERS)]

            def caught_up() -> bool:
                committed.append((int(rig.one(_STORED)), time.monotonic()))
                if not all(writer.done() for writer in writers):
                    return False
                last = max(writer.result()[1] for writer in writers)
                return min(committed[-1][0], printed[-1][0]) >= last

            rig.until(caught_up)
        finally:
            kubectl.kill()
            kubectl.wait()
        jobs = [job for writer in writers for job in writer.result()[0]]
        rig.until(lambda: rig.right(jobs))
        assert rig.one("SELECT count(*) FROM history_fact WHERE type = 'pod'") == REPLICAS * len(jobs)

    lags = [committed[bisect.bisect(committed, (version, 0))][1] - at for version, at in printed]
    third = len(lags) // 3
    first, last = statistics.median(lags[:third]), statistics.median(lags[-third:])
    yield Figure("pod events that the API server took", f"{len(printed) / (printed[-1][1] - began):.0f}/s")
    yield Figure("commit after kubectl: first third, last third", f"{first:.2f} s, {last:.2f} s", last < first + 0.25)
    yield Figure("at worst", f"{max(lags):.2f} s")


def _note(lines: Iterable[bytes], printed: list[tuple[int, float]]) -> None:
    for line in lines:
        printed.append((int(line), time.monotonic()))


def _write(kube: Any, model: Recorded, numbers: Iterator[int], until: float) -> tuple[list[workload.Job], int]:
    """Returns the jobs that it ran, and the last resourceVersion of a pod."""
    jobs, version = [], 0
    while time.monotonic() < until:
        job, uid = workload.job(model, next(numbers), REPLICAS), ""
        for event in (event for event in job.events if event.line.kind != "Event"):
            item = json.loads(event.object(0).replace(job.uid.encode(), (uid or job.uid).encode()))
            item["metadata"] |= {"namespace": "default", "resourceVersion": "", "uid": "", "managedFields": None}
            if event.line.type != "ADDED":
                answer = kube.patch_status(item, {"active": None} | item["status"])  # a patch keeps what it omits
            elif item["kind"] == "Pod":
                answer = kube.create(item)
            else:
                item["spec"]["manualSelector"] = True
                uid = kube.create(item)["metadata"]["uid"]
            if item["kind"] == "Pod":
                version = max(version, int(answer["metadata"]["resourceVersion"]))
        jobs.append(job._replace(uid=uid))
    return jobs, version
