"""Most tests share one server, which runs under a URL prefix so that each of them also proves that."""

import pytest

from tests.pages import scenes
from tests.support.product import Product

PREFIX = "/tools/firstfault"
RECORDED = ["job-rank-raises", "jobset-drain-then-bug", "pytorch-exitcode-loop", "job-healthy", "job-image-pull"]
RECORDED += ["job-node-lost", "job-autoscaler-metaflow"]  # for the fleet's pages, and a run of two attempts
LINKS = "- {name: Grafana, url: 'https://grafana.example/d/jobs?owner={owner}&job={name}'}"


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    app = Product(folder, FIRSTFAULT_LINKS=LINKS)
    app.url += PREFIX
    app.env["FIRSTFAULT_URL"] = app.url
    # Imported jobs raise no alerts, so this route only fills the pages.
    app.env["FIRSTFAULT_ROUTES"] = f"- {{name: on-call, type: webhook, url: '{app.url}/hook', namespaces: [research]}}"
    made = [
        scenes.crash(folder, "giant", replicas=2048, culprit=1337, lasts=3 * 86400),
        scenes.crash(folder, "chatty", steps=2000),
        scenes.crash(folder, "endless", replicas=2, steps=30_000),
        scenes.ranked(folder),
        scenes.hostile(folder),
    ]
    app.run("import", *made, scenes.FRAMEWORKS / "hub-outage", *(scenes.RECORDINGS / name for name in RECORDED))
    app.run("token", "create", "nightly-retry-script")
    app.run(
        "manage", "shell", "-c", "from django.contrib.auth.models import Group; Group.objects.create(name='vision')"
    )
    app.cookies = None
    yield app.serve("--web-only")
    app.close()


@pytest.fixture
def console(page):
    """Fails the test on anything that a clean page would not do."""
    said = []
    page.on("console", lambda message: message.type in ("error", "warning") and said.append(message.text))
    page.on("pageerror", lambda error: said.append(str(error)))
    page.on("dialog", lambda dialog: (said.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    yield said
    assert said == []


@pytest.fixture
def visit(site, page, console):
    if site.cookies is None:
        page.goto(site.sign_in_link)
        site.cookies = page.context.cookies()
    page.context.add_cookies(site.cookies)
    return lambda path="": page.goto(f"{site.url}/{path}")
