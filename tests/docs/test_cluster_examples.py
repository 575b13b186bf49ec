"""The examples for a real cluster are taken from the pages, and run against a real API server with real kubectl."""

import os
import shlex
import time
from pathlib import Path

import pytest
import yaml

from tests.docs import pages, shell
from tests.files.samples import TRACEBACK
from tests.support import manifests
from tests.support.kubelet import now
from tests.support.programs import program
from tests.support.waiting import eventually

VERDICT = "pretrain-worker-1 failed first"


@pytest.fixture
def commands(kube):
    """Gives the commands in one section of a page, with the test's namespace for the manual's `research`."""

    def of(page, section):
        code = "".join(block.code for block in pages.blocks(page) if (block.section, block.language) == (section, "sh"))
        lines = [line.partition("  #")[0].strip() for line in code.replace("research", kube.namespace).splitlines()]
        return [line for line in lines if line.startswith(("firstfault ", "kubectl "))]

    return of


@pytest.fixture
def app(product, cluster, kube, tmp_path):
    """An installation whose kubeconfig has the manual's context, `prod`."""
    config = yaml.safe_load(Path(cluster.kubeconfig).read_text())
    context = config["contexts"][0]["context"] | {"namespace": kube.namespace}
    config |= {"contexts": [{"name": "prod", "context": context}], "current-context": "prod"}
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    kube.install_crd("PyTorchJob")
    path = f"{Path(program('kubectl')).parent}{os.pathsep}{os.environ['PATH']}"
    return product(KUBECONFIG=tmp_path / "kubeconfig", PATH=path)


def crash(kube, kubelet, job):
    """Worker 1 raises an exception and is restarted, and then the operator gives up."""
    pods = [kubelet.run(kube.create(manifests.pytorch_pod(job, index))) for index in range(2)]
    kubelet.write(pods[0], "loading the data")
    kubelet.write(pods[1], *TRACEBACK.splitlines())
    kubelet.exit(pods[1])
    time.sleep(1)  # saved logs are matched to runs by time, and Kubernetes records whole seconds
    kubelet.restart(pods[1])
    kubelet.write(pods[1], *TRACEBACK.splitlines())
    kubelet.exit(pods[1])
    failed = {"type": "Failed", "status": "True", "reason": "PyTorchJobFailed", "lastTransitionTime": now()}
    kube.patch_status(job, {"conditions": [failed], "completionTime": now()})


def test_explain_reads_a_live_job_and_what_kubectl_saved(app, commands, kube, kubelet):
    crash(kube, kubelet, kube.create(manifests.pytorch_job("pretrain", 2, backoffLimit=1)))
    shell.run(app, *commands("docs/jobs/explain.md", "From saved files"), "mkdir logs && cp *.log objects.yaml logs")
    explaining = {
        *commands("README.md", "firstfault"),
        *commands("docs/jobs/README.md", "Explain your own job"),
        *commands("docs/jobs/explain.md", "Explain, import and export"),
    }
    explaining = sorted(command for command in explaining if "firstfault explain" in command)
    assert len(explaining) == 4
    for command, report in zip(explaining, shell.run(app, *explaining), strict=True):
        assert VERDICT in report, f"{command}\n{report}"


def test_a_server_answers_wait_jobs_explain_and_export(app, commands, kube, kubelet):
    (serve,) = (command for command in commands("README.md", "firstfault") if command.startswith("firstfault serve"))
    app.serve(*shlex.split(serve)[2:])
    client = {"FIRSTFAULT_URL": app.url, "FIRSTFAULT_TOKEN": app.token}
    submit, wait = commands("docs/integrations/README.md", "Do it on your cluster")
    (app.folder / "pretrain.yaml").write_text(yaml.safe_dump(manifests.pytorch_job("pretrain", 2, backoffLimit=1)))
    shell.run(app, submit)
    crash(kube, kubelet, *kube.list("PyTorchJob"))
    eventually(lambda: app.api("jobs/?state=failed&category=user_error")["results"])

    same_wait, *others = commands("docs/integrations/terminal.md", "From the terminal")
    assert wait.startswith(same_wait)
    assert same_wait in commands("README.md", "firstfault")
    # Settling would take 15 seconds, and tests/terminal covers it.
    answer, listed, report, by_plugin = shell.run(app, f"{wait} --settle 0 || echo $?", *others, **client)
    assert answer.endswith("\n11\n")
    assert VERDICT in report
    assert "pytorchjob/pretrain" in listed
    assert "pytorchjob/pretrain" in by_plugin

    shell.run(app, *commands("docs/jobs/explain.md", "Export"), *commands("docs/jobs/explain.md", "Import"))
    assert (app.folder / "pretrain/firstfault.json").exists()
    (imported,) = app.api("jobs/?cluster=prod-eu-archive")["results"]
    assert imported["first_failure"]["pod"] == "pretrain-worker-1"
