"""The package works away from the checkout."""

import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from firstfault import __version__
from tests.support import environment
from tests.support.processes import Process, free_port
from tests.support.waiting import eventually

CHECKOUT = Path(__file__).parent.parent


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that a file missing from either shows."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def installed(wheel, tmp_path):
    """A new environment's bin/. It borrows our dependencies, but not the link to the checkout."""
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", "--no-compile", wheel)
    (next(home.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(CHECKOUT) not in run(python, "-Ic", "import sys; print(*sys.path, sep='\\n')").splitlines()
    return home / "bin"


def test_the_wheel_has_every_template_and_static_file_and_no_test(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assets = [path for folder in ("templates", "static") for path in (CHECKOUT / folder).rglob("[!.]*.*")]
    assert assets
    assert {f"firstfault/{path.relative_to(CHECKOUT)}" for path in assets if path.is_file()} <= names
    assert not [name for name in names if name.startswith("tests/")]


@pytest.fixture
def demo(installed, tmp_path):
    """Started in another folder, among settings that it must not use."""
    (tmp_path / "scratch").mkdir()
    settings = {"DATABASE_URL": "not a URL", "REDIS_URL_FILE": "/missing", "FIRSTFAULT_HOME": str(tmp_path / "real")}
    env = environment.clean(tmp_path) | settings | {"TMPDIR": str(tmp_path / "scratch")}
    process = Process([installed / "firstfault", "demo", "--port", free_port()], tmp_path, env=env).start()
    yield process
    process.kill()


def test_the_installed_demo_shows_a_job_failing_on_a_styled_page_and_leaves_nothing_behind(page, demo, tmp_path):
    statuses = {}
    page.on("response", lambda response: statuses.update({response.url: response.status}))
    page.goto(demo.wait_for(lambda: demo.output.partition("signs you in: ")[2].partition("\n")[0]))
    assert all(word in page.inner_text("body").lower() for word in ("demo", "vit-finetune"))
    assert set(page.evaluate("[...document.styleSheets].map(sheet => sheet.cssRules.length > 0)")) == {True}
    eventually(lambda: "train-00008.tar" in page.locator("tr", has_text="chat-sft-1").first.inner_text(), every=0.5)
    assert {url: status for url, status in statuses.items() if status >= 400} == {}
    assert demo.stop() == 0
    assert not (tmp_path / "real").exists()
    assert list((tmp_path / "scratch").iterdir()) == []


def test_the_wheel_has_the_version(wheel):
    assert wheel.name.startswith(f"firstfault-{__version__}-")


def test_the_command_prints_the_version(product):
    assert product().run("--version").stdout == f"firstfault {__version__}\n"


def test_the_changelog_and_every_image_tag_have_the_version():
    assert re.findall(r"^## (\S+)", (CHECKOUT / "CHANGELOG.md").read_text(), re.M)[0] == __version__
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("examples/*.yaml")]
    tags = [(page.name, tag) for page in pages for tag in re.findall(r"/firstfault:(\d[\d.]*\d)", page.read_text())]
    assert tags
    assert [(name, tag) for name, tag in tags if tag != __version__] == []


def test_the_kubectl_plugin_is_installed(installed):
    assert run(installed / "kubectl-firstfault", "wait", "--help").startswith("usage: kubectl firstfault wait")
