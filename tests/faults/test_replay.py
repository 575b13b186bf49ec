"""Changes that reach us late are dated by their own stamps."""

import signal
import time
from datetime import datetime

from tests.faults.faults import until
from tests.faults.installations import Embedded
from tests.support import manifests
from tests.watch.helpers import uid

LATE_SECONDS = 4


def test_a_deletion_that_ends_a_job_while_we_are_frozen_is_still_its_cause(cluster, kube, kubelet, tmp_path):
    clusters = [{"name": "lab", "kubeconfig": cluster.kubeconfig, "namespaces": [kube.namespace]}]
    with Embedded(tmp_path, clusters) as embedded:
        [server] = embedded.servers
        job = kube.create(manifests.job("train", 2, backoffLimit=0))
        pods = [kubelet.run(pod) for pod in kube.pods(job, 2)]
        until(embedded.is_ready, "firstfault to start")
        until(lambda: embedded.rows("SELECT state FROM history_job") == [("running",)], "the job")

        server.send(signal.SIGSTOP)
        kube.delete(pods[1])
        deleted = time.time()
        until(lambda: kube.get(job)["status"].get("conditions"), "the controller to give up")
        time.sleep(LATE_SECONDS)
        server.send(signal.SIGCONT)

        def verdict():
            assert embedded.is_ready()
            found = embedded.app.api(f"jobs/{uid(job)}/")
            return found["state"] == "failed" and found["first_failure"]["pod_uid"] == uid(pods[1]) and found

        blamed = until(verdict, "the deleted pod to be blamed")["first_failure"]
        assert datetime.fromisoformat(blamed["at"]).timestamp() < deleted + 1
