"""Logs that are cut off or garbled, or that end in an error which no signature knows."""

import pytest

from diagnosis.logs.reader import summarize
from tests.diagnosis.log_parts import CLOSED, TORCH, error_in, rank, reading, stack, steps, traceback

CUT = stack("", ("/app/train.py", 9, "main"), ("/app/data.py", 41, "load"))
COMPLAINT = "ERROR:root:The manifest lists no shards"


def test_a_traceback_without_its_exception_shows_where_a_program_failed(scene):
    scene.job().start()[0].end(1, f"{steps(3)}\n{CUT}")
    first = scene.verdict.first_failure
    assert (scene.blamed, first.location.line) == (("worker-0", "unknown", "medium"), 41)


def test_a_traceback_that_is_cut_within_a_collective_is_a_victims():
    waiting = stack("", ("/app/train.py", 9, "main"), (f"{TORCH}/distributed/distributed_c10d.py", 5, "barrier"))
    assert summarize(waiting).trailing_error.role == "victim"


def test_a_cut_traceback_yields_to_any_whole_one():
    assert reading(rank(0, CUT), rank(1, traceback(CLOSED))) == "victim peer_lost"


@pytest.mark.parametrize("words", [CUT, COMPLAINT])
def test_a_trailing_error_is_none_if_the_program_went_on(words):
    assert summarize(words).trailing_error
    assert summarize(f"{words}\n{steps(1)}").trailing_error is None


@pytest.mark.parametrize("line", ["error: 0.25 on the test set", "Error", "ERROR:root:NCCL INFO NET/IB : No device"])
def test_not_every_mention_of_an_error_is_a_complaint(line):
    assert summarize(line).trailing_error is None


@pytest.mark.parametrize(("code", "category"), [(None, None), (0, None), (137, "killed"), (2, "user_error")])
def test_a_trailing_error_counts_only_if_the_program_gave_up(scene, code, category):
    (pod,) = scene.job().start()
    pod.log(f"{COMPLAINT}\nclosing files")
    if code is not None:
        pod.end(code)
    first = scene.verdict.first_failure
    assert (first and first.category) == category
    assert code != 2 or first.message == "The manifest lists no shards"


def test_an_exit_after_ordinary_output_is_not_put_down_to_the_job(scene):
    scene.job().start()[0].end(1, "DEBUG opening a connection to data.example")
    assert scene.blamed == ("worker-0", "unknown", "medium")


@pytest.mark.parametrize("garbled", ["^^Key^Error~^: ^'loss'^^", "KeyErrorKeyError: : 'loss'"])
def test_an_exception_is_read_through_other_ranks_output(garbled):
    found = error_in(garbled)
    assert (found.message, found.own_error) == ("KeyError: 'loss'", True)


@pytest.mark.parametrize(("name", "category"), [("OutOfMemoryError", "gpu_oom"), ("KeyError", "user_error")])
def test_a_wrapper_alone_has_the_category_of_the_class_that_it_names(name, category):
    assert reading(f"ray.exceptions.RayTaskError({name}): ray::Worker.run() (pid=7)") == f"cause {category}?"
