import io
import json
import re
import tarfile
from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.test import Client, RequestFactory
from django.views.defaults import server_error

from diagnosis.verdict import Finding, Retries, Verdict
from firstfault.cli import report
from history import retention
from history.models import Job, Log
from tests.pages import scenes
from tests.pages.helpers import imported, recorded, text_of
from tests.support.importing import import_paths


@pytest.mark.sqlite_only
def test_every_recording_shows_its_verdict(admin):
    for job in import_paths(sorted([*scenes.RECORDINGS.iterdir(), *scenes.BUNDLES.iterdir()])):
        verdict = job.saved.verdict
        page = text_of(admin.get(f"/jobs/{job.uid}/"))
        assert verdict.retries.rule in page
        if verdict.latest_failure:
            assert " ".join(verdict.latest_failure.message.split()) in page
        assert admin.get(f"/jobs/{job.uid}/timeline/").json()["drawing"]["lanes"] == len(job.saved.timeline.lanes)


@pytest.mark.parametrize(
    ("recording", "tab", "expected"),
    [
        ("job-rank-hangs", "log", "probably failed first"),
        ("job-deadline", "log", "No single pod is at fault"),
        ("pytorch-recovers", "log", "The job went on to succeed"),
        ("job-image-pull", "log", "No container of this pod was seen to start"),
        ("job-node-lost", "merged", "had no log of this container run"),
        ("job-node-lost", "node", "Ready: Unknown"),
        ("pytorch-drained", "pod", "DisruptionTarget"),
        ("pytorch-drained", "events", "Killing Pod pretrain-worker-2 and 2 others"),
        ("pytorch-flyte-suspended", "pod", "No pod of this job has been seen"),
        ("mpijob-rank-segfaults", "affected", "pretrain-worker-0 torn down"),
        ("jobset-drain-then-bug", "incidents", "Incident 2 ended the job"),
        ("job-rank-raises", "log", "The first counted failure ended the job. 2 more were counted"),
        ("pytorch-flyte-error-documents", "log", "This failure was not counted: the task exited 0"),
        ("job-deadline", "log", "Its deadline ended it"),
        ("job-autoscaler-metaflow", "documents", "Attempt 2: failed"),
    ],
)
def test_the_page_says_what_happened_or_why_it_cannot(admin, recording, tab, expected):
    assert expected in text_of(admin.get(f"/jobs/{recorded(recording).uid}/?tab={tab}"))


def test_the_causes_document_leads_those_of_the_same_second(admin):
    job = recorded("pytorch-flyte-error-documents")
    entries = admin.get(f"/jobs/{job.uid}/?tab=documents").context["page"]
    assert [entry.logged_error.role for entry in entries] == ["cause", "victim", "victim"]


def test_an_mpi_ranks_error_is_opened_in_the_launchers_log(admin):
    focus = admin.get(f"/jobs/{recorded('mpijob-rank-segfaults').uid}/").context["selected"]
    assert "launcher" in focus.entry.pod
    assert "Segmentation fault" in focus.run.log.text.split("\n")[focus.line - 1]


def test_an_earlier_incident_opens_the_log_of_its_own_run(admin):
    job = recorded("job-crashloop-oom")
    pages = [admin.get(f"/jobs/{job.uid}/", {"incident": each.id}) for each in job.saved.verdict.incidents]
    assert [page.context["selected"].run.restart for page in pages] == [0, 1]


def test_logs_with_no_times_or_objects_still_make_a_page(admin, tmp_path):
    (tmp_path / "train-0.log").write_text(f"{scenes.PEER_LOST}\n")
    (tmp_path / "train-1.log").write_text("Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'x'\n")
    job = imported(tmp_path)
    for tab in admin.get(f"/jobs/{job.uid}/").context["tabs"]:
        assert "KeyError: 'x'" in text_of(admin.get(f"/jobs/{job.uid}/?tab={tab.key}"))
    assert "do not both have timestamps" in text_of(admin.get(f"/jobs/{job.uid}/?tab=merged"))
    assert admin.get(f"/jobs/{job.uid}/timeline/").json()["drawing"]["whole"] is None
    assert "KeyError" in text_of(admin.get("/"))


@pytest.mark.parametrize("junk", ["\0", "9" * 5000, "²", "../x", "-1"], ids=lambda text: ascii(text[:4]))
def test_a_stale_or_mangled_link_falls_back_to_the_answer(admin, tmp_path, junk):
    imported(scenes.crash(tmp_path, "train"))
    query = dict.fromkeys(["incident", "tab", "pod", "run", "line", "page", "find"], junk) | {"open": f"{junk}:x"}
    assert admin.get("/jobs/train/", query).context["selected"].entry.pod == "train-1"
    assert admin.get("/jobs/train/timeline/", query).status_code == 200


def test_log_lines_read_as_on_a_terminal_and_keep_their_numbers(admin, tmp_path):
    job = imported(scenes.crash(tmp_path, "train"))
    log = job.logs.first()
    text = f"{scenes.stamp(1)} 1%\r99%\r\n\x1b[31mred\x1b[0m\x0c\n{'x' * 10_000}\n"
    Log.objects.filter(id=log.id).update(text=text, summary_data="{}")
    lines = admin.get(f"/jobs/train/logs/{log.id}/lines/").json()
    assert [(number, said) for _, number, _, said, _ in lines[:2]] == [(1, "99%"), (2, "red\x0c")]
    assert "6,000 more characters in the download" in lines[2][3]
    assert admin.get(f"/jobs/train/logs/{log.id}/").content.decode() == text


def test_no_route_of_a_job_answers_someone_who_may_not_see_it(member, tmp_path):
    own, other = imported(scenes.crash(tmp_path, "train")), recorded("job-rank-raises")
    client, mine, theirs = member("research"), own.logs.first().id, other.logs.first().id
    for path in ("", "export/", "timeline/", f"logs/{theirs}/", f"logs/{theirs}/lines/"):
        assert client.get(f"/jobs/{other.uid}/{path}").status_code == 404
    for path in (f"logs/{theirs}/", f"logs/{theirs}/lines/", f"logs/{mine}/lines/{theirs}/"):
        assert client.get(f"/jobs/train/{path}").status_code == 404
    assert client.get(f"/jobs/train/logs/{mine}/lines/").status_code == 200
    their_pod = other.logs.first().pod_uid
    assert client.get(f"/jobs/train/?tab=pod&pod={their_pod}").context["selected"].entry.pod == "train-1"


def test_export_is_a_recording(admin, tmp_path):
    imported(scenes.crash(tmp_path, "train"))
    with tarfile.open(fileobj=io.BytesIO(admin.get("/jobs/train/export/").content)) as archive:
        watch = archive.extractfile(next(name for name in archive.getnames() if name.endswith("watch.jsonl")))
        assert "train-1" in {json.loads(line)["object"]["metadata"]["name"] for line in watch}


def test_an_error_cannot_break_out_of_the_markdown_summary(admin, tmp_path):
    imported(scenes.crash(tmp_path, "train", error="ValueError: ``` @channel"))
    assert "````\nValueError: ``` @channel\n````" in admin.get("/jobs/train/").context["summary"]


def test_the_500_page_needs_no_database():
    assert b"Reload the page" in server_error(RequestFactory().get("/")).content


def test_of_a_very_long_log_the_page_gets_the_error_and_the_end(admin, tmp_path):
    log = imported(scenes.crash(tmp_path, "train")).logs.get(pod="train-1")
    Log.objects.filter(id=log.id).update(text=log.text + "cleaning up\n" * 50_000)
    lines = admin.get(f"/jobs/train/logs/{log.id}/lines/").json()
    assert [said for *_, said, role in lines if role] == ["ValueError: bad shard", "… 39,501 lines not shown …"]
    assert lines[-1][1] == 50_007


def test_any_line_of_a_very_long_log_can_be_asked_for_or_found(admin, tmp_path):
    log = imported(scenes.crash(tmp_path, "train")).logs.get(pod="train-1")
    every = [f"{scenes.stamp(1)} step {number}." for number in range(1, 30_001)]
    every[199], every[299] = "\x1b[31mLoss\x1b[0m spike", f"{'x' * 5000} buried {'x' * 5000}"
    Log.objects.filter(id=log.id).update(text="\n".join(every), summary_data="{}")

    def numbers(text, **query):
        response = admin.get(f"/jobs/train/logs/{log.id}/lines/", query)
        held = [number for _, number, _, said, _ in response.json() if text in said]
        return held, int(response["Log-Matches-Left-Out"])

    assert numbers("step 100.") == ([], 0)
    assert numbers("step 100.", line="100") == numbers("step 100.", find="STEP 100.") == ([100], 0)
    assert numbers("Loss spike", find="loss spike") == ([200], 0)
    assert numbers("buried", find="buried") == ([300], 0)
    held, left_out = numbers("step", find="step")
    assert left_out > 0
    assert len(held) + left_out == 29_998


def test_a_log_that_retention_removed_says_so_and_is_no_empty_download(admin, tmp_path):
    job = imported(scenes.crash(tmp_path, "train"))
    Job.objects.update(noticed_at=job.noticed_at - timedelta(days=40))
    retention.trim()
    assert "It was removed 30 days after the job ended" in text_of(admin.get("/jobs/train/"))
    assert admin.get(f"/jobs/train/logs/{job.logs.first().id}/").status_code == 404


def test_an_expired_form_says_what_to_do(db):
    response = Client(enforce_csrf_checks=True).post("/sign-in/")
    assert (response.status_code, "reload the page and try again" in response.text) == (403, True)


def test_a_finding_does_not_repeat_the_error_above_it(admin):
    text = text_of(admin.get(f"/jobs/{recorded('job-image-pull').uid}/"))
    assert "cannot start. Meanwhile" in text


def test_the_blank_middle_of_a_folded_loop_is_explained(admin):
    job = recorded("pytorch-exitcode-loop")
    assert "is not kept" not in text_of(admin.get(f"/jobs/{job.uid}/"))
    Job.objects.update(folds_data='[{"start": 1, "end": 2, "ongoing": true}]')
    assert "is not kept" in text_of(admin.get(f"/jobs/{job.uid}/"))


@pytest.mark.parametrize("name", ["trainjob-default-backoff", "jobset-drain-then-bug"])
def test_a_replica_that_is_called_node_is_never_shown_as_if_it_were_one(admin, name):
    job = recorded(name)
    page = admin.get(f"/jobs/{job.uid}/?tab=incidents")
    lanes = [row["label"] for row in admin.get(f"/jobs/{job.uid}/timeline/").json()["drawing"]["rows"]]
    terminal = report.render(job.saved.verdict, {})
    for text in (text_of(page), page.context["summary"], text_of(admin.get("/")), " ".join(lanes), terminal):
        assert "replica node-2" in text.lower()
        assert not re.search(r"(?<!replica )(?<![\w-])node-\d", text.lower())
    assert admin.get(f"/api/v1/jobs/{job.uid}/").json()["latest_failure"]["replica"] == "node-2"


def test_pods_of_one_name_are_numbered_in_the_picker_by_age(admin):
    job = recorded("pytorch-exitcode-loop")
    labels = {each.pod_uid: each.label for each in admin.get(f"/jobs/{job.uid}/").context["pods"]}
    assert len(set(labels.values())) == len(labels) > 5
    for incident in job.saved.verdict.incidents:
        assert f", pod {incident.number} of " in labels[incident.first_failure.pod_uid]


def test_a_finding_with_no_fix_has_no_box_and_no_button():
    finding = Finding(code="stalled", severity="warning", message="It is silent.", advice="Look.", fix="")
    verdict = Verdict(
        kind="Job", namespace="n", name="j", uid="u", state="running", retries=Retries(rule=""), findings=[finding]
    )
    page = render_to_string("job/findings.html", {"verdict": verdict, "failure": None})
    assert "Look." in page
    assert not re.search("<pre|<button|Show the fix", page)
    assert report.render(verdict, {}).endswith("→ Look.")


def test_a_bug_with_no_advice_of_its_own_is_given_a_place_to_begin(admin, tmp_path):
    imported(scenes.crash(tmp_path, "train"))
    assert "What to do Look for the bug at train.py:9. A retry" in text_of(admin.get("/jobs/train/"))
    assert "→ Look for the bug at train.py:9. A retry" in report.render(Job.objects.get().saved.verdict, {})
