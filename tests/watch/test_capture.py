"""Logs, through the real API server from a stand-in kubelet."""

import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks import large_logs
from diagnosis.objects.observing import observe
from history.models import Log
from ingest.capture import backfill, fetchers, fetching, following, sampling
from ingest.capture.capturing import Capture
from ingest.capture.runs import runs_of
from ingest.cluster import depth
from ingest.cluster.client import connect
from ingest.cluster.tails import LINES
from tests.diagnosis.scenes import Scene, template
from tests.support.waiting import eventually
from tests.watch.helpers import TRACEBACK, fetched, final_log, followed, log_of, running_job, running_pod, stored

NOISE = [f"step {n} loss 0.5" for n in range(LINES + 500)]


@pytest.fixture
def unfollowed(settings):
    settings.LOG_STREAMS = 0


def torchrun_failure():
    text = (Path(__file__).parents[1] / "data/bundles/sigkill-rank/logs/train-worker-0.log").read_text()
    return [line.partition(" ")[2] for line in text.splitlines()]


def has_error(log):
    return log and "shard-8.tar" in log.text


def run_of(pod):
    return list(runs_of(1, observe("ADDED", pod, time.time()).fact))[-1]


def test_the_log_of_a_ray_submitter_is_wanted_though_it_runs_beside_a_head_with_gpus():
    scene = Scene()
    head = scene.job(pod_template=template("Never", "ray-job-submitter", "metrics")).worker(0)
    head.run().run("ray-job-submitter").run("metrics")
    assert {run.key.container for run in runs_of(1, scene.job_facts().pods[0])} == {"main", "ray-job-submitter"}


def test_a_failure_brings_its_masked_tail_and_those_of_its_running_peers(unfollowed, watch, kube, kubelet):
    watch()
    _, (culprit, peer) = running_job(kube, kubelet)
    kubelet.write(culprit, "connecting to postgres://ml:hunter2secret@db/runs\0", *TRACEBACK)
    kubelet.write(peer, "waiting at the barrier")

    kubelet.exit(culprit)

    assert has_error(eventually(lambda: final_log(culprit)))
    assert "hunter2secret" not in final_log(culprit).text
    sample = eventually(lambda: log_of(peer))
    assert "barrier" in sample.text
    assert sample.checked


def test_a_success_and_a_deletion_bring_tails_too(unfollowed, watch, kube, kubelet):
    watch()
    done, deleted = running_pod(kube, kubelet, "done"), running_pod(kube, kubelet, "deleted")
    kubelet.write(done, "finished")
    kubelet.write(deleted, "still training")

    kubelet.exit(done, 0)
    kube.delete(deleted)

    assert "finished" in eventually(lambda: final_log(done)).text
    assert "still training" in eventually(lambda: log_of(deleted)).text


@pytest.mark.parametrize("ended", [True, False])
def test_a_log_that_the_last_holder_missed_is_fetched_though_its_pod_changes_during_the_scan(
    unfollowed, watch, kube, kubelet, monkeypatch, ended
):
    first, scan, notice, noticed = watch(), backfill.runs, Capture.notice, threading.Event()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, *TRACEBACK)
    kubelet.exit(pod) if ended else kube.delete(pod)
    eventually(lambda: log_of(pod))
    first.stop()
    Log.objects.all().delete()

    def find_slowly(*place):
        kube.patch(pod, {"metadata": {"labels": {"owner": "someone"}}})
        assert noticed.wait(60)
        yield from scan(*place)

    monkeypatch.setattr(backfill, "runs", find_slowly)
    monkeypatch.setattr(Capture, "notice", lambda self, updates: (notice(self, updates), updates and noticed.set()))
    watch()

    assert has_error(eventually(lambda: log_of(pod)))


def test_a_follower_keeps_the_traceback_when_the_log_is_gone_at_once(watch, kube, kubelet):
    watch()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, "step 1")
    eventually(lambda: followed(kubelet))
    kubelet.write(pod, *TRACEBACK)

    kubelet.lose_log(pod)
    kubelet.exit(pod)
    kube.delete(pod)

    assert has_error(eventually(lambda: final_log(pod)))


def test_the_few_streams_go_to_the_pods_most_at_risk(settings, watch, kube, kubelet):
    settings.LOG_STREAMS = 1
    _, plain = running_job(kube, kubelet, 3)
    watch()
    eventually(lambda: followed(kubelet))

    running_pod(kube, kubelet, "fragile", "OnFailure")

    eventually(lambda: "fragile" in followed(kubelet))
    assert len(followed(kubelet) & {pod["metadata"]["name"] for pod in plain}) == 1


def test_a_restarted_container_does_not_answer_for_its_earlier_run(cluster, kube, kubelet):
    api = connect(str(cluster.kubeconfig))
    pod = running_pod(kube, kubelet, restart_policy="OnFailure")
    kubelet.write(pod, *TRACEBACK)
    first = run_of(kubelet.exit(pod))
    kubelet.restart(pod)
    kubelet.write(pod, "second run", at=datetime.now(UTC) + timedelta(seconds=5))
    assert "shard-8.tar" in fetching.fetch(api, first, LINES)

    kubelet.exit(pod)
    kubelet.restart(pod)

    with pytest.raises(fetching.Gone, match="had restarted"):
        fetching.fetch(api, first, LINES)


def test_two_quick_restarts_do_not_pass_one_runs_log_for_anothers(cluster, kube, kubelet):
    pod = running_pod(kube, kubelet, restart_policy="OnFailure")
    first = run_of(kubelet.exit(pod))
    kubelet.restart(pod)
    kubelet.write(pod, "second run")
    kubelet.exit(pod)
    kubelet.restart(pod)

    with pytest.raises(fetching.Gone, match="had restarted"):
        fetching.fetch(connect(str(cluster.kubeconfig)), first, LINES)


def test_a_new_pod_does_not_answer_for_the_old_one_of_its_name(cluster, kube, kubelet):
    old = kubelet.exit(running_pod(kube, kubelet))
    kube.delete(old)
    kubelet.write(running_pod(kube, kubelet), "the replacement")

    with pytest.raises(fetching.Gone, match="new pod had taken its name"):
        fetching.fetch(connect(str(cluster.kubeconfig)), run_of(old), LINES)


def test_a_log_that_cannot_be_had_is_missing_with_the_reason_until_it_can(unfollowed, watch, kube, kubelet):
    watch()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, *TRACEBACK)
    kubelet.lose_log(pod)

    kubelet.exit(pod)

    assert "unable to retrieve container logs" in eventually(lambda: log_of(pod)).missing
    kubelet.logs.lost.clear()
    assert has_error(eventually(lambda: final_log(pod)))


def test_forbidden_logs_name_the_permission(watch, kube, kubelet):
    rule = {"apiGroups": ["", "batch"], "resources": ["pods", "jobs"], "verbs": ["get", "list", "watch"]}
    watch(kube.account_kubeconfig([rule]))

    pod = kubelet.exit(running_pod(kube, kubelet))

    assert eventually(lambda: log_of(pod)).missing == fetchers.FORBIDDEN


def test_unfetched_logs_are_found_again_after_a_restart(unfollowed, watch, kube, kubelet):
    unfetched, kept = running_pod(kube, kubelet, "unfetched"), running_pod(kube, kubelet, "kept")
    for pod in (kept, unfetched):
        kubelet.write(pod, *TRACEBACK)
        kubelet.exit(pod)
    first = watch()
    eventually(lambda: final_log(unfetched) and final_log(kept))
    first.stop()
    Log.objects.filter(pod="unfetched").delete()  # as if it had died between the exit and the tail
    kubelet.logs.requests.clear()

    watch()

    assert has_error(eventually(lambda: final_log(unfetched)))
    assert fetched(kubelet) == ["unfetched"]


def test_noise_after_the_error_does_not_hide_it(unfollowed, watch, kube, kubelet):
    watch()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, *TRACEBACK, *(f"closing handle {n}" for n in range(3 * LINES)))

    kubelet.exit(pod)

    eventually(lambda: has_error(final_log(pod)))
    assert final_log(pod).text.count("\n") < 2 * LINES


def dying(*, has_cause, noise=40_000):
    return list(large_logs.lines(range(8), steps=50, noise=noise, has_cause=has_cause))


@pytest.mark.parametrize("streams", [0, 64])
def test_a_cause_far_above_the_victims_is_found(streams, settings, watch, kube, kubelet):
    settings.LOG_STREAMS = streams
    watch()
    _, pods = running_job(kube, kubelet, 3)
    eventually(lambda: len(followed(kubelet)) == 3 or not streams)
    for pod in pods:
        kubelet.write(pod, *(dying(has_cause=True) if pod is pods[1] else dying(has_cause=False, noise=2500)))
    for pod in pods:
        if streams:  # so only the stream can have it
            kubelet.lose_log(pod)
        kubelet.exit(pod)

    eventually(lambda: final_log(pods[1]) and large_logs.CAUSE in final_log(pods[1]).text)
    log = final_log(pods[1])
    clue = log.fact.summary.failed_attempts[0].logged_error
    assert (clue.message, clue.place.rank) == (large_logs.CAUSE, 3)
    assert "lines left out" in log.text
    assert len(log.text) < 400_000


def test_of_many_tails_only_a_few_are_read_further_and_the_odd_one_is(unfollowed, watch, kube, kubelet, monkeypatch):
    monkeypatch.setattr(depth, "MOST_SIMILAR_LOGS", 2)
    _, pods = running_job(kube, kubelet, 6, backoffLimit=20)
    for pod in pods:
        kubelet.write(pod, *dying(has_cause=pod is pods[-1], noise=2500))
        kubelet.exit(pod)
    watch()  # only now, since the samples of running peers have a budget of their own

    eventually(lambda: all(map(final_log, pods)) and large_logs.CAUSE in final_log(pods[-1]).text)
    assert sum(final_log(pod).fact.summary.lost_start == "unfetched" for pod in pods) >= 3


def test_a_log_that_the_kubelet_rotated_says_so(unfollowed, watch, kube, kubelet):
    watch()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, *dying(has_cause=True)[-1000:], at=datetime.now(UTC) + timedelta(seconds=10))

    kubelet.exit(pod)

    assert eventually(lambda: final_log(pod)).fact.summary.lost_start == "rotated"


def test_a_followed_log_goes_on_from_its_last_stamp(watch, kube, kubelet, monkeypatch):
    monkeypatch.setattr(following, "QUIET_SECONDS", 0.3)
    watch()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, "step 1", "step 2")
    eventually(lambda: any("sinceTime" in query and "follow" in query for *_, query in kubelet.logs.requests))
    kubelet.write(pod, *TRACEBACK, *(f"closing handle {n}" for n in range(3 * LINES)), *torchrun_failure())

    text = eventually(lambda: has_error(log_of(pod)) and log_of(pod).text)
    assert (text.count(" step 1\n"), text.count(" step 2\n")) == (1, 1)


def test_a_failure_that_torchrun_hid_is_noticed_and_outlasts_later_tails(watch, kube, kubelet, monkeypatch):
    monkeypatch.setattr(following, "SETTLE_SECONDS", 0.2)
    watch()
    pod = running_pod(kube, kubelet)
    kubelet.write(pod, *torchrun_failure())
    (seen,) = eventually(lambda: log_of(pod) and log_of(pod).fact.summary.failed_attempts)

    kubelet.write(pod, *NOISE)
    kubelet.exit(pod, 0)

    final = eventually(lambda: final_log(pod))
    assert [each.logged_error.message for each in final.fact.summary.failed_attempts] == [seen.logged_error.message]
    assert final.text.endswith(f"{NOISE[-1]}\n")


def test_one_lively_replica_is_sampled_and_all_only_while_none_is(
    unfollowed, settings, watch, kube, kubelet, monkeypatch
):
    monkeypatch.setattr(sampling, "LONGEST_INTERVAL", 0.3)
    settings.STALLED_AFTER = 600
    _, pods = running_job(kube, kubelet, 3)
    watch()
    eventually(lambda: len(fetched(kubelet)) >= 3)
    assert len(set(fetched(kubelet))) == 1

    later, clock = time.time() + 700, SimpleNamespace(time=lambda: time.time() + 700)
    monkeypatch.setattr(sampling, "time", clock)
    monkeypatch.setattr(fetchers, "time", clock)
    eventually(lambda: all(log_of(pod) and log_of(pod).checked > stored(pod).runs[0].started + 600 for pod in pods))

    kubelet.write(pods[2], "step 2", at=datetime.fromtimestamp(later, UTC))
    eventually(lambda: "step 2" in log_of(pods[2]).text)
    eventually(lambda: fetched(kubelet)[-3:] == [pods[2]["metadata"]["name"]] * 3)
