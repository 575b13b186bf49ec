"""The examples that need no cluster are taken from the pages and run, and must print what the pages show."""

import json
import shlex

import pytest

from tests.docs import pages, shell
from tests.docs.pages import ROOT
from tests.support.programs import program

WALKTHROUGH = "docs/integrations/README.md"
PAGES = sorted(
    str(page.relative_to(ROOT)) for reader in ("jobs", "integrations") for page in (ROOT / "docs" / reader).glob("*.md")
)
WITH_OUTPUT = [page for page in PAGES if page != WALKTHROUGH and any(block.shown for block in pages.blocks(page))]


@pytest.fixture
def clone(product):
    """An installation whose folder has the repository's recordings under their usual paths."""
    app = product()
    for folder in ("ingest", "tests"):
        (app.folder / folder).symlink_to(ROOT / folder)
    return app


def check(app, blocks):
    scripts = [f"python -c {shlex.quote(each.code)}" if each.language == "python" else each.code for each in blocks]
    for block, printed in zip(blocks, shell.run(app, *scripts), strict=True):
        assert pages.is_shown_by(block.shown or "", printed), f"{block.code}now prints:\n{printed}"


def curl_example(page):
    program("curl")
    (block,) = (block for block in pages.blocks(page) if "curl" in block.code)
    return block.code


@pytest.mark.parametrize("page", WITH_OUTPUT)
def test_an_example_prints_what_the_page_shows(clone, page):
    blocks = pages.blocks(page)
    (clone.folder / "site.yaml").write_text("".join(block.code for block in blocks if block.language == "yaml"))
    check(clone, [block for block in blocks if block.shown])


def test_the_integrators_first_page_can_be_followed(clone):
    program("curl")
    install, *steps = (block for block in pages.blocks(WALKTHROUGH) if block.section == "Try it on recorded failures")
    assert "pip install" in install.code  # left out, since the tests already run in an installation

    def on_our_port(text):
        return text and text.replace("8000", str(clone.port))

    check(clone, [step._replace(code=on_our_port(step.code), shown=on_our_port(step.shown)) for step in steps])


def test_the_requests_for_goodput_and_for_a_correction_work(clone):
    clone.run("import", "tests/data/frameworks/trainer-resumes")
    clone.token = clone.run("token", "create", "manual", "--correct").stdout.strip()
    uid = clone.serve("--web-only").api("jobs/")["results"][0]["uid"]
    correction = curl_example("docs/jobs/corrections.md")
    correction = correction.replace("3f9c2a71b0de", clone.api(f"jobs/{uid}/")["incidents"][0]["id"])
    goodput, _ = shell.run(
        clone,
        # The recording grows older, so the period must reach back to it.
        curl_example("docs/jobs/goodput.md").replace(
            "since=7d", "since=2026-12-01T00:00:00Z&until=2026-12-31T00:00:00Z"
        ),
        correction.replace("train-worker-1", "pretrain-worker-0"),
        FIRSTFAULT_URL=clone.url,
        FIRSTFAULT_TOKEN=clone.token,
        JOB=uid,
    )
    assert len(json.loads(goodput)["results"]) == 1
    assert "productive" in (clone.folder / "goodput.csv").read_text()
    failure = clone.api(f"jobs/{uid}/")["first_failure"]
    assert (failure["pod"], failure["category"]) == ("pretrain-worker-0", "network")


def test_the_suggested_signature_changes_a_verdict(clone):
    (signature,) = (block for block in pages.blocks("docs/jobs/corrections.md") if block.language == "yaml")
    (clone.folder / "site.yaml").write_text(signature.code)
    (clone.folder / "worker-0.log").write_text("acme.errors.FabricError: lane 3 of 8 dropped out\n")
    assert "gpu_hardware" in clone.run("rules", "try", "site.yaml", "worker-0.log").stdout


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [("a\nb\nc\n", True), ("a\n  ...\n", True), ("...\nb\n...\n", True), ("a\nc\n", False), ("...\nb\n", False)],
)
def test_only_an_ellipsis_leaves_lines_out(shown, agrees):
    assert pages.is_shown_by(shown, "a\nb\nc\n") == agrees
