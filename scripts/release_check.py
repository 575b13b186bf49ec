"""Installs HEAD outside the checkout as a user would, and checks that it runs the demo and watches a real API server.

It installs the newest dependencies that pyproject.toml allows, not those of constraints.txt.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager
from html import unescape
from pathlib import Path
from urllib.parse import urljoin

from scripts import CHECKOUT
from scripts.docs import commands
from tests.support import manifests
from tests.support.cluster import Cluster
from tests.support.kube import Kube
from tests.support.kubelet import Kubelet
from tests.support.product import Product
from tests.support.waiting import eventually

PYTHONS = ("3.11", "3.14")  # the oldest and the newest that are supported
SOURCES = ("wheel", "git")
ERROR = "ValueError: the batch is empty"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make release-check", description=__doc__)
    parser.add_argument("--python", action="append", metavar="X.Y", help=f"default: {' and '.join(PYTHONS)}")
    parser.add_argument("--source", action="append", choices=SOURCES, help="default: both")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="firstfault-release-") as scratch:
        for version in arguments.python or PYTHONS:
            python = _find_python(version, Path(scratch))
            for source in arguments.source or SOURCES:
                print(f"Python {version}, from {source}", flush=True)
                folder = Path(scratch) / f"{version}-{source}"
                programs = _install(python, source, folder)
                for check in (check_demo, check_watch):
                    with _installation(programs, folder / check.__name__) as app:
                        print(f"  ok  {check(app)}", flush=True)
                print(f"  ok  {check_commands_page(programs)}", flush=True)


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def _find_python(version: str, scratch: Path) -> Path:
    found = shutil.which(f"python{version}")
    # pyenv puts a name on PATH even for a version that is not switched on.
    if found and subprocess.run([found, "--version"], capture_output=True, check=False).returncode == 0:
        return Path(found)
    if not shutil.which("micromamba"):
        sys.exit(f"Put python{version} or micromamba on PATH.")
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    _run("micromamba", "create", *options, "--prefix", scratch / version, f"python={version}")
    return scratch / version / "bin/python"


def _install(python: Path, source: str, folder: Path) -> Path:
    """Returns the bin/ of a new virtual environment."""
    _run(python, "-m", "venv", folder / "venv")
    target = f"git+{CHECKOUT.as_uri()}@{_run('git', 'rev-parse', 'HEAD', cwd=CHECKOUT).strip()}"
    if source == "wheel":
        _run("git", "clone", "--quiet", CHECKOUT, folder / "source")
        _run(sys.executable, "-m", "build", "--no-isolation", "--quiet", "--outdir", folder, folder / "source")
        shutil.rmtree(folder / "source")
        target = str(next(folder.glob("*.whl")))
    _run(folder / "venv/bin/pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", target)
    return folder / "venv/bin"


@contextmanager
def _installation(programs: Path, folder: Path) -> Iterator[Product]:
    with closing(Product(folder, programs=programs)) as app:
        try:
            yield app
            assert app.stop() == 0, "The server did not stop cleanly"
            assert not re.search(r"Traceback|\wWarning: | ERROR ", app.output), "The server logged a problem"
        except BaseException:
            print(app.output, file=sys.stderr)
            raise


def check_demo(app: Product) -> str:
    """Signs in, and opens every page and file that the job list links to. A status of 400 or more raises."""
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    page = browser.open(app.demo().sign_in_link).read().decode()
    links = {urljoin(app.url, unescape(link)) for link in re.findall(r'(?:href|src)="(/[^/"][^"#]*)', page)}
    for link in links:
        assert browser.open(link).read(), f"{link} is empty"
    jobs, files = (sum(part in link for link in links) for part in ("/jobs/", "/static/"))
    assert jobs, "The job list has no job"
    assert files, "The job list has no style"
    return f"the demo serves {len(links)} links, of which {jobs} are jobs and {files} static files"


def check_watch(app: Product) -> str:
    with Cluster() as cluster, Kube.in_new_namespace(cluster) as kube:
        kubelet = Kubelet(kube)
        with closing(kubelet.logs):
            app.serve("--kubeconfig", cluster.kubeconfig, "--namespace", kube.namespace)
            job = kube.create(manifests.job("train", 3, backoffLimit=0))
            pods = [kubelet.run(pod) for pod in kube.pods(job, 3)]
            kubelet.write(pods[1], "Traceback (most recent call last):", '  File "train.py", line 7', ERROR)
            kubelet.exit(pods[1], 1)
            pod = pods[1]["metadata"]["name"]

            def is_explained() -> bool:
                failure = app.api(f"jobs/{job['metadata']['uid']}/")["first_failure"] or {}
                return failure.get("pod") == pod and ERROR in failure["message"]

            eventually(is_explained)
            app.stop()  # before the API server goes, which it would log as an error
    return f"it watches an API server, and names {pod} and the error in its log"


def check_commands_page(programs: Path) -> str:
    page = _run(programs / "python", "-c", "import scripts.docs as d; print(end=d.commands.page())", cwd=CHECKOUT)
    assert page == commands.PAGE.read_text(encoding="utf-8"), "This Python writes another commands.md"
    return "it writes the same commands.md"


if __name__ == "__main__":
    main()
