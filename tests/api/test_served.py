"""Against a real server: the schema, the manual's examples and the limit on bodies."""

import contextlib
import http.client
import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from axe_playwright_python.sync_playwright import Axe

from dashboard.api.reference import openapi
from diagnosis.documents import MAX_DOCUMENT_BYTES
from tests.access.helpers import RECORDINGS, ROOT
from tests.support.product import SCRIPTS, Product
from tests.support.programs import program

LOADED = [
    "job-rank-raises",
    "job-spot-reclaim",
    "job-healthy",
    "job-autoscaler-metaflow",
    "pytorch-flyte-error-documents",
]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with contextlib.closing(Product(tmp_path_factory.mktemp("api"), FIRSTFAULT_API_REQUESTS_PER_MINUTE=10**6)) as app:
        app.run("import", *(RECORDINGS / name for name in LOADED))
        app.token = app.run("token", "create", "tests", "--post-documents").stdout.strip()
        app.env |= {"FIRSTFAULT_TOKEN": app.token}
        yield app.serve("--web-only")


def job_with(app, query):
    return app.api(f"jobs/?{query}")["results"][0]


def test_the_committed_schema_is_current():
    committed = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
    assert json.loads(json.dumps(openapi())) == committed, (
        "Run: firstfault manage spectacular --validate --file docs/openapi.yaml"
    )


def test_schemathesis_finds_no_error_and_no_mismatch(app):
    job = job_with(app, "kind=PyTorchJob")
    log = app.api(f"jobs/{job['uid']}/logs/")["results"][0]
    config = f'[parameters]\n"path.uid" = "{job["uid"]}"\n"path.run_id" = "{job["run_id"]}"\n"path.id" = {log["id"]}\n'
    (app.folder / "schemathesis.toml").write_text(config)
    command = [
        *(SCRIPTS / "schemathesis", "run", ROOT / "docs/openapi.yaml", "--url", app.url),
        *("--header", f"Authorization: Bearer {app.token}", "--seed", "1", "--max-examples", "8"),
        *("--phases", "fuzzing", "--suppress-health-check", "all", "--generation-database", "none"),
        # A cursor, a time or a document can fit its schema and still mean nothing. test_every_route covers sign-in.
        *("--checks", "all", "--exclude-checks", "positive_data_acceptance,ignored_auth"),
    ]
    result = subprocess.run(command, cwd=app.folder, env=app.env, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"Tested: {sum(map(len, openapi()['paths'].values()))}" in result.stdout


def test_the_manuals_curl_examples_work(app):
    program("curl")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/integrations/api.md").read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "curl" in block)
    job = job_with(app, "kind=Job&category=user_error")
    shutil.copy(next((RECORDINGS / "pytorch-flyte-error-documents/errors").iterdir()), app.folder / "error.pb")
    env = {"FIRSTFAULT_URL": app.url, "NAMESPACE": job["namespace"], "JOB": job["uid"]}
    env["LOG"] = str(app.api(f"jobs/{job['uid']}/logs/")["results"][0]["id"])
    result = subprocess.run(
        ["sh", "-eu"], input=script, cwd=app.folder, env=app.env | env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count(job["uid"]) >= 4
    assert '"spot_reclaim"' in result.stdout
    assert job["name"] in app.run("explain", "job.tar.gz").stdout
    assert len(app.api(f"jobs/{job['uid']}/documents/")["results"]) == 1


@pytest.mark.parametrize(
    ("query", "status", "said"),
    [
        ("category=spot_reclaim", 0, "Yes: spot_reclaim"),
        ("category=user_error&state=failed", 1, "No: user_error"),
        ("state=succeeded", 1, "No: it has not failed"),
        (None, 2, "Unsure: there is no such job"),
    ],
)
def test_the_example_says_whether_to_resubmit(app, query, status, said):
    job = job_with(app, query) if query else {"namespace": "research", "name": "absent"}
    command = [sys.executable, ROOT / "examples/should_resubmit.py", job["namespace"], job["name"]]
    result = subprocess.run(command, env=app.env | {"FIRSTFAULT_URL": app.url}, capture_output=True, text=True)
    assert (result.returncode, result.stdout[: len(said)]) == (status, said)


@pytest.mark.parametrize("announced", [True, False])
def test_a_body_past_the_limit_is_refused_before_it_ends(app, announced):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", app.port, timeout=60)) as connection:
        connection.putrequest("POST", "/api/v1/jobs/any/documents/")
        connection.putheader(
            *(("Content-Length", MAX_DOCUMENT_BYTES + 1) if announced else ("Transfer-Encoding", "chunked"))
        )
        connection.endheaders(
            b"" if announced else b"%x\r\n%s\r\n" % (MAX_DOCUMENT_BYTES + 1, b"x" * (MAX_DOCUMENT_BYTES + 1))
        )
        response = connection.getresponse()
        assert (response.status, json.load(response)["error"]["code"]) == (413, "too_large")


def test_the_reference_works_with_no_internet_under_the_strict_policy(app, page):
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto(app.sign_in_link)
    page.goto(f"{app.url}/api/docs/")
    page.get_by_text("List jobs, the newest first").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/api/v1/jobs/") as answered:
        page.get_by_role("button", name="Execute").click()
    page.get_by_text("Response body").wait_for()
    assert (answered.value.status, complaints) == (200, [])
    found = Axe().run(page, context=".opblock.is-open").response["violations"]
    assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []
