"""The rank, the line of code, the traceback and the groups of ranks on a job's page."""

import html
import re
import shutil

import pytest
from django.utils import timezone

from dashboard.pages import logs, ranks, tracebacks
from diagnosis import catalog
from history.models import Log
from tests.pages import scenes
from tests.pages.helpers import imported, text_of
from tests.support.importing import import_paths

HEADER = "Traceback (most recent call last):"


def framework(name):
    return imported(scenes.FRAMEWORKS / name)


def shown(job):
    return tracebacks.traceback(job, job.saved.verdict.first_failure)


def outline(exception):
    """A fold's label, or the open frames as FILE:LINE."""
    return [each.fold or [f"{frame.file}:{frame.line}" for frame in each.frames] for each in exception.groups]


def test_the_page_names_the_rank_the_line_the_gpu_and_the_figures(admin, tmp_path):
    imported(scenes.ranked(tmp_path))
    page = text_of(admin.get("/jobs/ranked/"))
    for said in (
        "worker-1, rank 13 failed first",
        "model.py:88 in forward GPU 5 2.5 GiB asked for 512 MiB free 79.15 GiB in all",
        "Ranks 0-12, 14-63: Collective timed out",
    ):
        assert said in page
    assert re.search("2 frames in torch.*OutOfMemoryError.*direct cause of.*train.py:212.*StepFailed: step 9030", page)
    assert "worker-1, rank 13 model.py:88 torch.OutOfMemoryError" in text_of(admin.get("/"))
    summary = admin.get("/jobs/ranked/").context["summary"]
    assert all(said in summary for said in ("rank 13", "model.py:88", "- ranks 0-12, 14-63: Collective timed out"))


@pytest.mark.sqlite_only
def test_every_traceback_that_is_shown_marks_the_line_that_the_verdict_names(admin):
    located = 0
    for job in import_paths(sorted(scenes.FRAMEWORKS.iterdir())):
        failure, traceback = job.saved.verdict.first_failure, shown(job)
        page = text_of(admin.get(f"/jobs/{job.uid}/", {"incident": job.saved.verdict.incidents[0].id}))
        assert (f", rank {failure.rank} " in page) == (failure.rank is not None)
        # A victim's traceback is not shown for a rank that hung, was killed or was evicted.
        assert (traceback is None) == (failure.location is None)
        if traceback:
            frames = [frame for each in traceback.exceptions for group in each.groups for frame in group.frames]
            marked = {(frame.folder + frame.file, frame.line) for frame in frames if frame.is_location}
            assert marked == {(failure.location.file, failure.location.line)}
            located += 1
    assert located >= 5


def test_the_jobs_own_frames_are_open_and_those_of_libraries_folded(db):
    (exception,) = shown(framework("accelerate-rank-raises")).exceptions
    assert outline(exception) == [
        ["finetune.py:25"],
        "5 frames in transformers",
        ["finetune.py:13", "pipeline.py:51", "pipeline.py:20"],
    ]
    assert exception.groups[-1].frames[-1].source == 'return {"input_ids": [1, 2, 3]}["labels"]'


def test_with_none_of_the_jobs_code_the_innermost_frame_is_open(db, tmp_path):
    frames = [f'  File "/usr/lib/python3.12/json/{name}.py", line 3, in decode' for name in ("scanner", "decoder")]
    job = imported(scenes.ranked(tmp_path, replicas=2, said=[HEADER, *frames, "ValueError: bad"]))
    assert outline(shown(job).exceptions[0]) == ["1 frame in json", ["decoder.py:3"]]


def test_a_runaway_recursion_stays_short(db, tmp_path):
    frames = [f'  File "tree.py", line {1 + depth % 2}, in walk' for depth in range(1000)]
    job = imported(scenes.ranked(tmp_path, replicas=2, said=[HEADER, *frames, "RecursionError: too deep"]))
    (exception,) = shown(job).exceptions
    fold, opened = outline(exception)
    assert (exception.frames_left_out, fold, len(opened)) == (800, "192 frames in the job’s code", 8)


def test_frames_that_may_be_anothers_come_with_a_warning(admin, tmp_path):
    said = [HEADER, '  File "load.py", line 1, in load', HEADER, '  File "train.py", line 2, in step', "KeyError: 'x'"]
    (tmp_path / "worker-0.log").write_text("\n".join(said))
    page = text_of(admin.get(f"/jobs/{imported(tmp_path).uid}/"))
    assert "some of these frames may be another’s" in page
    assert "train.py:2 in step" in page


def test_a_traceback_in_a_launchers_log_says_whose_log_that_is(admin):
    job = framework("rayjob-worker-fails")
    assert "Line 52 of the log of pretrain-5htsq" in text_of(admin.get(f"/jobs/{job.uid}/"))


def test_a_status_that_quotes_a_log_is_short_and_has_no_colour_codes(admin):
    job = framework("rayjob-worker-fails")
    assert "\x1b" in job.saved.verdict.reason
    quoted = re.search("<q>(.*?)</q>", admin.get(f"/jobs/{job.uid}/").text, flags=re.DOTALL)[1]
    assert quoted.startswith("Job entrypoint command failed")
    assert quoted.endswith("…")
    assert "\x1b" not in quoted


def test_a_traceback_is_read_from_an_error_document_where_no_log_has_it(admin, tmp_path):
    shutil.copytree(scenes.BUNDLES / "raise-record" / "errors", tmp_path / "errors")
    job = imported(tmp_path)
    assert "From an error document" in text_of(admin.get(f"/jobs/{job.uid}/"))
    assert outline(shown(job).exceptions[0])[-1][-1] == "trainlib.py:31"


def test_a_traceback_is_read_from_a_termination_message(admin, tmp_path):
    folder = scenes.crash(tmp_path, "terse", replicas=1, culprit=0)
    shutil.rmtree(folder / "logs")
    objects, message = folder / "objects.json", HEADER + r"\n  File \"a.py\", line 4, in f\nKeyError: 1"
    objects.write_text(
        objects.read_text().replace('"Error", "message": "research"', f'"Error", "message": "{message}"')
    )
    imported(folder)
    assert "From the termination message a.py:4 in f KeyError: 1" in text_of(admin.get("/jobs/terse/"))


@pytest.mark.parametrize("change", [{"missing": "It has expired.", "expired": True}, {}], ids=["expired", "replaced"])
def test_without_its_log_the_location_stays_and_the_traceback_goes(admin, tmp_path, change):
    imported(scenes.ranked(tmp_path, replicas=2))
    assert "frames in torch" in text_of(admin.get("/jobs/ranked/"))
    log = Log.objects.get(pod="ranked-1")
    another_error = {"text": log.text.replace("model.py", "other.py"), "saved_at": timezone.now()}
    Log.objects.filter(id=log.id).update(**change or another_error)
    page = text_of(admin.get("/jobs/ranked/"))
    assert "model.py:88 in forward" in page
    assert "frames in torch" not in page


def test_a_log_is_read_once_however_often_the_page_is_drawn(admin, tmp_path, monkeypatch):
    imported(scenes.ranked(tmp_path, replicas=2))
    lines = f"/jobs/ranked/logs/{Log.objects.get(pod='ranked-1').id}/lines/"
    admin.get("/jobs/ranked/")
    admin.get(lines, {"rank": 13})
    monkeypatch.delattr(tracebacks, "tracebacks_at")
    monkeypatch.delattr(ranks, "lines_by_rank")
    assert "frames in torch" in text_of(admin.get("/jobs/ranked/"))
    assert admin.get(lines, {"rank": 9}).json()


def test_a_secret_that_colour_codes_hid_is_not_shown_in_a_frame(db, tmp_path):
    source = "    login(\x1b[36mpassword\x1b[0m=\x1b[35m'hunter2hunter2'\x1b[0m)"
    said = [HEADER, '  File "a.py", line 1, in f', source, "KeyError: 1"]
    traceback = shown(imported(scenes.ranked(tmp_path, replicas=2, said=said)))
    assert "login(password=" in str(traceback)
    assert "hunter2" not in str(traceback)


def test_a_rival_is_shown_with_what_would_settle_it_and_each_step_with_its_rule(admin):
    job = framework("caught-then-evicted")
    failure, page = job.saved.verdict.first_failure, text_of(admin.get(f"/jobs/{job.uid}/"))
    assert f"{failure.rival.pod} may be the cause instead" in page
    assert f"What would settle it {failure.rival.settled_by}" in page
    sentences = {rule.id: rule.sentence for rule in catalog.rules()}
    assert all(f"Rule {step.rule}{sentences[step.rule]}" in page for step in failure.evidence)


def test_a_group_of_ranks_leads_to_its_line(admin, tmp_path):
    imported(scenes.ranked(tmp_path, replicas=2))
    link = re.search(r'href="([^"#]*)#evidence"[^>]*>Ranks 0-12', admin.get("/jobs/ranked/").content.decode())[1]
    focus = admin.get("/jobs/ranked/" + html.unescape(link)).context["selected"]
    assert f"[rank0]: {scenes.TIMED_OUT}" in focus.run.log.text.split("\n")[focus.line - 1]


def test_a_long_log_is_filtered_to_a_rank_and_searched_under_its_true_line_numbers(admin, tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LAST_LINES", 20)
    monkeypatch.setattr(logs, "AROUND_ERRORS", 3)
    imported(scenes.ranked(tmp_path, replicas=2, steps=200))
    log = Log.objects.get(pod="ranked-1")
    every, url = log.text.split("\n"), f"/jobs/ranked/logs/{log.id}/lines/"
    assert admin.get("/jobs/ranked/").context["log_ranks"] == list(range(8, 16))

    rows = admin.get(url, {"rank": 9, "find": "step 50 ", "line": 2}).json()
    lines = {number: text for _, number, _, text, role in rows if role != logs.SKIPPED}
    assert all(text.startswith("[rank9]") and every[number - 1].endswith(text) for number, text in lines.items())
    assert (lines[2], lines[402]) == ("[rank9]: step 0 of rank 9", "[rank9]: step 50 of rank 9")
    skipped = [int(re.search(r"\d+", text)[0]) for *_, text, role in rows if role == logs.SKIPPED]
    assert skipped
    assert sum(skipped) + len(lines) == 201
    assert admin.get(url, {"rank": 0}).json() == []


@pytest.mark.parametrize("search", ["model.py", "model.py:88 in forward", "/workspace/model.py", "forward"])
def test_a_job_is_found_by_its_line_of_code(admin, tmp_path, search):
    import_paths([scenes.ranked(tmp_path, replicas=2), scenes.crash(tmp_path, "other")])
    assert [row.job.name for row in admin.get("/", {"q": search}).context["rows"]] == ["ranked"]
