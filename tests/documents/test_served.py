from tests.documents.conftest import error_pb
from tests.support import manifests
from tests.support.waiting import eventually


def test_a_flyte_task_that_exits_0_is_shown_to_have_failed(cluster, kube, kubelet, product, tmp_path):
    kube.install_crd("PyTorchJob")
    app = product(FIRSTFAULT_ERROR_LOCATIONS=tmp_path)
    app.serve("--kubeconfig", cluster.kubeconfig, "--namespace", kube.namespace)
    spec = manifests.pod_spec(name="pytorch", args=["pyflyte-execute", "--output-prefix", str(tmp_path)])
    job = kube.create(manifests.pytorch_job("task", 2, restart_policy="Never", pod=spec))
    pods = [kubelet.run(kube.create(manifests.pytorch_pod(job, index))) for index in range(2)]

    (tmp_path / "error-1.pb").write_bytes(error_pb("ValueError: bad shard", worker="task-worker-1"))
    for pod in pods:
        kubelet.exit(pod, 0)
    kube.patch_status(job, {"conditions": [{"type": "Succeeded", "status": "True"}]})

    def failed():
        shown = app.api(f"jobs/{job['metadata']['uid']}/")
        assert shown["state"] == "failed"
        return shown["first_failure"]

    first = eventually(failed)
    assert (first["pod"], first["message"]) == ("task-worker-1", "ValueError: bad shard")
