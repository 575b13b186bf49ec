"""The whole product as its users start it, in both ways of running."""

import signal
import socket

import pytest

from firstfault import serving
from tests.support import manifests
from tests.support.processes import free_port
from tests.support.waiting import eventually
from tests.watch.helpers import TRACEBACK, kubeconfig_for, uid


@pytest.mark.parametrize("way", ["embedded", "celery"])
def test_a_failure_is_recorded_and_outlives_the_job_and_a_restart(way, request, cluster, kube, kubelet, product):
    app = product(**(request.getfixturevalue("stack_env") if way == "celery" else {}))
    app.serve("--kubeconfig", cluster.kubeconfig, "--namespace", kube.namespace)
    job = kube.create(manifests.job("train", 3, backoffLimit=0))
    pods = [kubelet.run(pod) for pod in kube.pods(job, 3)]
    eventually(lambda: app.api(f"jobs/{uid(job)}/")["state"] == "running")
    kubelet.write(pods[1], *TRACEBACK)
    kubelet.exit(pods[1])

    def shown():
        found = app.api(f"jobs/{uid(job)}/")
        assert found["state"] == "failed"
        assert "shard-8.tar" in (found["first_failure"] or {}).get("message", "")
        return found["first_failure"]["pod_uid"], found["retries"]["counted"], found["retries"]["exact"]

    eventually(lambda: shown() == (uid(pods[1]), 1, True))
    assert app.sign_in_link

    kube.delete(job)
    assert app.server.stop() == 0
    assert "Traceback" not in app.output
    app.restart()
    assert shown() == (uid(pods[1]), 1, True)
    later = kube.create(manifests.job("later", 2))
    eventually(lambda: app.api(f"jobs/{uid(later)}/"))


def test_an_unreachable_cluster_is_one_sentence_and_the_history_still_opens(product, tmp_path):
    app = product().serve("--kubeconfig", kubeconfig_for(f"http://127.0.0.1:{free_port()}", tmp_path))

    eventually(lambda: "Cannot reach the cluster at http://127.0.0.1" in app.output)
    assert app.api("jobs/")["results"] == []
    app.server.send(signal.SIGINT)
    assert app.server.child.wait(60) == 0
    assert "Traceback" not in app.output


def test_a_taken_port_is_said_plainly(product):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = product().run("serve", "--port", port, check=False)

    assert result.returncode == 1
    assert result.stderr == f"firstfault: Port {port} is taken: stop what is using it, or pass another --port.\n"


def test_with_no_kubeconfig_it_can_fall_back_to_the_demo(product):
    app = product().serve("--or-demo")

    assert "There is no kubeconfig, so this is `firstfault demo`." in app.output
    assert app.sign_in_link


def test_answers_are_not_held_back_for_an_acknowledgement():
    with (
        serving._listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
