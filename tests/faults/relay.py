"""The network between firstfault and an API server, which can be cut or fall silent."""

import contextlib
import select
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Link)
        self.target_port, self.port = target_port, self.server_address[1]
        self.links, self.is_cut = set(), False
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def silence(self):
        """The connections that are open now stay so, and carry nothing more."""
        for link in set(self.links):
            link.silent = True

    @contextlib.contextmanager
    def cut(self):
        self.is_cut = True
        for link in set(self.links):
            with contextlib.suppress(OSError):
                link.request.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self.is_cut = False

    def __exit__(self, *_):
        self.shutdown()
        with self.cut():
            self.server_close()


class _Link(socketserver.BaseRequestHandler):
    silent = False

    def handle(self):
        self.server.links.add(self)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target_port)) as far:
            self._carry(self.request, far)
            while self.silent and self.request.recv(1 << 16):
                pass
        self.server.links.discard(self)

    def _carry(self, near, far):
        ends, waiting = {near.fileno(): (near, far), far.fileno(): (far, near)}, select.poll()
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            waiting.register(end, select.POLLIN)
        while not self.server.is_cut:
            for number, _ in waiting.poll():
                source, sink = ends[number]
                if self.silent or not (data := source.recv(1 << 16)):
                    return
                sink.sendall(data)
