"""Fixtures that start real servers on loopback. Each starts on first use, once per pytest process.

| fixture        | gives |
|----------------|-------|
| `database_url` | the URL of a new, empty database on the real Postgres (`postgres` is the server) |
| `redis_url`    | the URL of the real Redis, emptied (`redis_server` is the server) |
| `cluster`      | etcd, kube-apiserver and kube-controller-manager: `.url`, `.kubeconfig` (an administrator's) |
| `kube`         | a client in a new `.namespace`: see support/kube.py, and support/manifests.py for objects |
| `kubelet`      | plays the scheduler and the kubelet, and serves `pods/log`: see support/kubelet.py |
| `product`      | `product(**env)` makes an embedded installation to run commands in: see support/product.py |
| `stack_env`    | DATABASE_URL and REDIS_URL, for `product(**stack_env)` |
| `use_site`     | `use_site(yaml)` gives this process a site file |
| `page`         | a Playwright page in Chromium (`browser` makes more). It can reach loopback only |

    def test_a_pod_that_runs_out_of_memory_is_named(cluster, kube, kubelet, product, page):
        app = product().serve("--kubeconfig", cluster.kubeconfig, "--namespace", kube.namespace)
        job = kube.create(manifests.job("train", 3, backoffLimit=0))
        pods = [kubelet.run(pod) for pod in kube.pods(job, 3)]
        kubelet.write(pods[1], "step 1", "step 2")
        kubelet.oom(pods[1])
        eventually(lambda: app.api(f"jobs/{job['metadata']['uid']}/")["state"] == "failed")
        page.goto(app.sign_in_link)

- Wait with `tests.support.waiting.eventually`, never with a sleep. A failed test shows what the product printed.
- No CRD is installed until a test calls `kube.install_crd("PyTorchJob")`, and it goes when the test ends.
- To stop or kill a server, make your own: `with Redis() as redis: redis.stop(); redis.start()`. `Postgres`, `Redis`
  (support/servers.py) and `Cluster(*apiserver_flags)` (support/cluster.py) keep their ports across restarts.
- `tests.support.programs.program("helm")` finds a program on PATH or in .tools/, or skips the test. `make tools`
  installs what is missing. Under CI=true any skip fails.
- Django's test database is SQLite; `TEST_DATABASE=postgres pytest -m database` runs the tests that use it on Postgres.
  That marker is set for you, as is `cluster`. Mark a slow test `sqlite_only` if other tests run all of its SQL.
- A test that uses `page` and the ORM together needs `transactional_db`, and cannot call `async_to_sync`.
- Tests see no proxy, kubeconfig, cloud credential or firstfault setting of the shell, and HOME is a scratch folder.
"""

import contextlib
import os

import pytest
from django.conf import settings
from django.db import connections
from xdist.scheduler import LoadFileScheduling

from diagnosis import site
from firstfault import site_file
from tests.support.cluster import Cluster
from tests.support.kube import Kube
from tests.support.kubelet import Kubelet
from tests.support.product import Product

PRODUCTS = pytest.StashKey[list]()


def pytest_configure(config):
    config.addinivalue_line("markers", "database: uses Django's test database (set automatically)")
    config.addinivalue_line("markers", "cluster: uses the shared control plane (set automatically)")
    config.addinivalue_line("markers", "sqlite_only: `make test` does not repeat it on Postgres")


def pytest_itemcollected(item):
    if item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & set(item.fixturenames):
        item.add_marker("database")
    if "cluster" in item.fixturenames:
        item.add_marker("cluster")
    if {"cluster", "browser"} & set(item.fixturenames):
        item.add_marker("sqlite_only")


def pytest_collection_modifyitems(items):
    """Files that wait for servers go first, so that the run does not end with one process waiting by itself."""
    waiting = {item.path for item in items if not {"pure", "database"} & {mark.name for mark in item.iter_markers()}}
    items.sort(key=lambda item: item.path not in waiting)


class _FileScheduling(LoadFileScheduling):
    """Gives all of tests/browser to one process, since their shared server takes seconds to fill."""

    def _split_scope(self, nodeid):
        return "tests/browser" if nodeid.startswith("tests/browser/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _FileScheduling(config, log) if config.getvalue("dist") == "loadfile" else None


def _fail_if_skipped_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI", "").lower() in ("true", "1"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped under CI=true. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = _fail_if_skipped_in_ci((yield))
    if report.failed:
        report.sections += [("firstfault's output", app.output[-20_000:]) for app in item.stash.get(PRODUCTS, [])]
    return report


def pytest_terminal_summary(terminalreporter):
    if skipped := terminalreporter.stats.get("skipped"):
        terminalreporter.write_sep("!", f"{len(skipped)} SKIPPED: this run does not cover everything", yellow=True)


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import Postgres  # imported late, like the browser, to keep the pure tests quick

    # Statistics of tables that look empty to other connections would give a test's queries very slow plans.
    with Postgres(autovacuum=False) as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if settings.DATABASES["default"]["ENGINE"].endswith("postgresql"):
        settings.DATABASES["default"]["PORT"] = request.getfixturevalue("postgres").port


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def redis_server():
    from tests.support.servers import Redis

    with Redis() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    redis_server.flush()
    return redis_server.url


@pytest.fixture
def stack_env(database_url, redis_url):
    return {"DATABASE_URL": database_url, "REDIS_URL": redis_url}


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as server:
        yield server


@pytest.fixture
def kube(cluster):
    with Kube.in_new_namespace(cluster) as client:
        yield client


@pytest.fixture
def kubelet(kube):
    player = Kubelet(kube)
    with contextlib.closing(player.logs):
        yield player


@pytest.fixture
def product(request, tmp_path):
    made = request.node.stash[PRODUCTS] = []

    def install(**env):
        made.append(Product(tmp_path / f"product-{len(made) + 1}", **env))
        return made[-1]

    yield install
    for app in made:
        app.close()


@pytest.fixture(scope="session")
def chromium():
    from tests.support.browser import Chromium

    with contextlib.closing(Chromium()) as running:
        yield running


@pytest.fixture
def browser(request, chromium, monkeypatch):
    if request.node.get_closest_marker("database"):
        request.getfixturevalue("transactional_db")  # set up before Playwright's loop is marked as running
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    with chromium.in_use() as instance:
        yield instance
        connections.close_all()  # Django opens separate ones under a running loop


@pytest.fixture
def page(browser):
    return browser.new_context(viewport={"width": 1440, "height": 900}).new_page()


@pytest.fixture
def use_site():
    """`use_site(yaml)` gives this process a site file until the test ends."""
    with site.using(site.current()):
        yield lambda content: site.use(site_file.parse(content, "The site file"))
