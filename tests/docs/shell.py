"""Runs the manual's commands as a reader would: in bash, with firstfault on PATH."""

import os

from tests.support.processes import Process
from tests.support.product import SCRIPTS


def run(app, *scripts, **env):
    """Runs the scripts in one shell in the installation's folder, and returns each one's standard output.

    Any command that fails ends the test, and whatever was left in the background is killed.
    """
    outputs = [app.folder / f"printed-{index}" for index in range(len(scripts))]
    whole = "".join(f"{{\n{script}\n}} > {output}\n" for script, output in zip(scripts, outputs, strict=True))
    env = app.env | {"PATH": f"{SCRIPTS}{os.pathsep}{app.env['PATH']}", "TMPDIR": str(app.folder)} | env
    shell = Process(["bash", "-euo", "pipefail", "-c", whole], app.folder.parent, env=env, cwd=app.folder).start()
    try:
        assert shell.child.wait(120) == 0, f"{whole}\n{shell.output}"
    finally:
        shell.kill()
    return [output.read_text() for output in outputs]
