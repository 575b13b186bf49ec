"""The product watches a real API server, and the page is never reloaded."""

import re

from playwright.sync_api import expect

from tests.browser import checks
from tests.browser.helpers import tab
from tests.pages import scenes
from tests.support import manifests


def test_a_pod_that_runs_out_of_memory_lights_up_in_place(cluster, kube, kubelet, product, page, console):
    app = product().serve("--kubeconfig", cluster.kubeconfig, "--namespace", kube.namespace)
    page.goto(app.sign_in_link)
    expect(page.locator("main")).to_contain_text(f"namespace {kube.namespace}")

    job = kube.create(manifests.job("train", 3, backoffLimit=2))
    pods = [kubelet.run(pod) for pod in kube.pods(job, 3)]
    expect(page.locator(".jobs .state")).to_have_text("Running")
    page.get_by_role("link", name="train").click()
    expect(page.locator("#headline")).to_have_text("No pod has failed")
    expect(page.locator("#backoff .figure")).to_have_text("0 of 2")

    tab(page, "Pod")
    page.get_by_role("button", name="Zoom in").click()
    page.evaluate("window.sameVisit = true")
    kubelet.write(pods[1], "step 1", "step 2")
    kubelet.oom(pods[1])

    expect(page.locator("#headline")).to_contain_text("Out of memory")
    expect(page.locator("#verdict")).to_contain_text(pods[1]["metadata"]["name"])
    expect(page.locator("#backoff .figure")).to_have_text("1 of 2")
    expect(page.locator(".lane.first .label")).to_contain_text("failed first")
    expect(page.locator("#tab-pod")).to_have_attribute("aria-current", "true")
    expect(page.get_by_role("button", name="Whole job")).to_have_attribute("aria-pressed", "false")

    page.get_by_text("Why?").click()
    tab(page, "Log")
    expect(page.locator(".lines")).to_contain_text("step 2")
    page.get_by_label("Search the log").fill("step")
    expect(page.locator(".matches")).to_have_text("1 of 2")
    page.set_viewport_size({"width": 1440, "height": 500})
    page.get_by_label("Search the log").scroll_into_view_if_needed()
    kube.delete(job)
    expect(page.locator("#heading .state")).to_have_text("Deleted")
    expect(page.locator("#why")).to_have_attribute("open", "")
    expect(page.get_by_label("Search the log")).to_be_focused()
    expect(page.locator(".matches")).to_have_text("1 of 2")
    assert page.evaluate("scrollY") > 0
    expect(page.get_by_label("Search the log")).to_be_in_viewport()
    assert page.evaluate("window.sameVisit")

    # Only here does the status page have a cluster to show.
    page.set_viewport_size(checks.PHONE)
    page.get_by_role("link", name="Status", exact=True).click()
    expect(page.locator("tbody tr").first).to_be_visible()
    checks.assert_usable(page)


def test_a_lost_connection_is_shown_and_what_was_missed_arrives(product, page, console, tmp_path):
    app = product().serve("--web-only")
    page.goto(app.sign_in_link)
    expect(page.locator("#connection")).to_have_text("Live")
    page.evaluate("window.sameVisit = true")

    app.server.stop()
    expect(page.locator("#offline")).to_contain_text("may be out of date")
    app.run("import", scenes.crash(tmp_path, "missed"))
    app.restart()

    expect(page.get_by_role("link", name="missed")).to_be_visible()
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#offline")).to_be_hidden()
    assert page.evaluate("window.sameVisit")
    console[:] = [said for said in console if "WebSocket connection" not in said]  # Chromium's own, on each failed try

    other_tab = page.context.new_page()
    other_tab.goto(app.url)
    other_tab.locator(".menu summary").click()
    other_tab.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/sign-in/"))


def test_a_storm_is_a_few_redraws_and_a_stopped_watch_is_said(page, visit):
    sockets, fetches = [], []
    page.route_web_socket(re.compile("/live/"), lambda socket: sockets.append(socket))
    page.on("request", lambda request: request.resource_type == "fetch" and fetches.append(request.url))
    visit("?q=chatty")
    while not sockets:
        page.wait_for_timeout(20)

    for version in range(200):
        sockets[0].send(f'{{"version": "{version}", "problems": []}}')
    sockets[0].send('{"version": "last", "problems": ["prod: No worker is watching."]}')

    expect(page.locator("#stale")).to_contain_text("prod: No worker is watching.")
    expect(page.locator("#connection")).to_have_text("Stale")
    assert 1 <= len(fetches) < 20
