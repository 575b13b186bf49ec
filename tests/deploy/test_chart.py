"""What the chart renders."""

import re
import shutil
from collections import defaultdict

import pytest
import yaml

from diagnosis.kinds import RESOURCES
from firstfault import __version__, queues
from scripts import RELEASED
from tests.deploy.chart import CHART, helm, pods, render
from tests.deploy.containers import CHECKOUT


def watching(group, plural):
    return {(group, plural, "list"), (group, plural, "watch")}


NODES, EVENTS = watching("", "nodes") | watching("resource.k8s.io", "resourceslices"), watching("", "events")
NAMESPACED = {("", "pods", "get"), ("", "pods/log", "get")} | watching("", "pods") | EVENTS
NAMESPACED |= {right for resource in RESOURCES for right in watching(resource.group, resource.plural)}

# Found by their names in the docs, so that a new one is tried too.
PAGES = "".join(
    (CHECKOUT / "docs" / page).read_text() for page in ("reference/settings.md", "cluster/error-documents.md")
)
SECRETS = {*re.findall(r"`([A-Z_]+_(?:KEY|SECRET|PASSWORD|WEBHOOK_URL))`", PAGES), "DATABASE_URL", "REDIS_URL"}
SECRETS.add("FIRSTFAULT_PROMETHEUS_TOKEN")


def rights(objects):
    """By namespace, with None for the whole cluster."""
    found = defaultdict(set)
    for role in (item for item in objects if item["kind"] in ("Role", "ClusterRole")):
        for rule in role["rules"]:
            assert set(rule) == {"apiGroups", "resources", "verbs"}
            granted = {(g, r, v) for g in rule["apiGroups"] for r in rule["resources"] for v in rule["verbs"]}
            found[role["metadata"].get("namespace")] |= granted
    return found


@pytest.mark.parametrize("values", [{}, {"embedded": {"enabled": True}, "namespaces": ["research"]}])
def test_it_passes_helm_lint(values, tmp_path):
    done = helm(tmp_path, "lint", "--strict", CHART, values=values)
    assert done.returncode == 0, done.stdout + done.stderr


def test_its_image_is_this_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, {None: NAMESPACED | NODES}),
        ({"namespaces": ["a", "1"]}, {"a": NAMESPACED, "1": NAMESPACED, None: NODES, "default": EVENTS}),
        ({"namespaces": ["default"]}, {"default": NAMESPACED, None: NODES}),
        ({"namespaces": ["a"], "rbac": {"nodes": False}}, {"a": NAMESPACED}),
        ({"rbac": {"create": False}}, {}),
    ],
)
def test_rbac_allows_exactly_what_is_read(values, expected, tmp_path):
    assert rights(render(tmp_path, **values)) == expected


def test_every_container_has_the_same_settings_and_a_read_only_root_and_only_workers_have_a_token(tmp_path):
    specs = pods(render(tmp_path))
    containers = [each for spec in specs.values() for each in (*spec.get("initContainers", []), *spec["containers"])]
    key = {"secretKeyRef": {"name": "firstfault", "key": "FIRSTFAULT_SECRET_KEY"}}
    for container in containers:
        assert container["env"] == containers[0]["env"]
        assert {"name": "FIRSTFAULT_SECRET_KEY", "valueFrom": key} in container["env"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert set(container["resources"]) == {"requests", "limits"}
    tokens = {name: spec["automountServiceAccountToken"] for name, spec in specs.items()}
    assert tokens == {"web": False, "worker": True, "beat": False}
    assert {spec["enableServiceLinks"] for spec in specs.values()} == {False}


def test_watchers_take_the_watch_off_the_workers(tmp_path):
    specs = pods(render(tmp_path, watcher={"replicas": 2}))
    flags = {name: specs[name]["containers"][0]["command"][4:] for name in ("watcher", "worker")}
    assert flags == {"watcher": ["--queues", queues.WATCH], "worker": ["--exclude-queues", queues.WATCH]}
    assert specs["watcher"]["automountServiceAccountToken"]


@pytest.mark.parametrize("released", sorted(RELEASED.glob("*/values.yaml")), ids=lambda path: path.parent.name)
@pytest.mark.parametrize("reuse_values", [False, True])
def test_a_releases_values_give_the_same_deployments(tmp_path, released, reuse_values):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    if reuse_values:  # `helm upgrade --reuse-values` ignores the new chart's defaults
        shutil.copy(released, chart / "values.yaml")
    done = helm(tmp_path, "template", chart, "--values", released)
    assert done.returncode == 0, done.stderr
    specs = pods(filter(None, yaml.safe_load_all(done.stdout)))
    assert set(specs) == {"web", "worker", "beat"}
    assert specs["worker"]["containers"][0]["command"] == ["celery", "-A", "firstfault", "worker"]


def test_settings_may_be_written_as_numbers_and_lists(tmp_path):
    clusters = [{"name": "eu", "namespaces": ["a", "b"], "shards": 2}]
    settings = {"FIRSTFAULT_STALLED_SECONDS": 2_000_000, "FIRSTFAULT_LOG_REQUESTS": 0, "FIRSTFAULT_CLUSTERS": clusters}
    settings |= {"FIRSTFAULT_ERROR_LOCATIONS": ["s3://a", "gs://b"]}
    container = pods(render(tmp_path, settings=settings))["web"]["containers"][0]
    env = {variable["name"]: variable.get("value") for variable in container["env"]}
    assert (env["FIRSTFAULT_STALLED_SECONDS"], env["FIRSTFAULT_LOG_REQUESTS"]) == ("2000000", "0")
    assert env["FIRSTFAULT_ERROR_LOCATIONS"] == "s3://a gs://b"
    assert yaml.safe_load(env["FIRSTFAULT_CLUSTERS"]) == clusters


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"ingress": {"enabled": True}}, "needs `url`"),
        ({"url": "ml.example.com"}, "url"),
        ({"namespace": ["research"]}, "namespace"),  # ignored, it would grant the whole cluster
        ({"settings": {"FIRSTFAULT_NAMESPACES": "a"}}, "sets FIRSTFAULT_NAMESPACES itself"),
        ({"embedded": {"enable": True}}, "enable"),
        ({"worker": {"replica": 5}}, "replica"),
        ({"web": {"replicas": "many"}}, "replicas"),
        ({"web": {"nodeSelector": {}}}, "nodeSelector"),
        ({"beat": {"replicas": 2}}, "replicas"),
        ({"serviceAccount": {"create": False}}, "create"),
        ({"service": {"nodePort": 30000}}, "nodePort"),
        ({"image": {"digest": "sha256:0"}}, "digest"),
        ({"ingress": {"host": "ml.example.com"}}, "host"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, named, tmp_path):
    done = helm(tmp_path, "template", "firstfault", CHART, values=values)
    assert done.returncode != 0
    assert named in done.stderr


def test_what_is_kubernetes_own_stays_free_form(tmp_path):
    resources = {"resources": {"limits": {"ephemeral-storage": "1Gi"}}}
    annotations = {"annotations": {"example.com/any": "thing"}}
    values = dict.fromkeys(["web", "worker", "beat", "embedded"], resources)
    values |= {"serviceAccount": annotations, "ingress": annotations, "global": {"any": 1}, "image": {"tag": 7}}
    container = pods(render(tmp_path, **values))["web"]["containers"][0]
    assert (container["image"], container["resources"]["limits"]["ephemeral-storage"]) == ("firstfault:7", "1Gi")


@pytest.mark.parametrize("name", sorted(SECRETS))
def test_a_secret_is_refused_in_the_values_and_its_file_is_not(name, tmp_path):
    done = helm(tmp_path, "template", "firstfault", CHART, values={"settings": {name: "hunter2"}})
    assert f"{name} is a secret" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    render(tmp_path, settings={f"{name}_FILE": "/secrets/it"})


@pytest.mark.parametrize(
    ("name", "secret", "plain"),
    [
        ("FIRSTFAULT_PROMETHEUS_URL", "http://me:hunter2@prometheus", "http://prometheus:9090/a"),
        ("FIRSTFAULT_CLUSTERS", [{"prometheus": {"token": "hunter2"}}], [{"prometheus": {"token_file": "/token"}}]),
        ("FIRSTFAULT_CLUSTERS", "- prometheus:\n    token: hunter2", "- name: me@prod\n  prometheus: {url: http://p}"),
    ],
)
def test_a_setting_is_refused_in_the_values_only_if_it_holds_a_credential(name, secret, plain, tmp_path):
    done = helm(tmp_path, "template", "firstfault", CHART, values={"settings": {name: secret}})
    assert f"{name} is a secret" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    render(tmp_path, settings={name: plain})


def test_the_web_pods_stay_in_the_service_without_redis(tmp_path):
    container = pods(render(tmp_path))["web"]["containers"][0]
    assert container["readinessProbe"]["httpGet"]["path"] == "/readyz?exclude=redis"


def test_the_prometheus_example_scrapes_the_service(tmp_path):
    (service,) = (item for item in render(tmp_path) if item["kind"] == "Service")
    target = f"{service['metadata']['name']}.firstfault.svc:{service['spec']['ports'][0]['port']}"
    assert f'targets: ["{target}"]' in (CHECKOUT / "docs/integrations/api.md").read_text()
