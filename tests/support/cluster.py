"""A real control plane: etcd, kube-apiserver with RBAC, and kube-controller-manager. It has no scheduler or kubelet."""

import base64
import json
import secrets
import signal
import subprocess

import urllib3

from tests.support import environment
from tests.support.kube import ApiError, Kube
from tests.support.processes import Process, Server, free_port, listening
from tests.support.programs import program

# Not the node controllers, which would soon give up on nodes that send no heartbeat.
CONTROLLERS = "job,cronjob,statefulset,garbagecollector,namespace,ttl-after-finished,disruption,resourcequota"


class Cluster(Server):
    """`stop()` and `start()` act on the API server alone, as an outage would; `etcd` and `controllers` run on."""

    def __init__(self, *apiserver_flags):
        etcd, apiserver, controllers, openssl = map(
            program, ("etcd", "kube-apiserver", "kube-controller-manager", "openssl")
        )
        super().__init__()
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex(16)
        self.certificate, self.key = self.folder / "tls.crt", self.folder / "tls.key"
        request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [openssl, *request.split(), "-keyout", self.key, "-out", self.certificate], check=True, capture_output=True
        )
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig({"token": self.token})
        self.admin = Kube(self, "default")

        self.etcd_port = free_port()
        clients, peers = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        self.etcd = self._process(
            etcd,
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        self.process = self._process(
            apiserver,
            f"--etcd-servers={clients}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # it would refuse a loopback address
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--service-account-key-file={self.key}",
            f"--service-account-signing-key-file={self.key}",
            "--service-account-issuer=test",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--kubelet-preferred-address-types=InternalIP",
            "--feature-gates=DRADeviceTaints=true,ResourceHealthStatus=true",
            *apiserver_flags,
        )
        self.controllers = self._process(
            controllers,
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        )

    def _process(self, *command):
        env = environment.clean(self.folder) | {"GOGC": "400", "GOMAXPROCS": "1"}  # a third less CPU, for more memory
        # Asked politely, the API server would wait a minute for open watches.
        return Process(command, self.folder, env=env, stop_signal=signal.SIGKILL)

    def write_kubeconfig(self, user, *, name="test", namespace=None):
        """The path of a new kubeconfig with one context, `name`. `user` is `{"token": ...}`, `{"exec": ...}`, etc."""
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        context = {"cluster": name, "user": name} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": self.url, "certificate-authority-data": authority}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": context}],
            "current-context": name,
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path

    def ready(self):
        try:
            return self.admin.request("GET", "/readyz") == "ok"
        except (ApiError, urllib3.exceptions.HTTPError):
            return False

    def start(self):
        if not self.etcd.running:
            self.etcd.start().wait_for(lambda: listening(self.etcd_port))
        super().start()
        if not self.controllers.running:
            self.controllers.start()
        return self

    def close(self):
        self.controllers.stop()
        self.process.stop()
        self.etcd.stop()
        super().close()
