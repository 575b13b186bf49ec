"""The route pages in Chromium."""

from alerts.models import Route
from tests.access.helpers import person, signed_in
from tests.browser.checks import assert_usable
from tests.fleet.scenes import struck


def test_a_route_is_previewed_and_saved_on_a_phone(live_server, transactional_db, page, settings, pagerduty):
    struck("n1", 5), struck("n2", 30, "user_error")
    session = signed_in(person("root", is_superuser=True)).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    page.set_viewport_size({"width": 390, "height": 800})

    page.goto(f"{live_server.url}/alerts/")
    page.get_by_role("link", name="Add PagerDuty").click()
    page.get_by_label("Name", exact=True).fill("platform")
    page.get_by_label("Webhook URL").fill(pagerduty.entry()["url"])
    page.get_by_label("Integration key").fill(pagerduty.key)
    page.get_by_label("The cluster’s fault").check()
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("Its filters leave out 1 more").wait_for()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Send a test to platform").click()
    page.get_by_text("PagerDuty took the test").wait_for()
    assert_usable(page)
    page.get_by_role("link", name="Edit platform").click()
    page.get_by_text("What it would have sent").wait_for()
    assert_usable(page)

    assert (Route.objects.get(name="platform").blame, pagerduty.actions) == (["cluster"], ["trigger"])
