"""Child processes that can be stopped and started again, and that never outlive the tests."""

import atexit
import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support import environment
from tests.support.waiting import eventually


def free_port():
    """A port that is ours until pytest exits, even while its server is stopped.

    It is below the range that the kernel gives to outgoing connections, and a UDP socket of the same number tells
    other test processes that it is taken.
    """
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            atexit.register(claim.close)
            return port


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    def __init__(self, command, folder, *, name="", env=None, stop_signal=signal.SIGTERM, **popen):
        self.command = [str(word) for word in command]
        self.name = name or Path(self.command[0]).name
        self.log = Path(folder) / f"{self.name}.log"
        self._options = {"cwd": folder, "env": environment.clean(folder) if env is None else env, **popen}
        self._stop_signal = stop_signal
        self.child = self._reaper = None

    @property
    def running(self):
        return self.child is not None and self.child.poll() is None

    @property
    def output(self):
        """Standard output and error since the latest start."""
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def start(self):
        assert not self.running, f"{self.name} is already running"
        self.kill()
        with self.log.open("wb") as log:
            self.child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        # Should pytest itself be killed, this pipe closes and the child's group goes with it.
        reap = f"read _; kill -s KILL -- -{self.child.pid}"
        self._reaper = subprocess.Popen(["sh", "-c", reap], stdin=subprocess.PIPE, start_new_session=True)
        return self

    def wait_for(self, check, what="start", timeout=120):
        """Like `eventually`, but gives up as soon as the process exits, and shows what it printed."""

        def attempt():
            exited = not self.running
            if result := check():
                return result
            if exited:
                raise ChildProcessError(f"it exited with {self.child.returncode}")
            return None

        try:
            return eventually(attempt, timeout=timeout, what=self.name)
        except (AssertionError, ChildProcessError) as error:
            raise RuntimeError(f"{self.name} did not {what}: {error}\n{self.output[-6000:]}") from None

    def send(self, number):
        """Signals the process and its children: SIGSTOP freezes them, SIGCONT thaws them."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)

    def stop(self, timeout=30):
        """Asks it to stop, kills it if it will not, and returns its exit code."""
        if self.running:
            self.child.send_signal(self._stop_signal)
            self.send(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.child.wait(timeout)
        self.kill()
        return self.child and self.child.returncode

    def kill(self):
        if self._reaper:
            self.send(signal.SIGKILL)
            self.child.wait()
            self._reaper.kill()
            self._reaper.communicate()
            self._reaper = None


class Server:
    """`with Redis() as redis:` starts one. `stop()`, `kill()` and `start()` keep its port and its data."""

    process: Process

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"firstfault-{type(self).__name__.lower()}-"))
        self.port = free_port()

    def ready(self):
        return listening(self.port)

    def start(self):
        self.process.start().wait_for(self.ready)
        return self

    def stop(self):
        return self.process.stop()

    def kill(self):
        self.process.kill()

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()
