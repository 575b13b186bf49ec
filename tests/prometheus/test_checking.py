"""When Prometheus is asked, how much, and what the status says of it."""

import json
import re
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from firstfault.doctor import prometheus as doctor
from history import compaction, verdicts
from history.models import Attachment, Job
from ingest.models import Shard
from ingest.prometheus import checking, config, errors, nodes, scheduling, status
from ingest.prometheus.client import Client
from ingest.prometheus.endpoint import Endpoint
from ingest.prometheus.models import Check, Server
from tests.access.helpers import token_client
from tests.diagnosis.scenes import template
from tests.history.conftest import StoredScene
from tests.prometheus.conftest import EMPTY, GpuScene, take_turn, wait

pytestmark = pytest.mark.django_db


def vector(*results):
    found = [{"metric": labels, "value": [1, str(value)]} for labels, value in results]
    return 200, json.dumps({"data": {"result": found}}).encode(), {}


def failed_job():
    scene = GpuScene()
    scene.time_out()
    assert scene.saved.state == "failed"
    return scene


def crashed_jobs(count, pod_template=None):
    scene = StoredScene()
    scene.now = time.time() - 10
    for number in range(count):
        scene.job(2, name=f"job-{number}", pod_template=pod_template).worker(0).run().end(1)
    scene.store()
    verdicts.refresh_due(count)


def test_a_new_incident_is_asked_about_at_once_and_twice_more(impostor):
    crashed_jobs(1)
    assert impostor.requests == []
    take_turn()
    pause = Check.objects.get().due_at - timezone.now()
    assert timedelta(0) < pause <= checking.RECHECK_AFTER
    asked = len(impostor.requests)
    take_turn()
    assert len(impostor.requests) == asked

    wait(45)
    take_turn()
    assert len(impostor.requests) > asked
    assert Check.objects.get().due_at - timezone.now() > checking.RECHECK_AFTER


def test_an_xid_that_is_scraped_late_is_found_and_then_not_written_again(scene, prometheus):
    node = scene.gpu_node(1).scrape(scene.start + 1500, scene.start + 1770)
    prometheus.load(node)
    scene.time_out(after=1780)
    assert scene.asked().gpu is None
    assert not Attachment.objects.exists()

    node.past, node.gpus[5].values["XID_ERRORS"] = [], 79
    prometheus.load(node.scrape(scene.start + 1770, scene.start + 1800))
    wait(45)
    assert scene.asked().gpu.index == 5
    version = Job.objects.get().facts_version
    wait(300)
    take_turn()
    assert (Check.objects.get().tries, Job.objects.get().facts_version) == (3, version)


def test_an_incident_that_is_found_late_is_asked_about_only_twice(impostor):
    failed_job()
    take_turn()
    wait(45)
    take_turn()
    assert list(Check.objects.values_list("tries", "due_at")) == [(2, None)]


@pytest.mark.parametrize("why", ["imported", "demo", "no Prometheus", "another cluster's", "old"])
def test_nothing_is_asked_about_some_jobs(impostor, settings, monkeypatch, why):
    settings.DEMO = why == "demo"
    settings.PROMETHEUS_URL = "" if why == "no Prometheus" else impostor.url
    settings.CLUSTER_NAME = "prod" if why == "another cluster's" else "lab"
    if why == "old":
        monkeypatch.setattr(scheduling, "OLDEST", timedelta(minutes=1))
    scene = GpuScene()
    scene.time_out()
    Job.objects.update(imported=why == "imported")
    assert scene.saved.incidents
    assert not Check.objects.exists()


def test_nothing_is_asked_about_a_job_without_gpus(impostor):
    without = template()
    without["spec"]["containers"][0]["resources"] = {}
    crashed_jobs(1, without)
    assert Job.objects.get().incidents.exists()
    assert not Check.objects.exists()


def test_a_storm_of_jobs_is_asked_about_at_a_bounded_rate(impostor):
    crashed_jobs(60)
    began = timezone.now()
    checking.run_due()
    assert len(impostor.requests) <= checking.QUERIES_A_TURN
    rest = timedelta(seconds=len(impostor.requests) / checking.QUERIES_A_SECOND)
    assert Server.objects.get().free_at >= began + rest
    while checking.waiting("").exists():
        take_turn()
    assert len(impostor.requests) == 1 + 60


def test_a_server_that_another_worker_is_asking_is_left_alone(impostor):
    failed_job()
    Server.objects.create(name="", free_at=timezone.now() + checking.LEASE)
    checking.run_due()
    assert impostor.requests == []


def test_a_huge_job_on_which_every_gpu_changed_takes_few_small_queries(impostor):
    def answer(query):
        names = set(re.findall(r"node-\d+", query))
        if query.endswith("s]"):
            samples = {"values": [[1, "0"], [2, "79"]]}
            found = [{"metric": {"__name__": "DCGM_FI_DEV_XID_ERRORS", "gpu": str(n)}} | samples for n in range(99)]
            return 200, json.dumps({"data": {"result": found}}).encode(), {}
        return vector(*(({"hostname": name, "tag": "xid"}, 79) for name in [*names, "not-asked-for"]))

    impostor.answer = answer
    client, names = Client(Endpoint(impostor.url)), [f"node-{number:040}" for number in range(5000)]
    batches = nodes.reporting(client, names, 0, 10)
    found = errors.find(client, batches, set(), 0, 10)
    assert len(found) == errors.MOST_ERRORS
    assert {error.node for error in found} <= set(names)
    assert client.queries == 2 * 16 + errors.MOST_NODES_READ
    assert max(len(query) for _, query in impostor.requests) < 100_000


def test_a_loop_keeps_few_looks_waiting_and_few_attachments(impostor, monkeypatch):
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 6)
    scene = StoredScene()
    scene.now = time.time() - 20_000
    pod = scene.job(policy="OnFailure", backoffLimit=1000).worker(0).run()
    for _ in range(30):
        scene.wait(600)
        pod.crash("ValueError: bad shard")
        scene.store()
        verdict = scene.saved
        Attachment.objects.create(job=Job.objects.get(), source="dcgm", key=verdict.incidents[-1].id, data="{}")
        compaction.compact_due()
    assert verdict.incident_count == 30
    assert checking.waiting("").count() == 1 + scheduling.LATEST_INCIDENTS
    kept = set(Attachment.objects.values_list("key", flat=True))
    assert kept >= {incident.id for incident in verdict.incidents}
    assert max(len(kept), Check.objects.count()) <= len(verdict.incidents) + scheduling.SPARE_CHECKS < 15


def test_an_outage_is_backed_off_from_and_costs_no_look(impostor, caplog):
    failed_job()
    impostor.answer = (503, b"", {})
    pauses = []
    for _ in range(7):
        take_turn()
        checking.run_due()
        pauses.append((Server.objects.get().free_at - timezone.now()).total_seconds())
    assert pauses == pytest.approx([5, 15, 45, 120, 300, 300, 300], abs=4)
    assert len(impostor.requests) == 7
    assert caplog.text.count("It answered 503") == 1

    impostor.answer = (200, EMPTY, {})
    take_turn()
    assert (Server.objects.get().problem, Check.objects.get().tries) == ("", 1)


def test_a_look_that_always_fails_is_given_up(impostor):
    failed_job()
    impostor.answer = lambda query: (422, b"", {}) if "node-0" in query else (200, EMPTY, {})
    for _ in range(checking.MOST_FAILURES):
        assert Check.objects.get().due_at
        wait(60)
        take_turn()
    assert Check.objects.get().due_at is None


def test_an_empty_answer_does_not_take_back_what_was_found(impostor):
    failed_job()
    Attachment.objects.create(job=Job.objects.get(), source="dcgm", key=Check.objects.get().key, data='{"errors": []}')
    take_turn()
    assert Attachment.objects.get().data == '{"errors": []}'


def test_the_page_the_api_and_the_metrics_say_how_prometheus_is_doing(impostor, settings, admin_client):
    settings.PROMETHEUS_URL = impostor.url.replace("//", "//me:hunter2@")
    Shard.objects.create(name="lab", cluster="lab")
    api = token_client()

    def metric(name):
        return float(re.search(rf'firstfault_prometheus_{name}{{cluster="lab"}} (\S+)', api.get("/metrics").text)[1])

    def shown():
        page, [cluster] = admin_client.get("/status/").text, api.get("/api/v1/clusters/").json()["results"]
        assert "hunter2" not in page + json.dumps(cluster) + str(list(Server.objects.values()))
        found = cluster["prometheus"]
        assert (found["problem"] or "GPU metrics from Prometheus")[:25] in page
        return found["state"], found["problem"] or "", metric("answering")

    assert shown() == ("connecting", "", 0)
    impostor.answer = (403, b"<script>hunter2", {})
    take_turn()
    assert shown() == ("failing", "It answered 403. Check that the token or the account may run queries.", 0)
    impostor.answer = vector(({"tag": "gpus"}, 8), ({"tag": "nodes"}, 8))
    take_turn()
    assert shown() == ("answering", "", 1)
    failed_job()
    assert metric("waiting") == 1
    take_turn()
    assert "no DCGM metrics for the nodes" in shown()[1]
    Server.objects.update(free_at=timezone.now() - timedelta(hours=1))
    assert "not been asked" in shown()[1]
    settings.PROMETHEUS_URL = ""
    assert status.of("lab") is None
    assert "Prometheus" not in admin_client.get("/status/").text


def test_doctor_says_what_a_real_prometheus_lacks(scene, prometheus):
    def said():
        prometheus.scraped()
        return [(result.level, result.text) for result in doctor.check(config.endpoints()[""])]

    [(level, text)] = said()
    assert (level, "scrapes dcgm-exporter" in text) == ("FAULT", True)
    prometheus.nodes = [scene.gpu_node(0, [None], node_label="machine")]
    assert "name no node" in said()[0][1]
    prometheus.nodes = [node := scene.gpu_node(0, [None])]
    node.gpus[0].values["ECC_DBE_VOL_TOTAL"] = None
    works, no_pods, no_counter = said()
    assert works == ("ok", f"{prometheus.url} has DCGM's metrics for 1 GPU.")
    assert "tied to a pod" in no_pods[1]
    assert "lacks DCGM_FI_DEV_ECC_DBE_VOL_TOTAL," in no_counter[1]
    prometheus.nodes = [scene.gpu_node(0)]
    assert [level for level, _ in said()] == ["ok"]
    prometheus.nodes = []


def test_metrics_that_came_after_the_last_probe_end_the_complaint(scene, prometheus):
    take_turn()
    assert status.of("lab").state == "empty"
    prometheus.nodes = [scene.gpu_node(0), scene.gpu_node(1)]
    prometheus.scraped()
    scene.time_out(after=1790)
    scene.asked()
    prometheus.nodes = []
    assert status.of("lab").state == "answering"
