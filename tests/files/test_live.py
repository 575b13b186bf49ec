"""`explain KIND/NAME`, against a real API server."""

import pytest

from tests.files.samples import TRACEBACK
from tests.support import manifests

PEER_LOST = "RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer [10.0.0.2]:45196"


@pytest.fixture
def flags(cluster, kube):
    return "-n", kube.namespace, "--kubeconfig", cluster.kubeconfig


@pytest.fixture
def pods(kube, kubelet):
    """Of a PyTorchJob whose worker 1 raised and was restarted, beside a healthy one."""
    kube.install_crd("PyTorchJob")
    kubelet.run(kube.create(manifests.pytorch_pod(kube.create(manifests.pytorch_job("train-too", 1)), 0)))
    job = kube.create(manifests.pytorch_job("train", 2, backoffLimit=5))
    node = kubelet.add_node(labels={"nvidia.com/gpu.product": "H100"})
    pods = [kubelet.run(kube.create(manifests.pytorch_pod(job, index)), node) for index in range(2)]
    kubelet.write(pods[1], *TRACEBACK.splitlines())
    kubelet.write(pods[0], TRACEBACK.splitlines()[0], PEER_LOST)
    for pod in pods:
        kubelet.exit(pod)
    kubelet.restart(pods[1])
    kubelet.write(pods[1], "step 0")
    return pods


def test_the_cause_is_found_in_a_previous_log(pods, flags, explain):
    [job] = explain("pytorchjob/train", *flags)
    failure = job["first_failure"]
    assert (job["name"], job["retries"]["limit"]) == ("train", 5)
    assert (failure["pod"], failure["message"]) == (pods[1]["metadata"]["name"], "KeyError: 'größe'")
    assert failure["node_labels"]["nvidia.com/gpu.product"] == "H100"
    assert explain.warnings == []
    for words in (["pytorchjobs.kubeflow.org", "train"], [f"pod/{pods[0]['metadata']['name']}"]):
        assert explain(*words, *flags)[0]["first_failure"] == failure


def test_someone_who_may_read_little_gets_an_answer_and_hears_what_it_lacks(kube, kubelet, explain):
    pods = [kubelet.run(pod) for pod in kube.pods(kube.create(manifests.job("train", 2, backoffLimit=0)), 2)]
    kubelet.oom(pods[1])
    rules = [{"apiGroups": ["", "batch"], "resources": ["pods", "jobs"], "verbs": ["get", "list"]}]
    [job] = explain("job/train", "-n", kube.namespace, "--kubeconfig", kube.account_kubeconfig(rules))
    assert (job["first_failure"]["pod"], job["first_failure"]["category"]) == (pods[1]["metadata"]["name"], "host_oom")
    assert all(f"cannot read {what} (it is forbidden)" in "".join(explain.warnings) for what in ("events", "nodes"))


def test_what_is_not_there_is_said_plainly(flags, cluster, refusal, tmp_path):
    assert "no Job train in namespace" in refusal("job/train", *flags)
    assert "in namespace default" in refusal("job/train", "--kubeconfig", cluster.kubeconfig)
    assert "does not serve rayjobs.ray.io" in refusal("rayjob/train", *flags)
    assert "KIND is one of" in refusal("deployment/web", *flags)
    assert "no kubeconfig at" in refusal("job/train", "--kubeconfig", tmp_path / "none")


def test_a_file_comes_before_a_live_job_of_that_name(explain, refusal, monkeypatch, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "w-0").write_text(TRACEBACK)
    monkeypatch.chdir(tmp_path)
    assert explain("jobs/w-0")[0]["first_failure"]["pod"] == "w-0"
    assert "no such file" in refusal("jobs/w-0.log")
