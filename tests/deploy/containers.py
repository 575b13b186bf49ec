"""Runs a container's own command and environment as a process, since the tests have no container engine."""

import functools
import os
import re
import subprocess
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import environment
from tests.support.processes import Process
from tests.support.product import SCRIPTS
from tests.watch.helpers import TRACEBACK

CHECKOUT = Path(__file__).parents[2]


@functools.cache
def modules_that_the_image_lacks():
    """Those that only the development tools brought, and which would hide a missing dependency."""
    wanted = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    waiting, seen = list(map(Requirement, wanted)), set()
    while waiting:
        if (needed := waiting.pop()) not in seen:
            seen.add(needed)
            for other in map(Requirement, metadata.requires(needed.name) or ()):
                if not other.marker or any(other.marker.evaluate({"extra": e}) for e in ("", *needed.extras)):
                    waiting.append(other)
    installed = {"firstfault", *(canonicalize_name(needed.name) for needed in seen)}
    sources = metadata.packages_distributions()
    return [module for module, names in sources.items() if installed.isdisjoint(map(canonicalize_name, names))]


class Container:
    """`moves` says what each address and path of the real thing is here. Python runs `prelude` at each start."""

    def __init__(self, app, name, env, moves, prelude=""):
        self._app, self._name, self._moves = app, name, moves
        self._folder = app.folder / name
        self._folder.mkdir()
        hide = f"import sys\nsys.modules.update(dict.fromkeys({modules_that_the_image_lacks()} - sys.modules.keys()))\n"
        (self._folder / "sitecustomize.py").write_text(hide + prelude)
        image = {"PATH": f"{SCRIPTS}{os.pathsep}{os.defpath}", "PYTHONPATH": str(self._folder), "PYTHONUNBUFFERED": "1"}
        image["TMPDIR"] = str(self._folder)
        self.env = environment.clean(self._folder) | image | {key: self._moved(value) for key, value in env.items()}

    def _moved(self, text):
        pattern = "|".join(rf"(?<!\w){re.escape(real)}(?!\w)" for real in self._moves)
        return re.sub(pattern, lambda found: str(self._moves[found[0]]), text)

    def start(self, command):
        self._app.processes.append(Process(map(self._moved, command), self._folder, name=self._name, env=self.env))
        return self._app.processes[-1].start()

    def run(self, command):
        options = {"cwd": self._folder, "env": self.env, "capture_output": True, "text": True, "timeout": 180}
        return subprocess.run([self._moved(word) for word in command], check=False, **options)

    def output(self, *command):
        done = self.run(command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()


def crash(kube, kubelet, job):
    """Fails the second of three pods with an exception that only its log shows, and returns that pod's name."""
    pods = [kubelet.run(pod) for pod in kube.pods(job, 3)]
    kubelet.write(pods[1], *TRACEBACK)
    kubelet.exit(pods[1], 1)
    return pods[1]["metadata"]["name"]
