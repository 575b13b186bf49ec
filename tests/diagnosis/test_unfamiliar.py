"""Errors that no signature knows are read by their subject, and a default reading is never sure."""

import pytest

from tests.diagnosis.log_parts import BUG, TORCH, error_in, exited, reading, stack, traceback

PACKAGES = "/opt/venv/lib/python3.11/site-packages"


@pytest.mark.parametrize(
    ("file", "exception", "expected"),
    [
        ("urllib/request.py", "urllib.error.HTTPError: HTTP Error 503: Service Unavailable", "cause external_service?"),
        ("urllib/request.py", "urllib.error.HTTPError: HTTP Error 404: Not Found", "cause user_error"),
        ("datasets/load.py", "ConnectionError: Couldn't reach 'poems' on the Hub", "cause external_service?"),
        ("acme/io.py", "ConnectionError: Couldn't reach https://files.example/a", "cause external_service?"),
        ("acme/io.py", "TimeoutError: too slow, see https://docs.example/limits", "cause user_error?"),
        ("acme/io.py", "AbortedError: HTTP response code 503 when reading gs://a/b", "cause external_service"),
        ("torch/distributed/rpc/api.py", "RuntimeError: EOF: end of file", "victim peer_lost?"),
        ("acme/setup.py", "AssertionError: Acme requires CUDA.", "cause config_error?"),
        ("acme/setup.py", "AttributeError: module 'torch.cuda' has no attribute 'available'", "cause user_error"),
        ("acme/setup.py", "OSError: libacme.so.2: cannot open shared object file", "cause config_error"),
    ],
)
def test_an_exception_is_read_by_its_subject(file, exception, expected):
    assert reading(stack(exception, ("/app/train.py", 3, "main"), (f"{PACKAGES}/{file}", 9, "run"))) == expected


@pytest.mark.parametrize(("words", "is_own"), [("bad size at dimension 0", True), ("cuDNN lacks this shape", False)])
def test_torchs_words_for_tensors_that_do_not_fit_show_a_mistake(words, is_own):
    assert error_in(stack(f"RuntimeError: {words}", (f"{TORCH}/nn/functional.py", 9, "pad"))).own_error == is_own


def test_an_optional_library_that_does_not_load_is_outlived():
    output = "\n".join(f"preparing part {number}" for number in range(12))
    assert error_in(traceback("ImportError: _fast.so: undefined symbol: f"), output, traceback(BUG)).message == BUG


def test_an_exception_that_a_tool_quotes_is_read_by_its_structure():
    quoted = "ERROR: Could not install packages due to an OSError: HTTPSConnectionPool(host='index.example', port=443)"
    assert reading(f"{quoted}: Read timed out.") == "cause external_service?"


def test_a_traceback_with_escaped_line_breaks_is_read():
    assert error_in(traceback(BUG).replace("\n", "\\n")).message == BUG


@pytest.mark.parametrize(
    ("complaint", "category"), [("No shard is listed", "user_error"), ("The socket went quiet", "unknown")]
)
def test_a_complaint_just_before_a_launcher_reports_an_exit_is_the_lead(complaint, category):
    found = error_in(f"ERROR:root:{complaint}", exited(1))
    assert (found.message, found.category, found.ambiguous, found.place.local_rank) == (complaint, category, True, 0)


@pytest.mark.parametrize(("also_elsewhere", "confidence"), [(False, "medium"), (True, "high")])
def test_an_illegal_access_may_be_the_gpus_fault_unless_another_node_has_it_too(scene, also_elsewhere, confidence):
    illegal = traceback("RuntimeError: CUDA error: an illegal memory access was encountered")
    first, second = scene.job(2).start()
    first.end(1, illegal)
    scene.wait(6)
    if also_elsewhere:
        second.end(1, illegal)
    assert scene.blamed == ("worker-0", "native_crash", confidence)


@pytest.mark.parametrize(
    ("reason", "message", "expected"),
    [
        ("ErrImagePull", "pull QPS exceeded", ("image_pull", "medium")),
        ("InvalidImageName", "invalid reference format", ("image_pull", "high")),
        ("CreateContainerConfigError", "something new", ("config_error", "medium")),
        ("CreateContainerConfigError", 'failed to prepare subPath for volumeMount "data"', ("volume", "medium")),
        ("RunContainerError", 'exec: "fit": executable file not found in $PATH', ("config_error", "high")),
    ],
)
def test_a_containers_wait_is_sure_only_in_words_that_we_know(scene, reason, message, expected):
    scene.job().worker(0).waiting(reason, message)
    assert scene.blamed[1:] == expected


@pytest.mark.parametrize(("why", "confidence"), [("hostPath type check failed", "medium"), ("mount failed", "high")])
def test_a_volume_that_is_not_there_may_be_misnamed(scene, why, confidence):
    scene.job().worker(0).event("FailedMount", f'MountVolume.SetUp failed for volume "data" : {why}', "kubelet")
    assert scene.blamed[1:] == ("volume", confidence)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("AttributeError: 'DistributedDataParallel' object has no attribute 'head'", "model.module.head"),
        ("FileExistsError: [Errno 17] File exists: 'out/last'", "only rank 0"),
        ("fit.py: error: unrecognized arguments: --local-rank=1", "--local_rank"),
        ("ValueError: Some specified arguments are not used: ['\\r']", "Windows line ends"),
        ("HTTP Error 429 thrown while requesting GET https://hub.example/a", "Too many requests reached hub.example"),
        ("RuntimeError: No TPU is available", "the devices that the pod asks for"),
    ],
)
def test_the_advice_fits_the_error(scene, error, advice):
    scene.job().start()[0].end(1, error)
    assert advice in scene.verdict.first_failure.advice


def test_a_pod_that_one_kubelet_refused_may_run_elsewhere(scene):
    scene.job().worker(0).status(phase="Failed", reason="OutOfcpu", message="Node didn't have enough resource: cpu")
    first = scene.verdict.first_failure
    assert (first.retry, "quota" in first.advice) == ("elsewhere", False)
