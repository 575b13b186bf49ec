"""Follows docs/cluster/README.md against a real API server, and gives the chart the values that the pages show."""

import html
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.deploy.chart import pods, render
from tests.support.kubelet import now
from tests.support.product import SCRIPTS
from tests.support.programs import program
from tests.support.slack import Slack
from tests.support.waiting import eventually

CHECKOUT = Path(__file__).parents[2]
PAGE = (CHECKOUT / "docs/cluster/README.md").read_text()
STEPS = re.findall(r"```sh\n(.*?)```.*?```text\n(.*?)```", PAGE, re.DOTALL)


class Terminal:
    """A shell in which the page's names and addresses stand for those of this test."""

    def __init__(self, app, names):
        self.app, self.names = app, names

    def translate(self, text):
        for on_the_page, here in self.names.items():
            text = text.replace(on_the_page, here)
        return text

    def run(self, script):
        command = ["bash", "-euo", "pipefail", "-c", self.translate(script)]
        done = subprocess.run(command, cwd=CHECKOUT, env=self.app.env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def expect(self, shown, printed):
        """Each line on the page must be printed, in that order. An ellipsis stands for any text."""
        remaining = (line.strip() for line in printed.splitlines())
        for line in shown.splitlines():
            parts = (each.strip().split("…") for each in (line, self.translate(line)))
            pattern = "|".join(".*".join(map(re.escape, each)) for each in parts)
            assert any(re.fullmatch(pattern, each) for each in remaining), f"{line!r} is not in:\n{printed}"


def test_the_first_page_can_be_followed_as_written(cluster, kube, kubelet, product):
    doctor, serve, fail_a_job, list_nodes, install = STEPS
    app = product()
    app.env["KUBECONFIG"] = shutil.copy(cluster.kubeconfig, app.folder)
    folders = [SCRIPTS, *(Path(program(name)).parent for name in ("helm", "kubectl", "curl")), app.env["PATH"]]
    app.env["PATH"] = os.pathsep.join(map(str, folders))
    with Slack() as slack:
        names = {
            "research": kube.namespace,
            "-n firstfault ": f"-n {kube.namespace} ",
            "--namespace firstfault ": f"--namespace {kube.namespace} ",
            "https://hooks.slack.com/services/YOUR/OWN/WEBHOOK": slack.webhook(),
            "http://127.0.0.1:8000": app.url,
            "https://prod.example.com:6443": cluster.url,
        }
        terminal = Terminal(app, names)
        terminal.run('kubectl config rename-context "$(kubectl config current-context)" prod')

        def alert_on(name):
            (message, *_) = eventually(lambda: [each for each in slack.messages if name in each.headline], timeout=90)
            return html.unescape(re.sub(r"<[^|>]*\|([^>]*)>", r"\1", message.text.replace("```", "")))

        terminal.expect(doctor[1], terminal.run(doctor[0]))

        *exports, command = (shlex.split(line, comments=True) for line in terminal.translate(serve[0]).splitlines())
        second_terminal = dict(app.env)
        app.env = app.env | dict(assignment.split("=", 1) for _, assignment in exports)
        assert command[:2] == ["firstfault", "serve"]
        assert app.serve(*command[2:]).sign_in_link
        app.env = second_terminal
        terminal.expect(serve[1], app.server.output)

        terminal.run(fail_a_job[0])
        (pod,) = kube.pods(kube.list("Job")[0], 1)
        pod = kubelet.run(pod, kubelet.add_node("gpu-3"))
        _, *arguments = pod["spec"]["containers"][0]["command"]
        container = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        kubelet.write(pod, *container.stderr.splitlines())
        kubelet.exit(pod, container.returncode)
        terminal.expect(fail_a_job[1], alert_on("hello"))

        node = kubelet.add_node("gpu-7")
        xid = {
            "type": "SysLogsXIDError",
            "status": "True",
            "message": "ErrorCode:79 GPU:5",
            "lastTransitionTime": now(),
        }
        kube.patch_status(node, {"conditions": [*node["status"]["conditions"], xid]})
        assert "Xid 79" in alert_on("gpu-7")
        terminal.expect(list_nodes[1], terminal.run(list_nodes[0]))

        try:
            terminal.expect(install[1], terminal.run(install[0]))
        finally:
            terminal.run("helm uninstall firstfault -n research --ignore-not-found")


@pytest.mark.parametrize("page", ["deployment.md", "prometheus.md"])
def test_the_chart_passes_on_the_settings_in_a_pages_values(page, tmp_path):
    values = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (CHECKOUT / "docs/cluster" / page).read_text(), re.S)[1])
    worker = pods(render(tmp_path, **values))["worker"]["containers"][0]
    assert values["settings"].keys() <= {variable["name"] for variable in worker["env"]}
