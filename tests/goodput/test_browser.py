"""The curves in Chromium. The job gains steps by being imported again, which the page sees as a live update."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.browser.conftest import console  # noqa: F401 (a fixture)
from tests.browser.helpers import ticks
from tests.goodput.scenes import Training, resumed
from tests.support.product import Product
from tests.support.waiting import eventually

# The commonest solid colour on the canvas, which is the curve's, and where that begins and ends on the page.
CURVE = """(canvas) => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");  // reading the page's own twice warns
  copy.drawImage(canvas, 0, 0);
  const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const columns = {};
  for (let i = 0; i < data.length; i += 4) {
    if (data[i + 3] === 255) (columns[data.slice(i, i + 3)] ??= []).push((i / 4) % width);
  }
  const [colour, found] = Object.entries(columns).sort((a, b) => b[1].length - a[1].length)[0] ?? ["", []];
  return { colour, right: canvas.getBoundingClientRect().left + Math.max(...found) };
}"""


def attempt(number, at):
    labels = {"project": "p", "domain": "d", "run": "r", "action": "a", "attempt": str(number)}
    return Training(at=at, number=number, labels=labels, total=2000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, now = tmp_path_factory.mktemp("goodput"), int(time.time())
    app = Product(folder)
    app.live = resumed(at=now - 2000, total=2000)
    app.failed = attempt(1, now - 5000).begin().train(400).save().train(600, loss=lambda _: None).fail()
    scenes = [app.live, app.failed, attempt(2, now - 3000).begin(resumed_from=400).train(2000).succeed()]
    app.run("import", *(scene.write(folder / scene.controller.uid) for scene in scenes))
    app.cookies = None
    yield app.serve("--web-only")
    app.close()


@pytest.fixture
def visit(site, page, console):  # noqa: F811
    if site.cookies is None:
        page.goto(site.sign_in_link)
        site.cookies = page.context.cookies()
    page.context.add_cookies(site.cookies)
    return lambda path: page.goto(f"{site.url}/{path}")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


def test_the_curves_share_the_timelines_axis_and_follow_the_theme(site, page, visit):
    visit(f"jobs/{site.failed.controller.uid}/")
    loss, checkpoint = page.locator(".plot canvas").first, page.locator(".mark:has(.checkpoint)")
    expect(page.locator("span.diverged")).to_have_accessible_name(re.compile("NaN or infinite at steps 410 to 600"))
    expect(page.locator("#progress")).to_contain_text("Loss NaN or infinite")

    def ends_at_the_checkpoint():  # which is the last step with a finite loss
        return abs(loss.evaluate(CURVE)["right"] - middle(checkpoint)) < 4

    eventually(ends_at_the_checkpoint)
    before = middle(checkpoint)
    page.get_by_role("button", name="Zoom in").click()
    eventually(lambda: middle(checkpoint) != before and ends_at_the_checkpoint())

    light = loss.evaluate(CURVE)["colour"]
    page.locator(".menu > summary").click()
    page.get_by_role("button", name="Switch light and dark").click()
    eventually(lambda: loss.evaluate(CURVE)["colour"] not in ("", light))


def test_new_steps_arrive_without_losing_zoom_or_focus(site, page, visit):
    visit(f"jobs/{site.live.controller.uid}/")
    expect(page.locator(".curve .label").first).to_contain_text("at step 600")
    page.get_by_text("Loss and step time as a table").click()
    expect(page.locator(".values tbody tr").last).to_contain_text("600")

    page.locator(".plot").first.scroll_into_view_if_needed()
    box = page.locator(".curve .track").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 40, steps=3)
    page.mouse.up()
    expect(page.locator(".values tbody tr").last).not_to_contain_text("600")
    zoomed, checkpoint = ticks(page), page.locator(".mark:has(.checkpoint)")
    checkpoint.focus()
    expect(page.locator(".tip")).to_contain_text("Checkpoint at step 200")

    with page.expect_response(lambda response: "/timeline/" in response.url):
        site.run("import", site.live.train(900).write(site.folder / "later"))
    expect(page.locator("#progress")).to_contain_text("Step 900 of 2,000")
    expect(checkpoint).to_be_focused()
    assert ticks(page) == zoomed
    page.get_by_role("button", name="Whole job").click()
    expect(page.get_by_role("img", name=re.compile("^Loss from .* at step 900$"))).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_the_pages_are_accessible_and_fit_the_screen(site, page, visit, scheme, width):
    def check(selector):
        expect(page.locator(selector).first).to_be_visible()
        assert_usable(page)

    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    visit(f"jobs/{site.failed.controller.uid}/")
    page.get_by_text("Loss and step time as a table").click()
    check(".values td")
    page.get_by_role("link", name="The whole run").click()
    check(".attempts")
    visit("")
    check("td.reached .done")
    visit("fleet/goodput/")
    page.get_by_label("Key of a label").fill("project")
    page.get_by_role("button", name="Group").click()
    check(".groups th:has-text('2 jobs')")
