"""The Tab key reaches every control, in the order in which a person reads the page."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.browser import checks

# The timeline and the log have too many links to stop at each, so they take most of theirs out of the order.
_CONTROLS = """() => [...document.querySelectorAll("a[href], button, input, select, textarea, summary, [tabindex='0']")]
  .filter((node) => node.checkVisibility() && !node.disabled)
  .filter((node) => !node.matches(":is(.chart, .lines) [tabindex='-1']"))"""

# Where the control in focus is on the page. A link that wraps has a box for each line.
_FOCUSED = """(controls) => {
  const node = document.activeElement;
  const onPage = ({ top, bottom, left }) => ({ top: top + scrollY, bottom: bottom + scrollY, left });
  const boxes = [...node.getClientRects()].map(onPage);
  const card = [...document.querySelectorAll(".card")].indexOf(node.closest(".card"));
  const html = node.outerHTML.slice(0, 120);
  return { index: controls.indexOf(node), card, html, first: boxes[0], last: boxes.at(-1) };
}"""


def goes_backwards(one, other):
    """The next control must be on a later line or further right. Inside one card, it may not be on an earlier line."""
    start, end = one["last"], other["first"]
    middle = (start["top"] + start["bottom"]) / 2
    if end["top"] > middle:
        return False
    is_higher = end["bottom"] < start["top"]
    return end["left"] <= start["left"] or (is_higher and one["card"] == other["card"] != -1)


@pytest.mark.parametrize("path", ["", "jobs/ranked/", "fleet/goodput/?since=2020-01-01"])
def test_tab_reaches_every_control_in_reading_order(page, visit, path):
    for screen in (checks.DESKTOP, checks.PHONE):
        page.set_viewport_size(screen)
        visit(path)
        expect(page.locator(".loading, .chart:empty")).to_have_count(0)
        controls = page.evaluate_handle(_CONTROLS)
        stops = []
        for _ in range(controls.evaluate("controls => controls.length")):
            page.keyboard.press("Tab")
            stops.append(controls.evaluate(_FOCUSED))
        assert len(stops) > 10
        assert [stop["html"] for place, stop in enumerate(stops) if stop["index"] != place] == []
        in_view = stops[1:]  # the first is the skip link, which covers the header
        assert [(one["html"], other["html"]) for one, other in pairwise(in_view) if goes_backwards(one, other)] == []
