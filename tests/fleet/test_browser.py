from playwright.sync_api import expect

from tests.access.helpers import RECORDINGS
from tests.browser.checks import assert_usable

LOADED = [
    "job-node-lost",
    "job-autoscaler-metaflow",
    "job-rank-raises",
    "jobset-max-restarts",
    "trainjob-default-backoff",
]


def test_the_pages_keep_their_period_fit_a_phone_and_obey_the_policy(product, page):
    app = product()
    app.run("import", *(RECORDINGS / name for name in LOADED))
    page.goto(app.serve("--web-only").sign_in_link)
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("link", name="Fleet").click()
    page.get_by_text("Dates", exact=True).click()
    page.get_by_label("From", exact=True).fill("2020-01-01")
    page.get_by_role("button", name="Show these dates").click()
    for link in ("gpu-node-1", "Suspect nodes", "Lost GPU hours", "Evictions", "Recurring errors"):
        page.get_by_role("link", name=link, exact=True).click()
        page.wait_for_load_state()
        expect(page.get_by_label("Period", exact=True)).to_have_value("2020-01-01")
        expect(page.locator("tbody tr").first).to_be_visible()
        assert_usable(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename.startswith("firstfault-errors-20200101")
    assert complaints == []
