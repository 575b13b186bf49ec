"""`firstfault doctor` on installations that are broken. test_compose.py and test_chart_installed.py have sound ones."""

import json
import re

import pytest
import yaml
from django.db.migrations.recorder import MigrationRecorder

from alerts import webhooks
from alerts.models import Route
from firstfault import environment
from firstfault.doctor import clusters, configuration, database, locations
from firstfault.doctor.results import Level
from ingest.cluster.config import Cluster
from ingest.documents import buckets
from tests.support.kube import RBAC
from tests.support.processes import free_port
from tests.support.waiting import eventually
from tests.watch.helpers import kubeconfig_for


def troubles(results):
    return [result for result in results if result.level != Level.OK]


def test_the_rules_that_it_prints_are_the_missing_ones_and_mend_the_fault(kube):
    kube.install_crd("JobSet")
    held = [{"apiGroups": [""], "resources": ["pods", "events", "nodes"], "verbs": ["list", "watch"]}]
    held += [{"apiGroups": ["resource.k8s.io"], "resources": ["resourceslices"], "verbs": ["list", "watch"]}]
    held += [{"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["list"]}]
    cluster = Cluster("lab", str(kube.account_kubeconfig(held, cluster_wide=True)), namespaces=(kube.namespace,))

    (found,) = troubles(clusters.check(cluster))
    sentence, *lines = found.remedy
    rules = yaml.safe_load("\n".join(lines))
    assert found.level == Level.FAULT
    assert rules == [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
        {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["watch"]},
        {"apiGroups": ["jobset.x-k8s.io"], "resources": ["jobsets"], "verbs": ["list", "watch"]},
    ]

    user = re.search(rf"a Role in {kube.namespace} that is bound to (\S+):", sentence)[1]
    role = kube.create({"apiVersion": f"{RBAC}/v1", "kind": "Role", "metadata": {"name": "mend"}, "rules": rules})
    binding = {"roleRef": {"kind": "Role", "name": "mend"}, "subjects": [{"kind": "User", "name": user}]}
    kube.create({"apiVersion": role["apiVersion"], "kind": "RoleBinding", "metadata": {"name": "mend"}, **binding})
    eventually(lambda: not troubles(clusters.check(cluster)))


def test_rights_in_one_namespace_give_warnings_there_and_a_fault_across_the_cluster(kube):
    rule = {"apiGroups": ["", "batch"], "resources": ["pods", "pods/log", "events", "jobs"]}
    kubeconfig = str(kube.account_kubeconfig([rule | {"verbs": ["get", "list", "watch"]}]))

    narrow = troubles(clusters.check(Cluster("lab", kubeconfig, namespaces=(kube.namespace,))))
    assert [(result.level, result.text.partition(", so")[0]) for result in narrow] == [
        (Level.WARNING, "May not read nodes, resourceslices.resource.k8s.io across the cluster"),
        (Level.WARNING, "May not read events in default"),
    ]
    (wide,) = troubles(clusters.check(Cluster("lab", kubeconfig)))
    assert wide.level == Level.FAULT
    assert "a ClusterRole" in wide.remedy[0]
    assert "FIRSTFAULT_NAMESPACES" in wide.remedy[-1]


def test_a_misspelt_namespace_and_a_refused_token_are_named(cluster):
    (found,) = troubles(clusters.check(Cluster("lab", str(cluster.kubeconfig), namespaces=("reserch",))))
    assert found.text == "There is no namespace reserch."
    (found,) = clusters.check(Cluster("lab", str(cluster.write_kubeconfig({"token": "expired"}))))
    assert found.level == Level.FAULT
    assert "rejects our credentials" in found.text


def test_a_setting_that_stops_the_start_is_a_fault_with_no_traceback(product):
    done = product(FIRSTFAULT_KEEP_LOGS_DAYS="a month").run("doctor", check=False)
    assert (done.returncode, done.stderr) == (1, "")
    assert "FAULT    FIRSTFAULT_KEEP_LOGS_DAYS must be a whole number" in done.stdout


def test_a_list_of_clusters_that_cannot_be_read_is_a_fault(settings):
    settings.CLUSTERS = "[{context: prod}]"
    (found,) = configuration.check()
    assert (found.level, found.text.split()[0]) == (Level.FAULT, "FIRSTFAULT_CLUSTERS")


def test_the_token_that_the_api_page_exports_is_no_misspelt_setting(monkeypatch):
    monkeypatch.setenv("FIRSTFAULT_TOKEN", "for-curl")
    assert troubles(configuration.check()) == []


def test_every_declared_setting_and_its_file_form_are_known(monkeypatch):
    for section in environment.SECTIONS:
        for variable in section.variables:
            monkeypatch.setenv(variable.name, "")
            monkeypatch.setenv(f"{variable.name}_FILE", "")
    monkeypatch.setenv("FIRSTFAULT_SIGHT", "")
    (found,) = troubles(configuration.check())
    assert "FIRSTFAULT_SIGHT is not a setting" in str(found)


def test_a_new_embedded_installation_is_sound_and_is_left_without_a_database(product, cluster):
    app = product(FIRSTFAULT_NAMESPACE="research")
    report = app.run("doctor", "--kubeconfig", cluster.kubeconfig).stdout
    assert "Did you mean FIRSTFAULT_NAMESPACES?" in report
    assert report.endswith("0 faults, 1 warning.\n")
    assert not list(app.home.glob("*.sqlite3"))


def test_each_fault_is_told_when_nothing_answers_and_no_password_is(product, cluster, tmp_path):
    closed = f"127.0.0.1:{free_port()}"
    listed = [
        {"name": "down", "kubeconfig": str(kubeconfig_for(f"http://{closed}", tmp_path))},
        {"name": "up", "kubeconfig": str(cluster.kubeconfig)},
    ]
    done = product(
        DATABASE_URL=f"postgres://me:hunter2@{closed}/db",
        REDIS_URL=f"redis://:hunter2@{closed}/0",
        SLACK_WEBHOOK_URL="hunter2",
        FIRSTFAULT_CLUSTERS=json.dumps(listed),
        FIRSTFAULT_ERROR_LOCATIONS=f"bucket/path {tmp_path}/unmounted",
    ).run("doctor", check=False)
    faults = re.findall(r"FAULT +(.*)", done.stdout)
    expected = [
        "SLACK_WEBHOOK_URL",
        "Entry 1 of FIRSTFAULT_ERROR_LOCATIONS",
        "database cannot be read",
        "Redis cannot be used",
    ]
    expected += ["Cannot reach the cluster", "Is it mounted?"]
    assert len(faults) == len(expected), done.stdout + done.stderr
    assert [words for words, text in zip(expected, faults, strict=True) if words not in text] == []
    assert f"{cluster.url} answers." in done.stdout
    assert "FIRSTFAULT_SECRET_KEY is not set" in done.stdout
    assert (done.returncode, done.stderr) == (1, "")
    assert "hunter2" not in done.stdout


def test_it_misses_migrations_workers_and_beat(product, stack_env, cluster):
    report = product(**stack_env, KUBECONFIG=cluster.kubeconfig).run("doctor", check=False).stdout
    assert re.findall(r"FAULT +([\w ]+\w)", report) == ["Migrations are due", "No worker answers", "Beat sends no work"]


@pytest.mark.django_db(transaction=True)
def test_a_database_that_a_newer_version_migrated_is_a_fault():
    recorded = MigrationRecorder.Migration.objects.create(app="history", name="9999_later")
    try:
        (found,) = troubles(database.check())
    finally:
        recorded.delete()
    assert "lacks history.9999_later" in found.text


@pytest.mark.django_db(transaction=True)
def test_a_restore_without_the_secret_key_is_noticed(settings):
    Route.objects.create(name="on-call", encrypted_webhook=webhooks.encrypt("http://127.0.0.1/hook"))
    assert troubles(database.check()) == []
    settings.SECRET_KEY = "another"
    (found,) = troubles(database.check())
    assert "FIRSTFAULT_SECRET_KEY" in found.remedy[0]


def test_a_folder_is_read_and_a_bucket_that_does_not_answer_is_a_fault(tmp_path, monkeypatch):
    (tmp_path / "error.pb").write_bytes(b"x")
    for entry in (str(tmp_path), f"research={tmp_path}"):
        (found,) = locations.check([entry])
        assert found.text.endswith("can be listed and read.")

    buckets.client.cache_clear()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tests")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "tests")
    (found,) = locations.check(["s3://doctor/path"])
    assert found.level == Level.FAULT
    assert "could not be reached" in found.text
