"""Runs firstfault as its users do: in processes of its own, with nothing inherited from the tests."""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import urllib3

from tests.support import environment
from tests.support.processes import Process, free_port

SCRIPTS = Path(sys.executable).parent
DATABASE = "firstfault.sqlite3"
MIGRATING_COMMANDS = ("serve", "import", "export", "token", "user")


class Product:
    """One installation: a data folder, a port and an environment, shared by every command run through it."""

    def __init__(self, folder, *, programs=SCRIPTS, **env):
        self.programs = programs  # the bin/ of the virtual environment
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = environment.clean(self.folder) | {"FIRSTFAULT_HOME": str(self.home), "PYTHONUNBUFFERED": "1"}
        self.env |= {name: str(value) for name, value in env.items()}
        self.processes = []
        self.server = self._copied_token = None

    def run(self, *arguments, check=True, **options):
        """Runs `firstfault ARGUMENTS` to its end. `options` are those of `subprocess.run`."""
        if arguments and arguments[0] in MIGRATING_COMMANDS:
            self.copy_migrated_database()
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True, "timeout": 120} | options
        result = subprocess.run([self.programs / "firstfault", *map(str, arguments)], check=False, **options)
        assert not (check and result.returncode), f"firstfault exited with {result.returncode}:\n{result.stderr}"
        return result

    def spawn(self, script, *arguments):
        """Starts a script of the virtual environment in the background: `spawn("celery", "-A", ...)`."""
        name = f"{script}-{len(self.processes) + 1}"
        self.processes.append(Process([self.programs / script, *arguments], self.folder, name=name, env=self.env))
        return self.processes[-1].start()

    def copy_migrated_database(self):
        """Migrating takes seconds, so a new embedded installation gets a copy, which has `token` in it.

        A test that needs a real first start creates `home` itself.
        """
        is_as_made = self.programs == SCRIPTS and self.env.get("FIRSTFAULT_HOME") == str(self.home)
        if is_as_made and not self.env.get("DATABASE_URL") and not self.home.exists():
            self.home.mkdir(mode=0o700)
            (self.home / DATABASE).touch(mode=0o600)
            database, self._copied_token = _migrated_database()
            (self.home / DATABASE).write_bytes(database)

    def serve(self, *arguments):
        self.copy_migrated_database()
        return self._listen("serve", *arguments)

    def demo(self, *arguments):
        return self._listen("demo", *arguments)

    def _listen(self, *arguments):
        self.server = self.spawn("firstfault", *arguments, "--port", self.port)
        self.server.wait_for(self._answers)
        return self

    def _answers(self):
        try:
            return urllib3.request("GET", f"{self.url}/healthz", retries=False, timeout=10)
        except urllib3.exceptions.HTTPError:
            return None

    def stop(self):
        """Stops the server, and returns its exit code."""
        return self.server.stop()

    def restart(self):
        """Stops the server if it runs, and starts it as before."""
        self.server.stop()
        self.server.start().wait_for(self._answers)
        return self

    @property
    def sign_in_link(self):
        link = re.compile(rf"https?://[^/\s]+:{self.port}/\S{{20,}}")
        return self.server.wait_for(lambda: link.search(self.server.output), "print a sign-in link", 30).group()

    @functools.cached_property
    def token(self):
        return self._copied_token or self.run("token", "create", "tests").stdout.strip()

    def request(self, method, path, **options):
        """A request with the API token. `options` are urllib3's: `json=`, `body=`, `fields=`, `headers=`."""
        headers = {"Authorization": f"Bearer {self.token}"} | options.pop("headers", {})
        return urllib3.request(method, self.url + path, headers=headers, retries=False, timeout=60, **options)

    def api(self, path):
        """The JSON at /api/v1/PATH. Inside `eventually`, any status but 200 means "not yet"."""
        response = self.request("GET", f"/api/v1/{path}")
        assert response.status == 200, f"{response.status} for {path}: {response.data[:500]}"
        return response.json()

    @property
    def output(self):
        return "\n".join(f"--- {' '.join(process.command)}\n{process.output}" for process in self.processes)

    def close(self):
        for process in self.processes:
            process.stop(timeout=0)


@functools.cache
def _migrated_database():
    with tempfile.TemporaryDirectory() as folder:
        app = Product(folder)
        app.home.mkdir()
        token = app.token
        return (app.home / DATABASE).read_bytes(), token
