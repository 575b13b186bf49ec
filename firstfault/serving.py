"""The web server, with the background work beside it. The database must be open and migrated."""

import errno
import logging
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack

import uvicorn
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from dashboard.access import links
from firstfault import queues, work
from firstfault.cli import CommandError

logger = logging.getLogger(__name__)

STOP_SECONDS = 15


def serve(host: str, port: int, *, watch: bool, extra: Callable[[threading.Event], None] | None = None) -> None:
    """Returns after SIGTERM or Ctrl-C. `extra` runs on a thread, and is given the event that tells it to stop.

    Without `watch`, an embedded server still diagnoses, and any other leaves all work to workers started elsewhere.
    """
    stop = threading.Event()
    with _listen(host, port) as listener, ExitStack() as running:
        origin = settings.PUBLIC_ORIGIN or _origin(host, listener.getsockname()[1])
        welcome = _welcome(host, origin)
        connection.close()
        config = uvicorn.Config(
            "firstfault.asgi:application", lifespan="off", log_config=None, access_log=False, server_header=False,
            timeout_graceful_shutdown=3,
        )  # fmt: skip
        config.load()
        work.tune_memory()
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has stopped, which by default would end us before our workers.
        for number in (signal.SIGTERM, signal.SIGINT):
            running.callback(signal.signal, number, signal.signal(number, server.handle_exit))
        try:
            workers = work.Threads(stop, watch=watch) if settings.EMBEDDED else _Celery(stop) if watch else None
        except ImproperlyConfigured as error:
            raise CommandError(str(error)) from None
        print(f"firstfault is at {origin}{settings.URL_PREFIX}/\n{welcome}", flush=True)
        if extra:
            thread = threading.Thread(target=extra, args=[stop], name="extra", daemon=True)
            thread.start()
            running.callback(thread.join, STOP_SECONDS)
        if workers:
            workers.start()
            running.callback(workers.stop)
        running.callback(stop.set)
        server.run([listener])


def _welcome(host: str, origin: str) -> str:
    """The sign-in hint to print. A deployment's output goes to shared logs, so it gets no administrator link."""
    if host in ("0.0.0.0", "::") and not sys.stdout.isatty():
        return "`firstfault user link` prints a link that signs you in as the local administrator."
    user = links.local_admin()
    if not user.is_active:
        return f"The local administrator, {user.username}, is disabled. `firstfault user link NAME` signs another in."
    link = origin + links.path_for(user)
    return f"This link signs you in: {link}\nWhoever opens it signs in as {links.describe(user)}."


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is taken: stop what is using it, or pass another --port.") from None
        why = str(error.strerror).partition(" (while")[0]
        raise CommandError(f"Cannot listen on {host}:{port} ({why}): pass another --host or --port.") from None
    # asyncio sets this only on sockets that it creates. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _origin(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Celery:
    """Runs beat, a worker for the watch and one for all else as child processes, and restarts any that dies."""

    COMMANDS = (f"worker -n watcher@%h -Q {queues.WATCH}", f"worker -X {queues.WATCH}", "beat")

    def __init__(self, stop: threading.Event) -> None:
        work.periodic_tasks(stop)  # bad settings are reported once, here
        self._stop = stop
        self._threads = [threading.Thread(target=self._keep, args=[command]) for command in self.COMMANDS]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _keep(self, command: str) -> None:
        while not self._stop.is_set():
            child = subprocess.Popen([sys.executable, "-Pm", "celery", "-q", "-A", "firstfault", *command.split()])
            while not self._stop.wait(1) and child.poll() is None:
                pass
            child.terminate()
            try:
                child.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
            if not self._stop.wait(4):
                logger.warning(
                    "Celery's %s ended with status %d: starting another", command.split()[0], child.returncode
                )
