"""Routes and the delivery log in the REST API."""

import pytest
from django.core.cache import cache

from tests.access.helpers import person, signed_in, token_client
from tests.alerts.scenes import Scene

PATHS = ("/api/v1/alerts/", "/api/v1/alerts/routes/")


@pytest.fixture(autouse=True)
def no_requests_counted():
    cache.clear()


def test_the_log_and_the_routes_are_given_without_a_webhook(route, slack, clock):
    job = Scene().fail().job
    clock.run(15)
    api = token_client()
    log, routes = (api.get(path) for path in PATHS)

    [sent], [listed] = log.json()["results"], routes.json()["results"]
    assert (sent["job_uid"], sent["route"]) == (job.uid, route.id)
    assert (sent["status"], sent["headline"]) == ("sent", "train failed")
    assert (listed["id"], listed["name"], listed["disabled"]) == (route.id, "#ml", False)
    assert "127.0.0.1" not in log.text + routes.text
    assert api.get(PATHS[0], {"status": "failed"}).json()["results"] == []


@pytest.mark.parametrize("path", PATHS)
def test_they_are_for_administrators_and_their_unlimited_tokens(path, db):
    admin, reader = person("admin", is_superuser=True), person("reader", "*")
    allowed = [signed_in(admin), token_client(owner=admin), token_client()]
    refused = [signed_in(reader), token_client(owner=reader), token_client("research", owner=admin)]

    assert [client.get(path).status_code for client in allowed + refused] == [200] * 3 + [404] * 3
