"""Postgres stays down while a cluster changes without end."""

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.faults.faults import until
from tests.faults.installations import Stack
from tests.support import manifests
from tests.watch.helpers import kubeconfig_for

MOST_MEGABYTES = 100


class Flood(BaseHTTPRequestHandler):
    """Once `server.flooding` is set, sends new pods as fast as they are read. No real API server is that quick."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        if "watch=true" not in self.path:
            self.wfile.write(b'{"metadata": {"resourceVersion": "1"}}')
        elif not self.path.startswith("/api/v1/pods"):
            self.rfile.read()
        elif self.server.flooding.wait(5):
            with contextlib.suppress(OSError):
                while True:
                    self._send_a_pod()

    def _send_a_pod(self):
        self.server.sent += 1
        self.server.sent_at = time.monotonic()
        pod = manifests.pod(f"pod-{self.server.sent}", labels={"firstfault/track": "true"})
        pod["metadata"] |= {"uid": f"{self.server.sent}", "resourceVersion": f"{self.server.sent + 1}"}
        pod["status"] = {"message": "no room; " * 400}
        self.wfile.write(json.dumps({"type": "ADDED", "object": pod}).encode() + b"\n")


@pytest.fixture
def flood():
    with ThreadingHTTPServer(("127.0.0.1", 0), Flood) as server:
        server.flooding, server.sent, server.sent_at = threading.Event(), 0, None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.child.pid}/status").read_text())[1]) / 1024


def test_memory_stays_bounded_readyz_says_why_and_sigterm_still_works(flood, tmp_path):
    kubeconfig = kubeconfig_for(f"http://127.0.0.1:{flood.server_port}", tmp_path)
    with Stack(tmp_path, [{"name": "lab", "kubeconfig": kubeconfig}]) as stack:
        stack.start_work()
        until(stack.is_watching, "the watch")
        worker = stack.holders()["lab"]
        before = megabytes(worker)

        stack.postgres.stop()
        flood.flooding.set()

        def has_stopped_reading():
            if (grown := megabytes(worker) - before) > MOST_MEGABYTES:
                pytest.fail(f"The worker has grown by {grown:.0f} MB after {flood.sent} changes.")
            return flood.sent_at and time.monotonic() > flood.sent_at + 3

        until(has_stopped_reading, "the worker to stop reading")
        print(f"\nIt stopped reading after {flood.sent} changes, and grew by {megabytes(worker) - before:.0f} MB")
        stack.redis.stop()
        assert stack.readiness() == (503, {"database": "unreachable", "migrations": "unknown", "redis": "unreachable"})

        for process in stack.app.processes:
            process.child.terminate()
        assert {p.name: p.child.wait(60) for p in stack.app.processes} == {p.name: 0 for p in stack.app.processes}
