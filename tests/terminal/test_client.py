"""What the commands make of bad settings and of odd answers."""

import json
import subprocess
import sys

import msgspec
import pytest

from ingest.files import live
from ingest.files.reading import read
from tests.access.helpers import RECORDINGS
from tests.support.processes import free_port
from tests.terminal.conftest import TOKEN
from tests.terminal.test_decision import ended
from tests.terminal.test_waiting import at, job
from tests.watch.helpers import kubeconfig_for

WAIT = ("wait", "job/train", "-n", "lab", "--timeout", "0")
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r\n"


def serve_one(stub, whole, fresh):
    def answer(path):
        if "/freshness/" in path:
            return {"now": at(0), "watched_until": at(0)} | fresh
        if "/changes/" in path:
            return 404, {}, {"error": {"message": "There is no such route."}}
        return {"results": [whole], "next": None} if "/jobs/?" in path else whole

    stub.answer = answer


@pytest.mark.parametrize("words", [WAIT, ("jobs",), ("explain", "job/train", "-n", "lab")])
@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(stub, stubs, command, words, status):
    other = stubs()
    stub.answer = lambda path: (status, {"Location": f"{other.url}/{TOKEN}"}, b"")
    code, _, errors = command(*words)
    assert (code, other.requests) == (1, [])
    assert f"a redirect to {other.url}" in errors


def test_the_next_page_is_asked_of_the_same_server(stub, stubs, command):
    other, row = stubs(), job("a", ended())[0]
    stub.answer = lambda path: {"results": [row], "next": None if "cursor=c" in path else f"{other.url}/?cursor=c"}
    assert len(json.loads(command("jobs", "--json")[1])["jobs"]) == 2
    assert other.requests == []
    assert {token for _, token in stub.requests} == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((401, {}, {"error": {"message": f"{TOKEN} is revoked."}}), "refused FIRSTFAULT_TOKEN: [masked] is revoked"),
        ((400, {"Content-Type": "text/plain"}, f"Bad header: {TOKEN}".encode()), "400 Bad header: [masked]"),
        ((404, {}, b"<html>"), "Check FIRSTFAULT_URL"),
        ((200, {}, b"<html>"), "Check FIRSTFAULT_URL"),
        ((200, {}, b"[]"), "Check FIRSTFAULT_URL"),
        ((200, {}, {"status": "ok"}), "Check FIRSTFAULT_URL"),
    ],
)
def test_a_refusal_ends_the_wait_at_once_and_names_its_cause(stub, command, answer, said):
    stub.answer = lambda path: answer
    status, output, errors = command(*WAIT)
    assert (status, output) == (1, "")
    assert said in errors


def test_a_server_without_the_freshness_route_is_too_old(stub, command):
    missing = 404, {}, {"error": {"message": "There is no such route."}}
    stub.answer = lambda path: missing if "freshness" in path else {"results": [job("a", ended())[0]]}
    assert "too old" in command(*WAIT)[2]


def test_a_server_that_is_down_is_a_timeout_and_no_answer(stub, command, monkeypatch):
    monkeypatch.setenv("FIRSTFAULT_URL", f"http://127.0.0.1:{free_port()}")
    status, output, _ = command(*WAIT)
    assert status == 13
    assert "cannot be reached (Connection refused)" in output
    assert command("jobs")[0] == 1


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("FIRSTFAULT_URL", "", "Set FIRSTFAULT_URL"),
        ("FIRSTFAULT_TOKEN", "", "Set FIRSTFAULT_URL"),
        ("FIRSTFAULT_URL", f"https://me:{TOKEN}@127.0.0.1", "FIRSTFAULT_URL must be like"),
        ("FIRSTFAULT_TOKEN", f"{TOKEN}\nX: y", "must be one word"),
        ("FIRSTFAULT_TOKEN_FILE", TOKEN, "FIRSTFAULT_TOKEN_FILE cannot be read"),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(stub, command, monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    status, _, errors = command(*WAIT)
    assert (status, stub.requests) == (1, [])
    assert said in errors


@pytest.mark.parametrize("name", ["train", "job/", "jbo/train", "job/a/b"])
def test_a_bad_name_is_refused(stub, command, name):
    assert (command("wait", name, "-n", "lab")[0], stub.requests) == (1, [])


@pytest.mark.parametrize(
    "words", [(*WAIT, "--uid", ""), (*WAIT, "--timeout", "nan"), (*WAIT, "--settle=-1"), ("jobs", "--owner", "")]
)
def test_an_empty_or_senseless_flag_is_refused(stub, command, words):
    with pytest.raises(SystemExit, match="2"):
        command(*words)


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        ("jobs", "Job"),
        ("Job.batch", "Job"),
        ("Job.batch.volcano.sh", "VolcanoJob"),
        ("pytorchjobs.kubeflow.org", "PyTorchJob"),
        ("TrainRun.acme.dev", "TrainRun"),
    ],
)
def test_kinds_are_spelt_as_for_kubectl(stub, command, word, kind):
    command("wait", f"{word}/train", "-n", "lab", "--timeout", "0")
    assert f"kind={kind}&" in stub.requests[0][0]


@pytest.mark.parametrize("flags", [(), ("--json",)])
@pytest.mark.parametrize("words", [(*WAIT, "--uid", "a"), ("jobs",), ("explain", "job/train", "-n", "lab")])
def test_text_from_the_cluster_cannot_command_the_terminal_or_show_the_token(stub, command, words, flags):
    text = f"seen{ESCAPES}{TOKEN}"
    verdict = msgspec.structs.replace(ended(retry="no", message=text, pod=text, advice=text), name=text)
    whole, fresh = job("a", verdict, cluster=text, problem=text)
    serve_one(stub, whole | {"url": text}, fresh)
    _, output, errors = command(*words, *flags)
    assert "seen" in output
    assert not set("\x1b\x07\x9b\u202e\r") & set(output + errors)


def test_the_exit_code_survives_a_reader_that_has_left(stub):
    serve_one(stub, *job("a", ended(retry="no")))
    program = "import sys; from firstfault.cli import main; sys.stdin.read(); sys.exit(main())"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, *WAIT, "--uid", "a"], **pipes) as child:
        child.stdout.close()
    assert child.returncode == 11


def test_wait_loads_neither_django_s_settings_nor_a_cluster_client(stub):
    program = "import sys; from firstfault.cli import main; main(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program, *WAIT], capture_output=True, text=True).stdout.split()
    assert "firstfault.cli.wait" in loaded
    assert not {"firstfault.settings", "django.db", "kubernetes", "diagnosis.diagnose"} & set(loaded)


def test_explain_on_files_loads_nothing_that_only_a_server_needs(stub):
    program = "import sys; from firstfault.cli import main; main(); print(*sys.modules)"
    words = [sys.executable, "-c", program, "explain", RECORDINGS / "job-child-oom"]
    loaded = subprocess.run(words, capture_output=True, text=True).stdout.split()
    assert "diagnosis.diagnose" in loaded
    assert not {"firstfault.client", "diagnosis.changes", "http.client", "ssl", "django"} & set(loaded)


@pytest.mark.parametrize("prefix", ["/ml/ff", "/ml/ff/", "/ml/ff/api/v1/"])
def test_an_address_keeps_its_prefix(stub, command, monkeypatch, prefix):
    monkeypatch.setenv("FIRSTFAULT_URL", stub.url + prefix)
    serve_one(stub, *job("a", ended(retry="no")))
    assert command(*WAIT, "--uid", "a")[0] == 11
    assert all(path.startswith("/ml/ff/api/v1/jobs/") for path, _ in stub.requests)


def test_a_mistyped_cluster_shows_in_what_is_waited_for(stub, command):
    assert "Job lab/train of cluster prdo" in command(*WAIT, "--cluster", "prdo")[1]


def test_explain_asks_no_server_about_files_or_without_a_token(stub, command, monkeypatch):
    assert command("explain", RECORDINGS / "job-healthy")[0] == 0
    assert "no kubeconfig" in command("explain", "job/train", "-n", "lab", "--no-server")[2]
    monkeypatch.delenv("FIRSTFAULT_TOKEN")
    assert "no kubeconfig" in command("explain", "job/train", "-n", "lab")[2]
    assert stub.requests == []


@pytest.mark.parametrize("clusters", [["prod"], ["prod", "staging"]])
def test_explain_means_the_job_in_the_current_context(stub, command, monkeypatch, tmp_path, clusters):
    """As in release 0.1, whose manual had people export the server's address and a token for other uses."""
    namesakes = {cluster: job(cluster, ended(), cluster=cluster)[0] for cluster in clusters}
    recording = read([RECORDINGS / "job-healthy"])

    def answer(path):
        if path == "/api":  # it also stands in for the cluster, up to the snapshot
            return {}
        if "/jobs/?" in path:
            return {"results": list(namesakes.values()), "next": None}
        return namesakes.get(path.split("/")[-2]) or (404, {}, {"error": {"message": "There is no such job."}})

    stub.answer = answer
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig_for(stub.url, tmp_path)))
    monkeypatch.setattr(live, "snapshot", lambda *_: recording)
    status, output, errors = command("explain", "job/train", "-n", "lab", "--json")
    assert status == 0, errors
    assert [each["uid"] for each in json.loads(output)["jobs"]] == [recording.jobs()[0].root.uid]
