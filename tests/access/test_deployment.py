"""Settings and probes, in processes of their own."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import urllib3
from django.core.exceptions import ImproperlyConfigured
from django.urls import include, path
from websockets.sync.client import connect

from firstfault import environment
from firstfault.doctor import configuration
from firstfault.prefix import full_path
from tests.access.helpers import RECORDINGS, person, recorded, signed_in, web_server
from tests.support.servers import Redis
from tests.support.waiting import eventually

PROXIED = {"Host": "ml.example.com", "X-Forwarded-Proto": "https"}


def get(app, path, **headers):
    return urllib3.request("GET", app.url + path, headers=headers, retries=False, timeout=60)


def test_behind_an_https_proxy_under_a_prefix(product):
    app = product(FIRSTFAULT_URL="https://ML.example.com:443/tools/ff/", FIRSTFAULT_LOG_FORMAT="json")
    app.run("manage", "check", "--deploy", "--fail-level", "WARNING")
    link = app.run("user", "link").stdout.strip()
    assert link.startswith("https://ml.example.com/tools/ff/sign-in/link/")
    web_server(app)

    entered = get(app, link.removeprefix("https://ml.example.com"), **PROXIED)
    cookie = next(each for each in entered.headers.getlist("Set-Cookie") if each.startswith("firstfault_session="))
    assert {"Secure", "HttpOnly", "SameSite=Lax", "Path=/tools/ff/"} <= set(cookie.split("; "))
    assert (entered.headers["Location"], "Strict-Transport-Security" in entered.headers) == ("/tools/ff/", True)

    session = {"Cookie": cookie.partition(";")[0]}
    for prefix in ("/tools/ff", ""):  # passed on, or stripped
        page = get(app, f"{prefix}/tokens/", **PROXIED, **session).data.decode()
        addresses = re.findall(r'(?:href|src|action)="([^"#]+)"', page)
        assert addresses
        assert all(address.startswith("/tools/ff/") for address in addresses)
        assert get(app, f"{prefix}/static/css/base.css", **PROXIED).status == 200
        socket = f"ws://127.0.0.1:{app.port}{prefix}/live/"
        with connect(socket, origin="https://ml.example.com", additional_headers=session, proxy=None) as live:
            assert "version" in live.recv(timeout=30)

    assert get(app, "/tools/ff/", Host="ml.example.com").headers["Location"] == "https://ml.example.com/tools/ff/"
    by_pod_address = {"Host": "192.0.2.7:8000"}
    assert [get(app, path, **by_pod_address).status for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
    assert get(app, "/sign-in/", Host="elsewhere.test", **{"X-Forwarded-Proto": "https"}).status == 400
    logged = eventually(lambda: [json.loads(line) for line in app.server.output.splitlines() if line.startswith("{")])
    assert "FIRSTFAULT_ALLOWED_HOSTS" in " ".join(line["message"] for line in logged)


def test_readiness_follows_postgres_its_migrations_and_redis(product, postgres, database_url):
    def checks():
        response = get(app, "/readyz")
        assert (response.status == 200) == (set(response.json()["checks"].values()) == {"ok"})
        return list(response.json()["checks"].values())

    name = database_url.rpartition("/")[2]
    cut_off = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    with Redis() as redis:
        app = web_server(product(DATABASE_URL=database_url, REDIS_URL=redis.url))
        assert checks() == ["ok", "pending", "ok"]
        assert app.token
        assert checks() == ["ok", "ok", "ok"]

        with ThreadPoolExecutor(40) as burst:
            assert set(burst.map(lambda _: app.request("GET", "/api/v1/jobs/").status, range(80))) == {200}
        with psycopg.connect(postgres.url()) as connection:
            [sessions] = connection.execute(
                "SELECT sessions FROM pg_stat_database WHERE datname = %s", [name]
            ).fetchone()
        assert sessions < 20

        redis.stop()
        assert checks() == ["ok", "ok", "unreachable"]
        redis.start()
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres.execute(cut_off)
        with ThreadPoolExecutor() as meanwhile:
            refused = meanwhile.submit(app.request, "GET", "/api/v1/jobs/")
            assert checks() == ["unreachable", "unknown", "ok"]
        assert refused.result().json()["error"]["code"] == "unavailable"
        assert get(app, "/healthz").status == 200
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        eventually(lambda: checks() == ["ok", "ok", "ok"])


def test_the_demo_has_cookies_of_its_own(product, settings):
    names = "from django.conf import settings as s; print(s.SESSION_COOKIE_NAME, s.CSRF_COOKIE_NAME)"
    demo = product(FIRSTFAULT_DEMO="true").run("manage", "shell", "-v0", "-c", names).stdout.split()
    assert len({*demo, settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME}) == 4


@pytest.mark.parametrize("url", ["ml.example.com", "ftp://host", "https://", "https://host/?a", "https://u:p@host"])
def test_a_malformed_url_stops_the_start(monkeypatch, url):
    monkeypatch.setenv("FIRSTFAULT_URL", url)
    with pytest.raises(ImproperlyConfigured, match="FIRSTFAULT_URL must be like"):
        environment.url("FIRSTFAULT_URL")


@pytest.mark.parametrize("prefix", ["/jobs", "/api", "/static", "/live", "/fleet", "/sign-in", "/jobs/ml"])
def test_a_prefix_that_begins_like_a_route_works_passed_on_and_stripped(prefix, settings):
    settings.URL_PREFIX, settings.STATIC_URL = prefix, f"{prefix}/static/"
    settings.ROOT_URLCONF = (path(f"{prefix[1:]}/", include("firstfault.urls")),)
    pages = ["/", "/jobs/1/", "/jobs/1", "/jobs/1/export/", "/api/v1/jobs/", "/api/docs/", "/static/css/base.css"]
    pages += ["/fleet/losses/", "/status/", "/healthz", "/sign-in/oidc/"]

    def arrives_as(asked, protocol="http", headers=()):
        return full_path({"type": protocol, "path": asked, "headers": headers})

    for protocol, paths in (("http", pages), ("websocket", ["/live/", "/live/7/"])):
        for each in paths:
            assert arrives_as(prefix + each, protocol) == arrives_as(each, protocol) == prefix + each
    assert arrives_as("/fleet/", headers=[(b"x-forwarded-prefix", prefix.encode())]) == f"{prefix}/fleet/"
    assert any("X-Forwarded-Prefix" in str(result) for result in configuration.check()) == (
        prefix in ("/fleet", "/sign-in")
    )


def test_a_served_job_opens_under_the_stripped_prefix_jobs(product):
    app = product(FIRSTFAULT_URL="http://ml.example.com/jobs")
    app.run("import", RECORDINGS / "job-rank-raises")
    [job] = web_server(app).api("jobs/")["results"]
    cookie = get(app, app.run("user", "link").stdout.strip().removeprefix("http://ml.example.com/jobs")).headers
    session = next(each for each in cookie.getlist("Set-Cookie") if "_session=" in each).partition(";")[0]

    for prefix in ("/jobs", ""):
        assert job["name"] in get(app, f"{prefix}/jobs/{job['uid']}/", Cookie=session).data.decode()


def test_every_full_url_begins_with_the_public_one(db, settings):
    settings.PUBLIC_URL = settings.PUBLIC_ORIGIN = "https://ml.example.com:8443"
    job, _ = recorded("job-rank-raises"), recorded("jobset-drain-then-bug")
    client = signed_in(person(granted="*"))
    lists = ("jobs/", f"jobs/{job.uid}/logs/", "fleet/losses-by-job/")
    answers = [
        client.get(f"/api/v1/{each}", {"limit": 1, "since": "9999d"} if "fleet" in each else {"limit": 1})
        for each in lists
    ]

    urls = [answer.json()["next"] for answer in answers] + [answers[1].json()["results"][0]["text_url"]]
    assert [url for url in urls if not url.startswith("https://ml.example.com:8443/api/v1/")] == []
    assert "testserver" not in client.get(f"/jobs/{job.uid}/").text
