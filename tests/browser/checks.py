"""What must hold on every page. Each check returns its complaints, so that a failure names the elements."""

from axe_playwright_python.sync_playwright import Axe

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1440, "height": 900}

_SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("*")]
  .filter((node) => node === document.documentElement || /auto|scroll/.test(getComputedStyle(node).overflowX))
  .filter((node) => node.scrollWidth > node.clientWidth + 1)
  .map((node) => node.cloneNode().outerHTML)"""

# Focuses each control in turn. Its ring must be drawn, and no ancestor may cut off more than one side of it.
_HAS_NO_FOCUS_RING = """() => [...document.querySelectorAll("*")]
  .filter((node) => node.tabIndex >= 0 && !node.matches(":disabled, a:not([href])") && node.checkVisibility())
  .filter((node) => {
    node.focus();
    const { outlineStyle, outlineWidth, outlineOffset } = getComputedStyle(node);
    if (node !== document.activeElement || outlineStyle === "none" || !parseFloat(outlineWidth)) return true;
    const [box, reach] = [node.getBoundingClientRect(), parseFloat(outlineOffset) + 1];
    for (let outer = node.parentElement; outer; outer = outer.parentElement) {
      if (getComputedStyle(outer).overflow === "visible") continue;
      const clip = outer.getBoundingClientRect();
      const room = [box.top - clip.top, clip.bottom - box.bottom, box.left - clip.left, clip.right - box.right];
      if (room.filter((each) => each < reach).length > 1) return true;
    }
    return false;
  })
  .map((node) => node.outerHTML.slice(0, 200))"""


def violations(page, *only):
    """Runs axe-core: all its rules, or only the rules or tags named."""
    options = {"resultTypes": ["violations"]} | ({"runOnly": list(only)} if only else {})
    axe = Axe("") if page.evaluate("'axe' in window") else Axe()  # loading it takes longer than most checks
    found = axe.run(page, options=options).response["violations"]
    return [(each["id"], [node["html"][:200] for node in each["nodes"][:3]]) for each in found]


def scrolling_sideways(page):
    return page.evaluate(_SCROLLS_SIDEWAYS)


def without_focus_ring(page):
    page.keyboard.press("Shift")  # after a key, a browser draws the ring as it would for Tab
    return page.evaluate(_HAS_NO_FOCUS_RING)


def assert_usable(page):
    """The page as it is now: accessible, and no wider than the screen."""
    assert (violations(page), scrolling_sideways(page)) == ([], [])
