"""The chart on the real API server, with each pod's command run as a process on what that pod would be given."""

import secrets

import pytest
import urllib3

from tests.deploy.chart import CHART, helm, pods
from tests.deploy.containers import Container, crash
from tests.support import manifests
from tests.support.kube import ApiError, Kube
from tests.support.waiting import eventually

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
URL = "https://ml.example.com/firstfault"

# The client's in-cluster configuration is used as it is, but for where the kubelet's two files lie.
MOUNT = """
from kubernetes.config import incluster_config
incluster_config.SERVICE_TOKEN_FILENAME, incluster_config.SERVICE_CERT_FILENAME = {token!r}, {certificate!r}
"""


class Release:
    def __init__(self, kube, app):
        self.kube, self.app = kube, app
        self._secret = {}
        self._where = ("--namespace", kube.namespace, "--kubeconfig", kube.cluster.kubeconfig)

    def install(self, secret, **values):
        """Or upgrades it."""
        values |= {"url": URL, "ingress": {"enabled": True, "tlsSecretName": "tls"}}
        done = helm(self.app.folder, "upgrade", "--install", "firstfault", CHART, *self._where, values=values)
        assert (done.returncode, done.stderr) == (0, "")  # Pod Security's warnings would be there
        self._secret = secret
        listed = self.kube.request("GET", self.kube.path("Deployment", "apps/v1"))["items"]
        self.pods = pods(item | {"kind": "Deployment"} for item in listed)
        for name, spec in self.pods.items():  # only a pod is held to the level
            self.kube.request("POST", self.kube.path("Pod"), manifests.pod(name, spec=spec), dryRun="All")

    def uninstall(self):
        helm(self.app.folder, "uninstall", "firstfault", *self._where)

    def container(self, name):
        spec, cluster = self.pods[name], self.kube.cluster
        env = self._secret | {"KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
        env["KUBERNETES_SERVICE_PORT"] = str(cluster.port)
        for variable in spec["containers"][0]["env"]:
            source = variable.get("valueFrom")
            env[variable["name"]] = self._secret[source["secretKeyRef"]["key"]] if source else variable.get("value", "")
        token = self.app.folder / f"{name}-token"
        if spec["automountServiceAccountToken"]:
            account = f"{self.kube.path('ServiceAccount')}/{spec['serviceAccountName']}/token"
            token.write_text(self.kube.request("POST", account, {"spec": {}})["status"]["token"])
        moves = {"0.0.0.0": "127.0.0.1", "8000": self.app.port, "/var/lib/firstfault": self.app.folder / f"{name}-data"}
        mount = MOUNT.format(token=str(token), certificate=str(cluster.certificate))
        return Container(self.app, name, env, moves, mount)

    def spec(self, name):
        return self.pods[name]["containers"][0]

    def get(self, path, host, **headers):
        try:
            return urllib3.request("GET", self.app.url + path, headers={"Host": host, **headers}, retries=False)
        except urllib3.exceptions.HTTPError as error:
            raise AssertionError(error) from None

    def answers_its_probes(self):
        probes = (self.spec("web")[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness"))
        return {self.get(probe["path"], "10.244.0.7:8000").status for probe in probes} == {200}

    def shows_a_crash(self, web, kube, kubelet):
        """Asked by the Service's name, as another pod would."""
        token = web.output("firstfault", "token", "create", "tests")
        job = kube.create(manifests.job("train", 3, backoffLimit=0))

        def api(path):
            response = self.get(
                f"/api/v1/{path}", f"firstfault.{self.kube.namespace}.svc", Authorization=f"Bearer {token}"
            )
            assert response.status == 200, response.data
            return response.json()

        path = f"jobs/{job['metadata']['uid']}/"
        eventually(lambda: api(path), timeout=120, every=0.2)
        culprit = crash(kube, kubelet, job)
        eventually(lambda: "shard-8.tar" in (api(path)["first_failure"] or {}).get("message", ""), every=0.2)
        assert api(path)["first_failure"]["pod"] == culprit


@pytest.fixture
def release(cluster, product):
    with Kube.in_new_namespace(cluster) as own:
        own.request(
            "PATCH",
            f"/api/v1/namespaces/{own.namespace}",
            {"metadata": {"labels": RESTRICTED}},
            "application/merge-patch+json",
        )
        with pytest.raises(ApiError, match="violates PodSecurity"):
            own.create(manifests.pod("careless"))
        made = Release(own, product())
        yield made
        made.uninstall()


def test_workers_watch_the_whole_cluster_on_the_service_account_alone(release, kube, kubelet, stack_env):
    kube.install_crd("PyTorchJob")
    release.install(stack_env | {"FIRSTFAULT_SECRET_KEY": secrets.token_hex(32)})
    web, worker, beat = map(release.container, ("web", "worker", "beat"))
    web.start(release.spec("web")["command"])
    beat.start(release.spec("beat")["command"])
    worker.output(*release.pods["worker"]["initContainers"][0]["command"])
    worker.start(release.spec("worker")["command"])

    eventually(release.answers_its_probes)
    assert release.get("/api/v1/jobs/", "other.example.com").status == 400
    release.shows_a_crash(web, kube, kubelet)
    worker.output(*release.spec("worker")["readinessProbe"]["exec"]["command"])
    beat.output(*release.spec("beat")["livenessProbe"]["exec"]["command"])
    report = worker.output("firstfault", "doctor")
    assert "pytorchjobs.kubeflow.org" in report
    assert report.endswith("0 faults, 0 warnings.")


def test_one_embedded_pod_watches_its_namespaces_and_can_read_no_other(release, kube, kubelet):
    release.install({})
    release.install({}, embedded={"enabled": True}, namespaces=[kube.namespace])
    assert list(release.pods) == ["web"]
    claim = next(volume for volume in release.pods["web"]["volumes"] if volume["name"] == "data")
    assert [each["metadata"]["name"] for each in release.kube.list("PersistentVolumeClaim")] == [
        claim["persistentVolumeClaim"]["claimName"]
    ]
    web = release.container("web")
    web.start(release.spec("web")["command"])

    eventually(release.answers_its_probes, timeout=120)
    release.shows_a_crash(web, kube, kubelet)
    report = web.run(["firstfault", "doctor", "-n", kube.namespace, "-n", release.kube.namespace]).stdout
    assert f"May not read pods, pods/log, jobs.batch, events in {release.kube.namespace}." in report
    assert report.endswith("1 fault, 0 warnings.\n")
