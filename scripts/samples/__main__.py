import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from firstfault import __version__
from scripts import CHECKOUT, RELEASED, samples
from tests.support.product import Product


def fill(app: Product) -> None:
    """Stores some of each kind of data, and leaves the server running."""
    app.run("user", "create", "reader", "--grant", "demo/llm", input=samples.PASSWORD)
    app.token = app.run("token", "create", "samples", "--correct", "--mark-repaired").stdout.strip()
    app.run("manage", "shell", "--no-imports", "--command", "import scripts.samples.content as c; c.store()")
    app.serve("--web-only")

    job = app.api("jobs/?name=captioner-wq9z2")["results"][0]
    incident = app.api(f"jobs/{job['uid']}/incidents/")["results"][0]
    failure = incident["first_failure"]
    correction = {"incident": incident["id"], "pod": failure["pod"], "category": "gpu_oom", "note": "A sample."}
    gpu_error = app.api("jobs/?name=base-70b")["results"][0]["first_failure"]["fingerprint"]
    for path, body in {
        f"errors/{gpu_error}/notes/": {"text": "Drain the node."},
        f"jobs/{job['uid']}/corrections/": correction,
        "nodes/h100-07/repairs/?note=A+sample.": None,
    }.items():
        response = app.request("POST", f"/api/v1/{path}", json=body)
        assert response.status == 201, response.data


def main() -> None:
    release = __version__.rpartition(".")[0]
    tags = subprocess.run(["git", "tag", "--list", f"v{release}.*"], cwd=CHECKOUT, capture_output=True, check=True)
    if tags.stdout:
        sys.exit(f"{release} is released, so its samples must not change. Raise the version first.")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch) / release).mkdir()
        for write in (samples.write_sqlite, samples.write_postgres):
            with closing(Product(Path(scratch) / write.__name__, **samples.SETTINGS, PYTHONPATH=CHECKOUT)) as app:
                app.home.mkdir()  # so that it begins with no database
                write(app, fill, folder)
        shutil.copy(CHECKOUT / "docs/openapi.yaml", folder)
        shutil.copy(CHECKOUT / "deploy/helm/firstfault/values.yaml", folder)
        shutil.rmtree(RELEASED / release, ignore_errors=True)
        shutil.copytree(folder, RELEASED / release)
    print(f"Wrote {(RELEASED / release).relative_to(CHECKOUT)}")


main()
