"""Corrections through the API and the form, and what becomes of them."""

import json
from itertools import islice

import pytest
from django.db.models import Value
from django.db.models.functions import Replace
from msgspec.structs import replace

from diagnosis.logs.summary import Summary
from history import compaction, redo, verdicts
from history.fleet.models import JobFault
from history.models import Attachment, Job, Log, SavedVerdict, encode
from ingest.files import exporting
from tests.access.helpers import person, signed_in, token_client
from tests.corrections.scenes import UNKNOWN, Stored, failed, rows
from tests.diagnosis.log_parts import BUG
from tests.history.loops import by_new_pods
from tests.history.releases import release
from tests.support.importing import import_paths

SECRET = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"


def figures(client):
    """Lost hours by cause, strikes by node, and the categories under which the list finds the job."""
    causes = [each["cause"] for each in rows(client, "fleet/losses-by-cause")]
    strikes = {each["name"]: each["strikes"] for each in rows(client, "nodes") if each["strikes"]}
    return causes, strikes, [each for each in ("user_error", "network") if rows(client, "jobs", category=each)]


def undo(client, scene):
    return client.delete(f"/api/v1/jobs/{scene.uid}/corrections/{scene.saved.corrections[0].id}/")


def test_it_moves_the_list_and_the_fleets_figures_and_undoing_it_moves_them_back(ana):
    scene = failed(BUG)
    ours, before = scene.saved, figures(ana)
    assert before == (["user_error"], {}, ["user_error"])

    answer = scene.correct(ana, scene.pods[1], "network", "The switch rebooted.")
    assert (answer.status_code, answer.json()["by"]) == (201, "ana")
    assert answer.json()["said"] == {"pod": scene.pods[0].name, "category": "user_error", "confidence": "high"}
    assert figures(ana) == (["network"], {"node-1": 1}, ["network"])
    assert rows(ana, f"jobs/{scene.uid}/corrections") == [answer.json()]
    assert [each["correction"] for each in rows(ana, "incidents", corrected="true")] == [answer.json()]
    assert rows(ana, "incidents", corrected="false") == []
    assert "corrected by ana" in ana.get("/", {"blame": "cluster"}).text
    assert "Corrected by ana" in ana.get("/fleet/nodes/node-1/").text
    page = ana.get(f"/jobs/{scene.uid}/").text
    assert all(text in page for text in ("Corrected by ana", "The switch rebooted.", "firstfault says", BUG))

    assert undo(ana, scene).status_code == 204
    assert (scene.saved, figures(ana)) == (ours, before)
    assert not Attachment.objects.filter(data__contains="switch").exists()


def test_a_second_correction_replaces_the_first_and_still_tells_what_we_said(ana, admin):
    scene = failed(BUG)
    first = scene.correct(ana, scene.pods[1], "network").json()
    assert scene.correct(admin, None, "external_service").json()["said"] == first["said"]
    assert [(each.by, each.category) for each in scene.saved.corrections] == [("root", "external_service")]
    assert ana.delete(f"/api/v1/jobs/{scene.uid}/corrections/{first['id']}/").status_code == 404
    undo(ana, scene)
    assert (scene.saved.corrections, scene.saved.first_failure.category) == ([], "user_error")


def test_only_a_token_with_that_right_may_write_and_only_within_its_grants(ana):
    scene = failed(BUG)
    readers = [token_client(), token_client(posts_documents=True, marks_repaired=True)]
    assert [scene.correct(each, None, "network").status_code for each in readers] == [403, 403]
    outsiders = [token_client("other", corrects=True), signed_in(person("bo", "other"))]
    assert [scene.correct(each, None, "network").status_code for each in outsiders] == [404, 404]
    assert scene.correct(token_client("lab", corrects=True), None, "network").json()["by"] == "token script"
    assert [undo(each, scene).status_code for each in readers + outsiders] == [403, 403, 404, 404]
    assert len(rows(readers[0], f"jobs/{scene.uid}/corrections")) == 1


def test_a_bad_request_names_its_cause_and_stores_nothing(ana):
    scene = failed(BUG)
    good = {"incident": scene.saved.incidents[0].id, "pod": None, "category": "network"}
    cases = [
        (good | {"incident": "other"}, 409, "no such incident"),
        (good | {"pod": "a-stranger"}, 400, "no pod of this name"),
        (good | {"category": "peer_lost"}, 400, "Give one of user_error"),
        (good | {"note": "x" * 501}, 400, "at most 500"),
        (good | {"note": "x" * 20_000}, 413, "16 KiB"),
        (good | {"rank": 1}, 400, "unknown field `rank`"),
        (good | {"pod": scene.pods[0].name, "category": "user_error"}, 400, "what firstfault says"),
        ({"category": "network"}, 400, "missing required field"),
        (b"", 400, "not the JSON"),
        (b'{"incident": "\xff"}', 400, "not the JSON"),
    ]
    for body, status, cause in cases:
        answer = ana.post(f"/api/v1/jobs/{scene.uid}/corrections/", body, content_type="application/json")
        assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True), answer.text
    assert not Attachment.objects.filter(source__startswith="correction").exists()


def test_its_note_is_masked_and_stays_text(ana):
    scene = failed(BUG)
    scene.correct(ana, None, "network", f"<script>alert(1)</script>\0\x1b[2J\n used {SECRET}")
    assert scene.saved.corrections[0].note == "<script>alert(1)</script> [2J used [masked]"
    assert not Attachment.objects.filter(data__contains=SECRET).exists()
    for path in ("", "correct/"):
        page = ana.get(f"/jobs/{scene.uid}/{path}").text
        assert ("&lt;script&gt;alert" in page, "<script>alert" in page) == (True, False)


def test_a_secret_that_control_characters_part_from_its_name_is_masked_too(ana):
    scene = failed(BUG)
    scene.correct(ana, None, "network", "password\0=\0hunter2hunter2")
    assert not Attachment.objects.filter(data__contains="hunter2").exists()


def test_an_upgrade_masks_a_note_again(ana):
    with release(-1):
        scene = failed(BUG)
        scene.correct(ana, None, "network", "It used PLAIN.")
    Attachment.objects.update(data=Replace("data", Value("PLAIN"), Value(SECRET)))
    redo.redo_stale()
    assert Attachment.objects.get(source="correction").fact.data["note"] == "It used [masked]."


def test_the_form_keeps_what_was_typed_if_its_incident_has_gone(ana):
    scene = failed(BUG)
    typed = {"incident": "gone", "pod": "", "category": "network", "note": "I watched it happen."}
    answer = ana.post(f"/jobs/{scene.uid}/correct/", typed)
    assert (answer.status_code, scene.saved.corrections) == (400, [])
    assert all(text in answer.text for text in ("I watched it happen.", "regrouped", scene.saved.incidents[0].id))


def test_a_persons_word_can_clear_a_node_but_does_not_make_it_faulty_for_everyone(ana):
    bug, broken = failed(BUG), failed("RuntimeError: CUDA error: uncorrectable ECC error encountered")
    assert [each.job.uid for each in JobFault.objects.all()] == [broken.uid]
    bug.correct(ana, bug.pods[1], "gpu_hardware")
    broken.correct(ana, broken.pods[0], "user_error")
    assert (JobFault.objects.count(), figures(ana)[1]) == (0, {"node-1": 1})


def test_an_export_keeps_it_and_an_older_export_does_not_bring_back_one_that_was_undone(ana, tmp_path, product):
    scene = failed(BUG)
    scene.correct(ana, scene.pods[1], "network", "The switch rebooted.")
    exporting.write_folder(scene.row, folder := tmp_path / "export")
    app = product()
    said = " ".join(app.run("explain", folder, check=False).stdout.split())
    assert all(text in said for text in ("corrected by ana", "ana wrote: The switch", "firstfault says: train-0"))
    [explained] = json.loads(app.run("explain", "--json", folder, check=False).stdout)["jobs"]
    assert explained["incidents"] == ana.get(f"/api/v1/jobs/{scene.uid}/").json()["incidents"]

    incidents = scene.saved.incidents
    Job.objects.all().delete()
    import_paths([folder], "prod")
    assert scene.saved.incidents == incidents
    undo(ana, scene)
    import_paths([folder], "prod")
    assert (scene.saved.corrections, scene.saved.first_failure.category) == ([], "user_error")


@pytest.mark.parametrize("expired", [False, True], ids=["with logs", "logs expired"])
def test_it_survives_an_upgrade_and_can_be_undone_and_made_after_one(ana, expired):
    scene = failed(BUG)
    scene.correct(ana, scene.pods[1], "network")
    corrected = scene.saved
    if expired:
        Log.objects.update(text="", missing="It was removed.", expired=True)
    with release(1):
        redo.redo_stale()
        assert (scene.saved, scene.row.verdict_kept, redo.next_stale()) == (corrected, expired, None)
        undo(ana, scene)
        assert scene.saved.first_failure.category == "user_error"
        scene.correct(ana, None, "volume")
        assert scene.saved.first_failure.category == "volume"


def expire_logs():
    """What is left of them tells a later release nothing."""
    Log.objects.update(text="", missing="It was removed.", expired=True, summary_data=encode(Summary()))


@pytest.mark.parametrize("is_corrected_first", [False, True], ids=["after the upgrade", "before it"])
def test_a_correction_and_its_undo_lose_nothing_of_a_verdict_whose_logs_have_expired(ana, is_corrected_first):
    scene = failed(BUG)
    ours, timeline, before = scene.saved, scene.row.saved.timeline, figures(ana)
    if is_corrected_first:
        scene.correct(ana, None, "volume")
    expire_logs()
    with release(1):
        redo.redo_stale()
        scene.correct(ana, scene.pods[1], "network")
        assert scene.saved.incidents[0].diagnosed == ours.first_failure
        assert figures(ana) == (["network"], {"node-1": 1}, ["network"])
    with release(2):
        redo.redo_stale()
        undo(ana, scene)
        assert (scene.saved, scene.row.saved.timeline, figures(ana)) == (ours, timeline, before)
        assert (scene.row.verdict_kept, scene.row.saved.uncorrected_data) == (True, "")


def test_an_upgrade_masks_the_copy_that_an_undo_brings_back(ana):
    scene = failed("ValueError: PLAIN")
    scene.correct(ana, None, "volume")
    expire_logs()
    SavedVerdict.objects.update(uncorrected_data=Replace("uncorrected_data", Value("PLAIN"), Value(SECRET)))
    with release(1):
        redo.redo_stale()
    assert "ValueError: [masked]" in scene.row.saved.uncorrected_data
    assert SECRET not in scene.row.saved.uncorrected_data


@pytest.mark.parametrize("error", [BUG, UNKNOWN])
@pytest.mark.parametrize("pod", [0, 1, None])
def test_a_kept_verdict_is_corrected_as_one_with_its_logs_is(ana, error, pod):
    def corrected():
        assert scene.correct(ana, None if pod is None else scene.pods[pod], "network").status_code == 201
        verdict, timeline = scene.saved, scene.row.saved.timeline
        failure = replace(verdict.first_failure, evidence=[], correction=None)
        victims = [(each.pod, each.role, each.message) for each in verdict.incidents[0].victims]
        marks = [[(each.first, each.category) for each in lane.marks] for lane in (*timeline.lanes, timeline)]
        undo(ana, scene)
        return failure, victims, marks, verdict.retries

    scene = failed(error)
    with_logs = corrected()
    expire_logs()
    with release(1):
        redo.redo_stale()
        assert corrected() == with_logs


def test_compaction_keeps_it_and_its_share_of_the_totals(ana, monkeypatch):
    monkeypatch.setattr("diagnosis.compaction.MOST_INCIDENTS", 10)
    scene = Stored()
    for _ in islice(by_new_pods(scene), 20):
        scene.wait(30)
    scene.store()
    for index, category in ((0, "volume"), (7, "network"), (18, "hang")):
        assert scene.correct(ana, None, category, incident=index).status_code == 201
    whole, causes = scene.saved, set(figures(ana)[0])
    compaction.compact_due()
    verdicts.refresh_due()
    verdict = scene.saved
    assert len(verdict.incidents) == 10
    assert {each.number: each.first_failure.category for each in verdict.incidents if each.diagnosed} == {
        1: "volume",
        19: "hang",
    }
    assert [each.category for each in verdict.detached_corrections] == ["network"]
    assert (verdict.retries.by_blame, set(figures(ana)[0])) == (whole.retries.by_blame, causes)
    assert "no longer listed" in ana.get(f"/jobs/{scene.uid}/").text
    ana.post(f"/jobs/{scene.uid}/corrections/{verdict.detached_corrections[0].id}/undo/")
    assert len(scene.saved.corrections) == 2
