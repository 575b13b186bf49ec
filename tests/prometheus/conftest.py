import secrets
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
from django.db.models import F
from django.utils import timezone

from ingest.prometheus import checking
from ingest.prometheus.models import Check, Server
from tests.history.conftest import StoredScene
from tests.support.prometheus import Node, Prometheus

EMPTY = b'{"status": "success", "data": {"resultType": "vector", "result": []}}'
TIMED_OUT = (
    "[rank{}]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=42, OpType=ALLREDUCE, NumelIn=1, "
    "NumelOut=1, Timeout(ms)=600000) ran for 600012 milliseconds before timing out."
)


@pytest.fixture(scope="session")
def prometheus():
    with Prometheus() as server:
        yield server


def take_turn():
    """As if any pause were over."""
    Server.objects.update(free_at=timezone.now())
    checking.run_due()


def wait(seconds):
    """Brings every look that much nearer."""
    Check.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))


class GpuScene(StoredScene):
    """A job of two pods that began 30 minutes ago. Its series have a label of their own in the shared Prometheus."""

    def __init__(self):
        super().__init__()
        self.cluster = secrets.token_hex(4)
        self.now = self.start = int(time.time()) - 1800.5
        self.train = self.job(2, backoffLimit=0)
        self.pods = self.train.start()

    def gpu_node(self, index, pods=None, **options):
        pods = [f"lab/{self.pods[index].name}"] * 8 if pods is None else pods
        return Node(pods, f"node-{index}", cluster=self.cluster, **options)

    def time_out(self, after=1200):
        self.now = self.start + after
        for rank, pod in enumerate(self.pods):
            pod.end(1, TIMED_OUT.format(rank * 8))
        self.give_up()

    def give_up(self):
        self.train.give_up()
        self.store()
        self.store_logs()

    def asked(self):
        """The first failure, once Prometheus has been asked."""
        assert self.saved.first_failure
        take_turn()
        assert Server.objects.get().problem == ""
        return self.saved.first_failure


@pytest.fixture
def scene(db, settings, prometheus):
    scene = GpuScene()
    settings.PROMETHEUS_URL, settings.PROMETHEUS_LABELS = prometheus.url, [f"cluster={scene.cluster}"]
    return scene


class Impostor(ThreadingHTTPServer):
    """Gives the answers that a real Prometheus would not. `answer` is a status, a body and headers, or a function."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = (200, EMPTY, {})
        self.requests = []  # each as its Authorization header and its query

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        query = form.get("query", [""])[0]
        self.server.requests.append((self.headers["Authorization"], query))
        answer = self.server.answer
        status, body, headers = answer(query) if callable(answer) else answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def impostor(settings):
    with Impostor() as server:
        settings.PROMETHEUS_URL = server.url
        yield server
