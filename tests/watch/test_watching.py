"""The watch against the real API server and Job controller."""

import json
import sys
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.models import F

from history import ownership, recording
from history.models import Fact, Gap, Job
from ingest import health
from ingest.cluster import client
from ingest.cluster.errors import Refused
from ingest.models import Shard, Stream
from ingest.watch import leases, shards, supervising, writing
from tests.support import manifests
from tests.support.waiting import eventually
from tests.watch.helpers import problem, running_job, running_pod, stored, stream, uid

READ = ["get", "list", "watch"]
PODS_AND_JOBS = [
    {"apiGroups": [""], "resources": ["pods"], "verbs": READ},
    {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": READ},
]


def exits(pod):
    return [run.exit_code for run in stored(pod).runs] if stored(pod) else []


def test_it_keeps_a_job_with_its_pods_nodes_and_events(watch, kube, kubelet, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    job, pods = running_job(kube, kubelet, 5, backoffLimit=0)
    watch()
    assert Fact.objects.filter(type="pod").count() == 5

    bystander = kube.create(manifests.pod("web"))
    kubelet.oom(pods[1])

    eventually(lambda: exits(pods[1]) == [137] and stored(job) and stored(job).first("FailureTarget"))
    eventually(Fact.objects.filter(type="event", job__uid=uid(job)).exists)
    eventually(Fact.objects.filter(type="node", name=pods[0]["spec"]["nodeName"]).exists)
    assert not Fact.objects.filter(uid=uid(bystander)).exists()
    assert (problem(), Job.objects.get().cluster, Gap.objects.count()) == ("", "test", 0)


def test_a_kind_installed_later_is_picked_up_and_a_malformed_object_skipped(watch, kube, monkeypatch):
    monkeypatch.setattr(supervising, "ROUND_SECONDS", 0.2)
    watch()
    eventually(lambda: stream("mpijobs.kubeflow.org").state == "absent")

    kube.install_crd("PyTorchJob")
    kube.install_crd("MPIJob", "kubeflow.org/v2beta1")
    mpi = kube.create({"apiVersion": "kubeflow.org/v2beta1", "kind": "MPIJob", "metadata": {"name": "mpi"}, "spec": {}})
    eventually(lambda: stream("pytorchjobs.kubeflow.org").state == "watching")
    kube.patch_status(kube.create(manifests.pytorch_job("broken")), {"conditions": "none"})
    sound = kube.create(manifests.pytorch_job("sound"))

    eventually(lambda: stored(sound) and stored(mpi))
    assert stream("pytorchjobs.kubeflow.org").malformed == 1


def test_what_a_role_forbids_is_noted_and_stops_nothing(watch, kube, kubelet):
    watch(kube.account_kubeconfig(PODS_AND_JOBS))
    pod = running_pod(kube, kubelet)

    eventually(lambda: stored(pod) and stream("nodes").state == stream("events").state == "forbidden")
    eventually(lambda: stream("resourceslices.resource.k8s.io").state == "forbidden")
    assert problem() == ""


def test_forbidden_pods_are_a_problem_with_a_remedy(start_watch, kube):
    start_watch(kube.account_kubeconfig(PODS_AND_JOBS))

    eventually(lambda: "pass --namespace" in problem())


def test_a_restart_replays_what_came_and_went_meanwhile(watch, kube, kubelet, monkeypatch):
    monkeypatch.setattr(writing, "SHORTEST_GAP", 0)
    watch().stop()
    assert "Nothing is watching" in problem()
    pod = kubelet.oom(running_pod(kube, kubelet))
    kube.delete(pod)

    watch()

    eventually(lambda: exits(pod) == [137] and stored(pod).gone_seen)
    assert [gap.lost for gap in Gap.objects.all()] == [False]


def test_a_version_of_an_earlier_cluster_is_a_lost_gap_that_closes_vanished_pods(watch, kube, kubelet):
    vanishing, staying = running_pod(kube, kubelet, "vanishing"), running_pod(kube, kubelet, "staying")
    watch().stop()
    kube.delete(vanishing, gracePeriodSeconds=0)
    Stream.objects.update(resource_version="99999999999")

    watch()

    assert stored(vanishing).vanished
    assert stored(staying).alive
    assert [(gap.lost, gap.namespace) for gap in Gap.objects.all()] == [(True, kube.namespace)]


def test_a_successor_takes_an_offered_lease_and_leaves_no_gap(watch, start_watch, cluster, kube, kubelet):
    first = watch(session_seconds=1.5)
    eventually(lambda: Shard.objects.get().offered)

    second = start_watch(cluster.kubeconfig)
    pod = kubelet.oom(running_pod(kube, kubelet))

    eventually(lambda: exits(pod) == [137] and not first.is_alive() and stream("pods").state == "watching")
    assert second.is_alive()
    assert (Shard.objects.get().epoch, Gap.objects.count(), problem()) == (2, 0, "")


def test_a_shard_has_one_holder_and_a_former_one_cannot_write(watch, start_watch, cluster, kube):
    holder = watch()
    rival = start_watch(cluster.kubeconfig)
    eventually(lambda: rival.result is False)

    Shard.objects.update(epoch=F("epoch") + 1, expires_at=F("expires_at") + leases.LASTS)
    job = kube.create(manifests.job("train"))

    eventually(lambda: holder.result is False)
    assert not Fact.objects.filter(uid=uid(job)).exists()
    assert Shard.objects.get().expires_at is not None


def test_a_failed_write_is_tried_again_and_an_unstorable_object_skipped(watch, kube, monkeypatch):
    record, outages = recording.record, [OperationalError("disk full")]

    def faulty(cluster, observations, unread, **options):
        names = {observation.fact.name for observation in observations}
        updates = record(cluster, observations, unread, **options)
        if "poison" in names:
            raise ValueError("a bug")
        if "train" in names and outages:
            raise outages.pop()
        return updates

    monkeypatch.setattr(recording, "record", faulty)
    watch()
    kube.create(manifests.job("poison", suspend=True))
    job = kube.create(manifests.job("train", suspend=True))

    eventually(lambda: stored(job))
    assert [job.name for job in Job.objects.all()] == ["train"]
    assert stream("jobs.batch").malformed >= 1
    assert not outages


def test_pods_of_untracked_jobs_are_swept_away(watch, kube, monkeypatch):
    monkeypatch.setattr(shards, "SWEEP_SECONDS", 0.5)
    (pod,) = kube.pods(kube.create(manifests.job("backup", 1, pod=manifests.pod_spec(gpus=0))), 1)
    watch()
    assert Fact.objects.filter(uid=uid(pod)).exists()

    monkeypatch.setattr(ownership, "ORPHAN_LIFETIME", timedelta(0))

    eventually(lambda: not Fact.objects.filter(uid=uid(pod)).exists())


def test_a_context_that_is_no_longer_watched_leaves_the_status(watch, cluster):
    watch().stop()
    watch_other = cluster.write_kubeconfig({"token": cluster.token}, name="other")
    Stream.objects.all().delete()

    watch(watch_other)

    assert [each.cluster for each in health.clusters()] == ["other"]


@pytest.mark.parametrize("source", ["tokenFile", "exec"])
def test_a_rotated_token_is_read_again(source, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "RELOAD_PAUSE", 0)
    token = tmp_path / "token"
    token.write_text("expired\n")
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "%s"}})
    plugin = {"apiVersion": version, "command": sys.executable}
    plugin["args"] = ["-c", f"print({answer!r} % open({str(token)!r}).read().strip())"]
    api = client.Client(str(cluster.write_kubeconfig({source: plugin if source == "exec" else str(token)})))
    with pytest.raises(Refused, match="rejects our credentials"):
        api.get("/api/v1/nodes")

    token.write_text(f"{cluster.token}\n")

    assert b"NodeList" in api.get("/api/v1/nodes")


def test_in_a_pod_it_uses_the_service_account(watch, cluster, kube, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(kube.account_token(PODS_AND_JOBS))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_CERT_FILENAME", str(cluster.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))

    watch(tmp_path / "no-kubeconfig")

    assert [each[:2] for each in health.clusters()] == [("in-cluster", "")]
