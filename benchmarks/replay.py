"""Stands in for the API server and the kubelets, which on a small machine are slower than what we measure."""

import bisect
import contextlib
import json
import select
import socketserver
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from benchmarks.workload import Event

KINDS = {"pods": "Pod", "jobs": "Job", "events": "Event", "nodes": "Node"}
LOG_SECONDS = 0.005  # the trip to a kubelet and back
_CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"

Versioned = tuple[int, Event]


class Replay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.changed = threading.Condition()
        self.version = 1
        self.history: dict[str, list[Versioned]] = defaultdict(list)
        self.current: dict[str, dict[bytes, Versioned]] = defaultdict(dict)
        self.listed: dict[str, tuple[int, list[Versioned]]] = {}
        # Gives a pod's lines between two times, in place of its recorded log.
        self.live_log: Callable[[Event, float, float], list[bytes]] | None = None
        self.log_of: Callable[[Event], bytes] = lambda pod: pod.log
        self.requests = 0
        self.open_logs = {"fetch": 0, "follow": 0}
        self.most_logs = dict(self.open_logs)
        self._counting = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def kubeconfig(self, folder: Path) -> Path:
        config = {
            "clusters": [{"name": "replay", "cluster": {"server": f"http://127.0.0.1:{self.server_address[1]}"}}],
            "users": [{"name": "replay", "user": {"token": "none"}}],
            "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
            "current-context": "replay",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        return folder / "kubeconfig"

    def publish(self, events: Iterable[Event]) -> None:
        with self.changed:
            for event in events:
                self.version += 1
                kind, blanks = event.line.kind, event.blanks
                self.history[kind].append((self.version, event))
                name = blanks.get({"Pod": b"pod", "Job": b"job", "Node": b"node"}.get(kind, b""))
                if name and event.line.type == "DELETED":
                    del self.current[kind][name]
                elif name:
                    self.current[kind][name] = self.version, event
            self.changed.notify_all()

    def play(self, events: list[Event]) -> None:
        """Publishes each event when it is due, counting from the first."""
        began = time.monotonic() - events[0].at
        for due, some in groupby(events, lambda event: round(event.at, 2)):
            time.sleep(max(began + due - time.monotonic(), 0))
            self.publish(some)

    @contextlib.contextmanager
    def counted(self, what: str) -> Iterator[None]:
        with self._counting:
            self.open_logs[what] += 1
            self.most_logs[what] = max(self.most_logs[what], self.open_logs[what])
        try:
            yield
        finally:
            with self._counting:
                self.open_logs[what] -= 1


class _Connection(socketserver.StreamRequestHandler):
    server: Replay
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while request := self.rfile.readline():
                while self.rfile.readline().strip():
                    pass
                path, _, query = request.split()[1].decode().partition("?")
                self.server.requests += 1
                self._answer(path.split("/")[1:], dict(parse_qsl(query)))

    def _answer(self, path: list[str], query: dict[str, str]) -> None:
        if len(path) == 1:  # discovery
            self._send(b"{}")
        elif "namespaces" not in path:
            (self._watch if "watch" in query else self._list)(KINDS[path[-1]], query)
        elif not (found := self.server.current["Pod"].get(path[5].encode())):
            self._send(b'{"code":404,"message":"not found"}', b"404 Not Found")
        elif path[-1] != "log":
            self._send(found[1].object(found[0]))
        elif self.server.live_log:
            self._send_live(self.server.live_log, found[1], query)
        elif "follow" in query:
            self._follow(found[1])
        else:
            with self.server.counted("fetch"):
                time.sleep(LOG_SECONDS)
            self._send(_tail(self.server.log_of(found[1]), int(query["tailLines"])))

    def _list(self, kind: str, query: dict[str, str]) -> None:
        first = int(query.get("continue", 0))
        if not first:
            with self.server.changed:
                self.server.listed[kind] = self.server.version, list(self.server.current[kind].values())
        version, everything = self.server.listed[kind]
        end = first + int(query.get("limit", len(everything)))
        metadata: dict[str, Any] = {"resourceVersion": str(version), "continue": str(end) * (end < len(everything))}
        items = b",".join(event.object(version) for version, event in everything[first:end])
        self._send(b'{"metadata":%s,"items":[%s]}' % (json.dumps(metadata).encode(), items))

    def _watch(self, kind: str, query: dict[str, str]) -> None:
        history, deadline = self.server.history[kind], time.monotonic() + int(query.get("timeoutSeconds", 600))
        sent = bisect.bisect(history, int(query["resourceVersion"]), key=lambda each: each[0])
        self.wfile.write(_CHUNKED)
        while (left := deadline - time.monotonic()) > 0:
            with self.server.changed:
                if not (some := history[sent : sent + 32]):
                    self.server.changed.wait(left)
            sent += len(some)
            lines = (b'{"type":"%s","object":%s}\n' % (e.line.type.encode(), e.object(version)) for version, e in some)
            self.wfile.write(b"".join(map(_chunk, lines)))
        self.wfile.write(_chunk(b""))

    def _follow(self, pod: Event) -> None:
        name, sent = pod.blanks[b"pod"], 0
        self.wfile.write(_CHUNKED)
        with self.server.counted("follow"):
            while found := self.server.current["Pod"].get(name):
                if new_text := self.server.log_of(found[1])[sent:]:
                    self.wfile.write(_chunk(new_text))
                    sent += len(new_text)
                if found[1].exited or select.select([self.request], [], [], 0.25)[0]:  # or the reader has hung up
                    break
        self.wfile.write(_chunk(b""))

    def _send_live(
        self, lines_of: Callable[[Event, float, float], list[bytes]], pod: Event, query: dict[str, str]
    ) -> None:
        since = datetime.fromisoformat(query["sinceTime"]).timestamp() if "sinceTime" in query else 0
        lines = lines_of(pod, since, until := time.time())[-int(query.get("tailLines", 0)) :]
        if "follow" not in query:
            self._send(b"".join(lines))
            return
        self.wfile.write(_CHUNKED)
        while True:
            self.wfile.write(b"".join(map(_chunk, lines)))
            if select.select([self.request], [], [], 1)[0]:  # the reader has hung up
                break
            lines = lines_of(pod, until, until := time.time())
        self.wfile.write(_chunk(b""))

    def _send(self, body: bytes, status: bytes = b"200 OK") -> None:
        self.wfile.write(b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def _tail(log: bytes, lines: int) -> bytes:
    extra = log.count(b"\n") - lines
    return log.split(b"\n", extra)[-1] if extra > 0 else log
