"""The kubelet's /containerLogs endpoint, which the real API server calls to answer `pods/log`."""

import contextlib
import ssl
import threading
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class PodLogs(ThreadingHTTPServer):
    """`requests` lists each (pod name, container, query) that was asked for."""

    request_queue_size = 256

    def __init__(self, certificate, key):
        super().__init__(("127.0.0.1", 0), _Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self.server_address[1]
        self.requests = []
        self.changed = threading.Condition()
        self.statuses = {}  # by name, as in a kubelet: a new pod of the same name answers for the old one
        self.lines = defaultdict(list)
        self.lost = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def track(self, pod, statuses):
        with self.changed:
            for status in statuses:
                self.statuses[pod["metadata"]["namespace"], pod["metadata"]["name"], status["name"]] = status
            self.changed.notify_all()

    def write(self, run, lines, at):
        encoded = [line if isinstance(line, bytes) else line.encode() for line in lines]
        with self.changed:
            self.lines[run] += [(at, part) for line in encoded for part in line.removesuffix(b"\n").split(b"\n")]
            self.changed.notify_all()

    def lose(self, run):
        self.lost.add(run)

    def close(self):
        with self.changed:
            self.statuses.clear()
            self.changed.notify_all()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(OSError):  # the reader hung up
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        _, pod, container = key = tuple(url.path.split("/")[2:])
        self.server.requests.append((pod, container, query))
        status = self.server.statuses.get(key)
        if not status:
            return self._answer(404, [f'pod "{pod}" does not exist'.encode()])
        run = status.get("containerID")
        if query.get("previous") == "true":
            run = status.get("lastState", {}).get("terminated", {}).get("containerID")
            if not run:
                return self._answer(
                    400, [f'previous terminated container "{container}" in pod "{pod}" not found'.encode()]
                )
        if not run:
            reason = status["state"]["waiting"]["reason"]
            return self._answer(400, [f'container "{container}" in pod "{pod}" is waiting to start: {reason}'.encode()])
        if run in self.server.lost:
            return self._answer(200, [f"unable to retrieve container logs for {run}".encode()])
        return self._answer(200, self._read(key, run, query), int(query.get("limitBytes", 2**62)))

    def _read(self, key, run, query):
        since = datetime.fromisoformat(query.get("sinceTime", "1970-01-01T00:00:00Z"))
        if "sinceSeconds" in query:
            since = datetime.now(UTC) - timedelta(seconds=int(query["sinceSeconds"]))
        lines = self.server.lines[run]
        position = max(0, len(lines) - int(query["tailLines"])) if "tailLines" in query else 0
        stamp = "%Y-%m-%dT%H:%M:%S.%f000Z " if query.get("timestamps") == "true" else ""

        def following():
            status = self.server.statuses.get(key, {})
            return query.get("follow") == "true" and status.get("containerID") == run and "running" in status["state"]

        while True:
            with self.server.changed:
                while position == len(lines) and following():
                    self.server.changed.wait()
                batch, position = lines[position:], len(lines)
            if not batch:
                return
            yield b"".join(at.astimezone(UTC).strftime(stamp).encode() + t + b"\n" for at, t in batch if at >= since)

    def _answer(self, code, chunks, limit=2**62):
        self.send_response(code)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            if part := chunk[:limit]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
            limit -= len(part)
            if not limit:
                break
        self.wfile.write(b"0\r\n\r\n")
