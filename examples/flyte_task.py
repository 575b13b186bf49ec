"""A Flyte task that runs a training job, and spends a retry only if firstfault says that one will help.

    pyflyte run --remote flyte_task.py train --manifest "$(cat job.yaml)"

The manifest holds one job, with `generateName` so that each attempt gets a name of its own. The task's image needs
kubectl and firstfault, and its pod FIRSTFAULT_URL and FIRSTFAULT_TOKEN.
"""

import json
import subprocess

from flytekit import task
from flytekit.exceptions.user import FlyteRecoverableException

WEEK = 7 * 24 * 3600


@task(retries=4)
def train(manifest: str) -> str:
    """Returns the address of the job's page."""
    create = ["kubectl", "create", "-f", "-", "-o", "json"]
    job = json.loads(subprocess.run(create, input=manifest, stdout=subprocess.PIPE, text=True, check=True).stdout)
    group, metadata = job["apiVersion"].rpartition("/")[0], job["metadata"]
    kind = f"{job['kind']}.{group}".rstrip(".")
    wait = ["firstfault", "wait", f"{kind}/{metadata['name']}", "-n", metadata["namespace"], "--uid", metadata["uid"]]
    waited = subprocess.run([*wait, f"--timeout={WEEK}", "--json"], stdout=subprocess.PIPE, text=True, check=False)
    if not waited.stdout:
        raise RuntimeError(f"firstfault could not be asked, and {metadata['name']} may still run. See the task's log.")

    answer = json.loads(waited.stdout)
    if answer["decision"] == "succeeded":
        return answer["job"]["url"]
    # Of the errors that a task raises, Flyte retries only the recoverable ones.
    error = FlyteRecoverableException if answer["decision"] == "retry" else RuntimeError
    raise error(f"{answer['decision']}: {answer['reason']}")
