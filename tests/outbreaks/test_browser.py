"""From a job's banner to its outbreak, in Chromium, against a real server."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.outbreaks.scenes import HUB_DOWN
from tests.support import manifests
from tests.support.waiting import eventually

HUB_OUTAGE = Path(__file__).parents[1] / "data/frameworks/hub-outage"


def test_a_banner_leads_to_the_outbreak_and_its_jobs(product, page):
    app = product()
    app.run("import", HUB_OUTAGE)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(app.serve("--web-only").sign_in_link)
    page.get_by_role("link", name="pretrain-a").click()
    expect(page.locator("#outbreak")).to_contain_text("3 other jobs failed this way")
    page.get_by_role("link", name="See the outbreak").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("10.244.0.1 failed 4 jobs")
    expect(page.get_by_role("link", name="pretrain-")).to_have_count(4)
    assert_usable(page)
    page.get_by_role("link", name="Outbreaks").click()
    expect(page.get_by_role("link", name="10.244.0.1 failed 4 jobs")).to_be_visible()
    assert_usable(page)


def test_an_open_page_gains_a_banner_that_grows(cluster, kube, kubelet, product, page):
    app = product().serve("--kubeconfig", cluster.kubeconfig, "--namespace", kube.namespace)

    def fail(name):
        job = kube.create(manifests.job(name, 1, backoffLimit=0))
        pod = kubelet.run(kube.pods(job, 1)[0])
        kubelet.write(pod, *HUB_DOWN.splitlines())
        kubelet.exit(pod)
        return job["metadata"]["uid"]

    def banner_a_minute_later():
        page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 60)
        return page.locator("#outbreak").inner_text()

    uid = fail("first")
    eventually(lambda: app.api("jobs/?state=failed&category=external_service")["results"])
    page.clock.install()
    page.goto(app.sign_in_link)
    page.goto(f"{app.url}/jobs/{uid}/")
    assert banner_a_minute_later() == ""
    version = page.locator("main").get_attribute("data-version")
    fail("second")
    fail("third")
    eventually(lambda: "2 other jobs failed this way since" in banner_a_minute_later())
    fail("fourth")
    eventually(lambda: "3 other jobs failed this way since" in banner_a_minute_later())
    assert page.locator("main").get_attribute("data-version") == version
