"""/readyz against real servers. tests/access/test_deployment.py has the outages that it always reports."""

import pytest
import urllib3

from tests.access.helpers import web_server
from tests.support.servers import Redis
from tests.support.waiting import eventually


def ready(app, query=""):
    response = urllib3.request("GET", f"{app.url}/readyz{query}", retries=False, timeout=60)
    return response.status, response.json()["checks"]


def test_without_redis_everything_is_served_and_the_check_can_be_excluded(product, database_url):
    with Redis() as redis:
        app = product(DATABASE_URL=database_url, REDIS_URL=redis.url).serve("--web-only")
        redis.stop()
        cookies = urllib3.request("GET", app.sign_in_link, retries=False).headers.getlist("Set-Cookie")
        session = {"Cookie": "; ".join(cookie.partition(";")[0] for cookie in cookies)}
        assert urllib3.request("GET", app.url, headers=session, retries=False).status == 200
        assert [app.request("GET", path).status for path in ("/api/v1/jobs/", "/metrics")] == [200, 200]

        checks = {"database": "ok", "migrations": "ok", "redis": "unreachable"}
        assert ready(app) == ready(app, "?exclude=migrations") == (503, checks)
        assert ready(app, "?exclude=redis") == ready(app, "?exclude=redis&exclude=database") == (200, checks)


def test_a_postgres_that_takes_no_writes_is_not_ready(product, postgres, database_url, redis_url):
    app = product(DATABASE_URL=database_url, REDIS_URL=redis_url)
    app.run("manage", "migrate")
    postgres.execute(f"ALTER DATABASE {database_url.rpartition('/')[2]} SET default_transaction_read_only = on")
    web_server(app)
    checks = {"database": "read-only", "migrations": "ok", "redis": "ok"}
    eventually(lambda: ready(app, "?exclude=redis") == (503, checks), timeout=20)


@pytest.mark.django_db
@pytest.mark.parametrize(("name", "status"), [("redis", 200), ("reddis", 400), ("", 400), ("redis,database", 400)])
def test_only_a_known_check_can_be_excluded_even_if_it_is_not_in_use(client, name, status):
    assert client.get("/readyz", {"exclude": name}).status_code == status
