"""What a correction makes of a verdict, with no database."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from diagnosis.categories import CATEGORIES
from diagnosis.corrections import records
from diagnosis.corrections.choices import pods_for
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.facts import Attachment
from diagnosis.verdict import Affected
from tests.corrections.scenes import UNKNOWN, attachment, crash, with_corrections
from tests.diagnosis import recorded
from tests.diagnosis.log_parts import BUG, CLOSED, OOM, exited, steps, traceback
from tests.diagnosis.scenes import Scene

SHARED = ("pod", "pod_uid", "replica", "node", "category", "message", "at")


@pytest.fixture
def scene():
    return Scene()


def crashed(scene, error):
    job = scene.job(2, backoffLimit=0)
    pods = job.start()
    crash(pods, error)
    job.status(failed=2).give_up()
    return pods, scene.verdict.incidents[0]


def told(verdict):
    return [each.first_failure.correction and each.first_failure.correction.id for each in verdict.incidents]


def test_another_pod_takes_nothing_of_our_reading(scene):
    pods, before = crashed(scene, OOM + " Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 80.00 GiB")
    ours = before.first_failure
    assert (ours.rank, ours.retry, ours.blame) == (0, "no", "job")
    assert all([ours.location, ours.details, ours.gpu, before.rank_groups])

    diagnosis = with_corrections(scene, attachment(before, pods[1], "network", note="The switch rebooted."))
    [incident] = diagnosis.verdict.incidents
    failure = incident.first_failure
    assert (failure.pod, failure.node, failure.replica) == (pods[1].name, "node-1", before.victims[0].replica)
    assert (failure.category, failure.blame, failure.message) == ("network", "cluster", "Network fault")
    assert (failure.retry, failure.advice) == ("elsewhere", CATEGORIES["network"].advice)
    assert not any([failure.rank is not None, failure.location, failure.details, failure.gpu, incident.rank_groups])
    assert [step.text for step in failure.evidence] == [f"ana says that {pods[1].name} failed first: Network fault."]
    assert failure.fingerprint != ours.fingerprint
    assert (failure.correction.by, failure.correction.note) == ("ana", "The switch rebooted.")
    assert (incident.diagnosed, failure.correction.said.category) == (ours, "gpu_oom")
    assert [each.pod for each in incident.victims] == [pods[0].name]
    assert diagnosis.verdict.first_failure == diagnosis.verdict.latest_failure == failure
    assert set(diagnosis.verdict.retries.by_blame) == {"cluster"}
    stars = [(mark.pod, mark.category) for lane in diagnosis.timeline.lanes for mark in lane.marks if mark.first]
    assert stars == [(pods[1].name, "network")]


@pytest.mark.parametrize(("error", "stays"), [(UNKNOWN, True), (OOM, False)])
def test_the_same_pod_keeps_its_error_only_if_we_did_not_know_it_as_something_else(scene, error, stays):
    pods, before = crashed(scene, error)
    failure = with_corrections(scene, attachment(before, pods[0], "gpu_hardware")).verdict.first_failure
    assert (failure.message == error, failure.fingerprint == before.first_failure.fingerprint) == (
        stays,
        stays,
    )
    assert (failure.rank, failure.location, failure.retry) == (None, None, "elsewhere")


def test_with_no_pod_there_is_no_node_to_avoid(scene):
    _, before = crashed(scene, BUG)
    failure = with_corrections(scene, attachment(before, None, "network")).verdict.first_failure
    assert (failure.pod, failure.node, failure.exit_code, failure.retry) == (None, None, None, "unknown")


def test_a_finding_that_rested_on_our_reading_goes(scene):
    [pod] = scene.kubeflow(1, "OnFailure", limit=9).start()
    for _ in range(2):
        pod.crash(traceback(BUG))
        scene.wait(600)
    assert scene.finding("repeated_failure")
    verdict = with_corrections(scene, attachment(scene.verdict.incidents[1], pod, "preemption")).verdict
    assert told(verdict) == [None, "c0ffee"]
    assert "repeated_failure" not in [each.code for each in verdict.findings]


def test_restarts_within_torchrun_do_not_become_an_endless_loop(scene):
    [pod] = scene.kubeflow(1, "OnFailure").start()
    for _ in range(3):
        pod.log(f"{traceback(BUG)}\n{exited(1)}\nINFO 2/3 attempts left; will restart worker group\n{steps(3)}")
        scene.wait(600)
    before = scene.verdict
    each = (attachment(incident, pod, "numerical", id=f"0{incident.number}") for incident in before.incidents)
    after = with_corrections(scene, *each).verdict
    assert told(after) == ["01", "02", "03"]
    assert [(f.code, f.severity) for f in after.findings] == [(f.code, f.severity) for f in before.findings]


def test_once_late_evidence_agrees_our_particulars_are_used_and_what_we_said_is_remembered(scene):
    job = scene.job(2, backoffLimit=0)
    pods = job.start()
    pods[0].end(1)
    correction = attachment(scene.verdict.incidents[0], pods[0], "gpu_oom")
    pods[0].log(traceback(OOM))
    failure = with_corrections(scene, correction).verdict.first_failure
    assert (failure.message, failure.location.line, failure.correction.said.category) == (OOM, 3, "unknown")


def test_it_follows_its_incident_to_another_id_and_number(scene):
    pods = scene.kubeflow(2, "OnFailure", limit=9).start()
    pods[1].crash(traceback(BUG))
    scene.wait(3600)
    pods[1].exit(1, traceback(BUG))
    pods[0].exit(1, traceback(CLOSED))
    whole = scene.verdict
    partial = scene.job_facts()
    partial.pods = [pod for pod in partial.pods if pod.uid == pods[0].uid]  # the other pod reaches us late
    [seen] = diagnose(partial, scene.now).verdict.incidents
    assert seen.id not in [each.id for each in whole.incidents]
    assert told(with_corrections(scene, attachment(seen, pods[0], "network")).verdict) == [None, "c0ffee"]


def test_when_an_incident_is_split_it_stays_with_the_true_pod_and_when_two_merge_the_later_word_stands(scene):
    pods = scene.kubeflow(2, "OnFailure", limit=9).start()
    for pod in pods:
        pod.crash(traceback(BUG))
        scene.wait(3600)
    first, second = scene.verdict.incidents
    victim = Affected(**{name: getattr(second.first_failure, name) for name in SHARED}, role="cause")
    as_one = replace(first, recovered_at=second.recovered_at, victims=[victim])
    assert told(with_corrections(scene, attachment(as_one, pods[1], "network")).verdict) == [None, "c0ffee"]

    both = attachment(first, pods[0], "network", id="01", at=2e9 + 1), attachment(first, None, "hang", id="02")
    verdict = with_corrections(scene, *both).verdict
    assert (told(verdict), [each.id for each in verdict.detached_corrections]) == (["01", None], ["02"])


def test_that_of_a_withdrawn_incident_is_kept_and_given_to_no_other(scene):
    [pod] = scene.kubeflow(1, "OnFailure", limit=9).start()
    pod.crash(traceback(BUG))
    [real] = scene.verdict.incidents
    hour = timedelta(hours=1)
    withdrawn = replace(real, began_at=real.began_at - hour, recovered_at=real.recovered_at - hour)
    of_another_pod = replace(real, first_failure=replace(real.first_failure, pod_uid="gone"))
    for incident in (withdrawn, of_another_pod):
        verdict = with_corrections(scene, attachment(incident, None, "network")).verdict
        assert (told(verdict), len(verdict.detached_corrections)) == ([None], 1)


@pytest.mark.parametrize(
    "edit", [{"at": 1e300}, {"by": "\x1b[2J"}, {"category": "gremlins"}, {"id": "../x"}, {"anchor": 1}]
)
def test_a_record_that_was_edited_into_nonsense_is_passed_over(scene, edit):
    _, before = crashed(scene, BUG)
    good = attachment(before, None, "network")
    assert with_corrections(scene, Attachment(good.source, good.key, good.data | edit)).verdict == scene.verdict


@pytest.mark.parametrize("name", recorded.RECORDINGS)
def test_any_recorded_incident_takes_any_correction_and_no_other_incident_changes(name):
    causes = iter(records.CAUSES[recorded.RECORDINGS.index(name) :] + records.CAUSES * 9)
    for facts in recorded.recording(name).jobs():
        now = last_evidence(facts)
        before = diagnose(facts, now)
        for index, incident in list(enumerate(before.verdict.incidents))[:3]:
            for pod in (None, *pods_for(incident, before.timeline)[:2]):
                category = next(causes)
                corrected = replace(facts, attachments=[*facts.attachments, attachment(incident, pod, category)])
                after = diagnose(corrected, now).verdict
                failure = after.incidents[index].first_failure
                assert (failure.pod, failure.category) == (pod and pod.name, category)
                assert (after.state, after.retries.counted) == (before.verdict.state, before.verdict.retries.counted)
                ours = [each.diagnosed or each.first_failure for each in after.incidents]
                assert ours == [each.first_failure for each in before.verdict.incidents]


def test_an_autoscaler_that_a_person_names_has_no_annotation_to_suggest(scene):
    pods, before = crashed(scene, BUG)
    verdict = with_corrections(scene, attachment(before, pods[0], "autoscaler")).verdict
    assert (verdict.first_failure.retry, [each.code for each in verdict.findings]) == (
        "now",
        ["disruptions_consume_backoff"],
    )
