"""Errors that no signature knows are read by their structure, and advice is for the error at hand."""

import pytest

from diagnosis.advice.by_signature import BY_SIGNATURE
from diagnosis.logs.signatures import SIGNATURES
from diagnosis.words import what_to_do
from tests.diagnosis.log_parts import BUG, CLOSED, DURING, OOM, error_in, reading, stack, traceback

OWN = ("/app/train.py", 9, "main")
URL = "https://models.example/api/base"


def raised_in(package, exception):
    return stack(exception, OWN, (f"/venv/lib/python3.11/site-packages/{package}/core.py", 5, "call"))


def out_of_memory(asked, free, allocated, unused=0):
    return (
        f"{OOM} Tried to allocate {asked} GiB. GPU 0 has a total capacity of 80 GiB of which {free} GiB is free. "
        f"Of the allocated memory {allocated} GiB is allocated by PyTorch, and {unused} GiB is reserved by PyTorch "
        "but unallocated."
    )


def failure(scene, log):
    scene.job().start()[0].end(1, log)
    return scene.verdict.first_failure


@pytest.mark.parametrize(
    ("package", "exception", "expected", "details"),
    [
        ("requests", f"requests.exceptions.HTTPError: 502 Server Error for url: {URL}", "external_service", 502),
        ("urllib", "wandb.errors.CommError: returned status code 429", "external_service", 429),
        ("botocore", "ClientError: An error occurred (SlowDown) when calling PutObject", "external_service", 429),
        ("gcsfs", "google.api_core.exceptions.ServiceUnavailable: 503 Try again", "external_service", 503),
        ("requests", f"requests.exceptions.HTTPError: 404 Client Error: Not Found for url: {URL}", "user_error", 404),
        ("botocore", "ClientError: An error occurred (AccessDenied) when calling GetObject", "user_error", 403),
        ("httpx", f"httpx.ReadTimeout: no answer from {URL}", "external_service?", None),
        ("huggingface_hub", "OSError: [Errno 101] Network is unreachable", "external_service?", None),
        ("botocore", "ClientError: An error occurred (RequestTimeTooSkewed) when calling Put", "node_software?", None),
        ("pyarrow", "OSError: [Errno 28] Auf dem Gerät ist kein Speicherplatz mehr verfügbar", "disk_full", None),
        ("triton", "ImportError: libcuda.so.1: cannot open shared object file", "node_software?", None),
    ],
)
def test_an_exception_is_read_by_its_type_package_errno_and_status(package, exception, expected, details):
    log = raised_in(package, exception)
    assert (reading(log), dict(error_in(log).details).get("status")) == (f"cause {expected}", details)


@pytest.mark.parametrize(
    "log",
    [
        raised_in("requests", "requests.exceptions.HTTPError: 500 Server Error for url: http://localhost:8000/reward"),
        stack("RuntimeError: HTTP 503", ("/venv/site-packages/wandb/agent.py", 1, "run"), OWN),
    ],
    ids=["the job's own server", "the job's own code under a client"],
)
def test_not_every_status_is_an_outside_services(log):
    assert error_in(log).category == "user_error"


def test_a_clients_error_says_more_than_the_sockets_beneath_it():
    lookup = traceback("socket.gaierror: [Errno -3] Temporary failure in name resolution")
    found = error_in(
        lookup, DURING, raised_in("requests", "requests.exceptions.ConnectionError: Pool(host='hub.example')")
    )
    assert (found.category, dict(found.details)) == ("external_service", {"host": "hub.example"})


@pytest.mark.parametrize(
    "log",
    [
        raised_in("torch/distributed", "TimeoutError: the store said nothing"),
        traceback("RuntimeError: Deadline exceeded: nothing at grpc://10.0.0.30:8470"),
    ],
)
def test_a_framework_that_gets_no_answer_is_a_victim_in_any_words(log):
    assert reading(log) == "victim peer_lost"


@pytest.mark.parametrize(
    "line",
    [
        "F0000 00:00:1772445605.000000     412 client.cc:487] The program is invalid",
        " 25%|##5       | 5/20 [00:09<00:27,  1.80s/it]F0101 12:00:00.1 7 client.cc:487] The program is invalid",
        "2026-01-01 12:00:00.1: F tensorflow/core/client.cc:487] The program is invalid",
    ],
)
def test_a_fatal_line_needs_no_traceback(line):
    assert (reading(line), error_in(line).message) == ("cause native_crash?", "The program is invalid")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("DistBackendError: NCCL error in: a.cpp\nLast error:\nThe plugin said no", "The plugin said no"),
        ("InternalError: 2 root error(s) found.\n  (0) Internal: no output\n  (1) Cancelled", "Internal: no output"),
    ],
)
def test_the_cause_is_quoted_and_not_its_heading(log, message):
    assert error_in(traceback(log)).message == f"{log.partition(':')[0]}: {message}"


def test_torchs_hint_on_debugging_is_no_assertion():
    hint = "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions."
    assert reading(traceback("RuntimeError: CUDA error: operation not supported"), hint) == "cause unknown?"


def test_a_warning_that_an_exception_repeats_does_not_hide_it():
    warning = "The server socket has failed to bind to [::]:29400 (errno: 98 - Address already in use)."
    assert reading(traceback(f"RuntimeError: No address is free. {warning}")) == "cause config_error?"


def test_generic_words_that_allow_a_machines_fault_say_both(scene):
    first = failure(scene, raised_in("torch/serialization.py/", "RuntimeError: File /ckpt/a.pt cannot be opened."))
    assert (first.category, first.confidence) == ("volume", "medium")
    assert any("so does a folder" in step.text for step in first.evidence)


@pytest.mark.parametrize(
    ("log", "words", "retry"),
    [
        (out_of_memory(asked=200, free=70, allocated=9), "One tensor needs 200.0 GiB", "no"),
        (out_of_memory(asked=2, free=1, allocated=9), "70.0 GiB of this GPU is held", "unknown"),
        (out_of_memory(asked=2, free=1, allocated=60, unused=18), "expandable_segments", "no"),
        (out_of_memory(asked=2, free=1, allocated=78), "It needed 2.0 GiB with 1.0 GiB free", "no"),
        (raised_in("huggingface_hub", f"HfHubHTTPError: 429 Client Error for url: {URL}"), "models.example", "later"),
        (raised_in("huggingface_hub", f"HfHubHTTPError: 401 Client Error for url: {URL}"), "credentials", "no"),
        (raised_in("botocore", "ClientError: An error occurred (RequestTimeTooSkewed)"), "NTP", "elsewhere"),
        (traceback("ModuleNotFoundError: No module named 'einops'"), "Install einops", "no"),
        (traceback("OSError: [Errno 98] Address already in use"), "MASTER_PORT", "unknown"),
        ("Failed to initialize NVML: Driver/library version mismatch", "Reboot the node", "elsewhere"),
        (traceback(CLOSED), "Look for the peer", "unknown"),
    ],
)
def test_the_advice_and_the_retry_are_for_this_error(scene, log, words, retry):
    first = failure(scene, log)
    assert (words in first.advice, first.retry) == (True, retry)


@pytest.mark.parametrize(("log", "retry"), [(traceback(BUG), "no"), (raised_in("a", "a.Error: odd"), "unknown")])
def test_where_we_know_nothing_particular_we_say_nothing(scene, log, retry):
    first = failure(scene, log)
    assert (first.advice, first.retry) == ("", retry)


def test_another_node_is_no_help_if_several_fail_alike(scene):
    for pod in scene.job(2).start():
        pod.end(1, "Failed to initialize NVML: Driver/library version mismatch")
    assert scene.verdict.first_failure.retry == "unknown"


def test_an_evicted_job_can_be_retried_at_once(scene):
    scene.job().start()[0].evict()
    assert scene.verdict.first_failure.retry == "now"


def test_advice_is_only_for_signatures_that_exist():
    assert BY_SIGNATURE.keys() - {signature.id for signature in SIGNATURES} == set()


@pytest.mark.parametrize("status", ["503 Server Error", "429 Client Error"])
def test_advice_leaves_retrying_to_the_sentence_that_follows_it(scene, status):
    scene.job().start()[0].end(1, traceback(f"requests.exceptions.HTTPError: {status} for url: https://hub.example/a"))
    assert what_to_do(scene.verdict.first_failure).lower().count("retry") == 1
