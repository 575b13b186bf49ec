"""Runs Helm on the chart."""

import json
import subprocess

import yaml

from tests.deploy.containers import CHECKOUT
from tests.support import environment
from tests.support.programs import program

CHART = CHECKOUT / "deploy/helm/firstfault"


def helm(folder, *arguments, values=None):
    if values is not None:
        (folder / "values.json").write_text(json.dumps(values))
        arguments = (*arguments, "--values", "values.json")
    command = [program("helm"), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment.clean(folder), capture_output=True, text=True)


def render(folder, **values):
    done = helm(folder, "template", "firstfault", CHART, "--namespace", "ops", values=values)
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def pods(objects):
    """Each Deployment's pod spec, by component."""
    templates = (item["spec"]["template"] for item in objects if item["kind"] == "Deployment")
    return {each["metadata"]["labels"]["app.kubernetes.io/component"]: each["spec"] for each in templates}
