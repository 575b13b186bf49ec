"""Other tests trust these helpers to behave as the real thing does."""

import asyncio
from datetime import UTC, datetime

import psycopg
import pytest
from django.contrib.auth.models import User

from tests.support import manifests
from tests.support.kube import ApiError
from tests.support.processes import listening
from tests.support.servers import Postgres, Redis
from tests.support.waiting import eventually


def test_postgres_comes_back_on_its_port_with_its_data():
    with Postgres() as postgres:
        url = postgres.new_database()
        postgres.stop()
        assert not listening(postgres.port)
        postgres.start()
        psycopg.connect(url).close()
    assert not listening(postgres.port)


def test_killing_one_redis_leaves_another(redis_server):
    with Redis() as second:
        second.kill()
        assert (listening(redis_server.port), listening(second.port)) == (True, False)
        second.start().flush()


def test_the_job_controller_counts_what_the_kubelet_reports(kube, kubelet):
    job = kube.create(manifests.job("train", 3, backoffLimit=1))
    pods = [kubelet.run(pod) for pod in kube.pods(job, 3)]
    kubelet.oom(pods[0])
    kube.evict(pods[1])
    kubelet.finish_deletion(pods[1])
    eventually(lambda: "deletionTimestamp" in kube.get(pods[2])["metadata"])
    kubelet.finish_deletion(pods[2])
    eventually(lambda: "Failed" in [condition["type"] for condition in kube.get(job)["status"].get("conditions", [])])
    assert [pod["metadata"]["uid"] for pod in kube.list("Pod")] == [pods[0]["metadata"]["uid"]]


def test_logs_come_through_the_api_server(kube, kubelet):
    kube.install_crd("PyTorchJob")
    pod = kubelet.run(kube.create(manifests.pytorch_pod(kube.create(manifests.pytorch_job("train")), 0)))
    kubelet.write(pod, "one", at=datetime(2026, 1, 1, tzinfo=UTC))
    assert kube.log(pod, timestamps="true") == "2026-01-01T00:00:00.000000000Z one\n"
    with pytest.raises(ApiError, match="previous terminated container"):
        kube.log(pod, previous="true")

    followed = kube.open("GET", f"{kube.path_of(pod)}/log", follow="true")
    kubelet.write(pod, "two", "three")
    kubelet.exit(pod)
    assert followed.data == b"one\ntwo\nthree\n"
    kubelet.back_off(pod)
    assert kube.log(pod, tailLines=1) == "three\n"

    kubelet.restart(pod)
    kubelet.write(pod, "again")
    assert kube.log(pod, limitBytes=3) == "aga"
    assert kube.log(pod, previous="true", sinceTime="2026-01-01T00:00:01Z") == "two\nthree\n"
    kubelet.lose_log(pod)
    assert kube.log(pod).startswith("unable to retrieve container logs")


def test_an_account_may_do_only_what_its_rules_allow(kube):
    from kubernetes import client, config

    path = kube.account_kubeconfig([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    api = client.CoreV1Api(config.new_client_from_config(str(path)))
    assert api.list_namespaced_pod(kube.namespace).items == []
    with pytest.raises(client.ApiException, match="Forbidden"):
        api.list_node()


@pytest.mark.django_db(transaction=True)
def test_the_browser_and_the_database_work_together(page):
    page.set_content(f"<h1>{User.objects.create(username='ada')}</h1>")
    assert page.inner_text("h1") == "ada"


@pytest.mark.django_db(transaction=True)
def test_an_idle_browser_leaves_the_thread_to_others(chromium):
    with chromium.in_use() as browser:
        browser.new_page()
    assert asyncio.run(asyncio.sleep(0, "ran")) == "ran"
    assert not User.objects.exists()
