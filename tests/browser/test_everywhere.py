"""What holds on every page."""

import re
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

import pytest
from django.template.loader import render_to_string
from django.urls import get_resolver, resolve
from playwright.sync_api import expect

from tests.browser import checks
from tests.browser.conftest import PREFIX
from tests.browser.helpers import open_job, tab
from tests.pages.scenes import SCRIPT


class Page(NamedTuple):
    route: str
    path: str
    links: tuple[str, ...] = ()  # selectors of the links that lead from that path to the page


EVER = "?since=2020-01-01"
PAGES = [
    Page("jobs", ""),
    Page("job", "jobs/ranked/?rank=13"),
    Page("job", "jobs/giant/?tab=affected"),
    Page("job", "?kind=JobSet", ("a.name", "#tab-incidents")),
    Page("job", "?q=pretrain-a", ("a.name", "#tab-events")),
    Page("job", "?category=node_lost", ("a.name", "#tab-node")),
    *(Page("job", f"jobs/hostile/?tab={key}") for key in ("merged", "documents", "pod")),
    Page("run", "?category=autoscaler", ("a.name", "text=The whole run")),
    Page("job-correct", "jobs/ranked/correct/"),
    Page("error-note", "jobs/ranked/", ("text=Add a note",)),
    Page("outbreaks", "outbreaks/"),
    Page("outbreak", "outbreaks/", ("tbody a",)),
    Page("fleet-nodes", f"fleet/{EVER}"),
    Page("fleet-node", f"fleet/{EVER}", ("tbody a",)),
    Page("fleet-map", f"fleet/map/{EVER}"),
    Page("fleet-goodput", f"fleet/goodput/{EVER}"),
    Page("fleet-losses", f"fleet/losses/{EVER}"),
    Page("fleet-evictions", f"fleet/evictions/{EVER}"),
    Page("fleet-evictions", f"fleet/evictions/{EVER}&by=all"),
    Page("fleet-unknown", f"fleet/unknown-errors/{EVER}"),
    Page("fleet-errors", f"fleet/errors/{EVER}"),
    Page("fleet-error", f"fleet/errors/{EVER}", ("tbody a",)),
    Page("status", "status/"),
    Page("alerts", "alerts/"),
    Page("route", "alerts/", ("#routes tbody a",)),
    Page("route-new", "alerts/routes/new/?type=slack"),
    Page("tokens", "tokens/"),
    Page("people", "people/"),
    Page("person", "people/", ("[href*='people/']:is(tbody a)",)),
    Page("person-new", "people/new/"),
    Page("group", "people/", ("[href*='groups/']:is(tbody a)",)),
    Page("group-new", "groups/new/"),
    Page("password", "password/"),
    Page("sign-in", "sign-in/"),
    Page("api-docs", "api/docs/"),
]
# These routes give JSON or a file, or take a form and redirect.
NOT_PAGES = {
    "healthz", "readyz", "metrics", "job-export", "job-timeline", "log", "log-lines",
    "sign-in-link", "sign-in-oidc", "sign-in-oidc-callback", "sign-out", "token-revoke",
    "route-test", "route-pause", "route-resume", "job-mute", "job-unmute",
    "job-correction-undo", "error-note-remove", "fleet-node-repaired",
}  # fmt: skip


def test_markup_from_the_cluster_stays_text(page, visit):
    def shown_as_text(selector):
        expect(page.locator(selector).first).to_contain_text(SCRIPT)
        assert page.locator("body script, main img").count() == 0

    visit(f"?q={quote(SCRIPT)}")
    shown_as_text(".latest")
    page.locator("a.name").click()
    for selector in ("#heading", "#verdict", ".frame code", ".raised", ".line.cause"):
        shown_as_text(selector)
    expect(page.get_by_role("link", name="Grafana")).to_have_attribute(
        "href", f"https://grafana.example/d/jobs?owner={quote(SCRIPT, safe='')}&job=hostile"
    )
    page.locator(".lane.first .mark").first.hover()
    shown_as_text(".tip")
    page.get_by_label("Search the log").fill("<script>")
    expect(page.locator(".line mark").first).to_have_text("<script>")
    for title in ("Merged logs", "Error documents", "Events", "Pod", "Node"):
        tab(page, title)
        shown_as_text("#evidence > div")


def with_panels_open(page):
    """Popups stay closed: they cover the page, and have a test of their own."""
    page.evaluate("document.querySelectorAll('main details:not(.dates)').forEach((each) => (each.open = true))")


def problems(page):
    """Checks the page in the light theme on a desktop, and in the dark theme on a phone."""
    expect(page.locator(".loading, .chart:empty, #reference:not(:has(.opblock))")).to_have_count(0)
    with_panels_open(page)
    # Swagger UI puts a <main> of its own inside ours. That meets WCAG, but not axe's further advice.
    rules = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] if page.locator("#reference").count() else []
    found = {"light": checks.violations(page, *rules), "no focus ring": checks.without_focus_ring(page)}
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(checks.PHONE)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    found["dark"] = checks.violations(page, "color-contrast", "scrollable-region-focusable", "link-in-text-block")
    found["scrolls sideways"] = checks.scrolling_sideways(page)
    found["no focus ring on a phone"] = checks.without_focus_ring(page)
    return {name: each for name, each in found.items() if each}


def test_every_route_that_is_a_page_is_checked():
    routes = {name for name in get_resolver().reverse_dict if isinstance(name, str)}
    pages = {name for name in routes if not name.startswith("api-")} | {"api-docs"}
    assert pages - NOT_PAGES == {each.route for each in PAGES}


@pytest.mark.parametrize("each", PAGES, ids=lambda each: f"{each.route} {each.path}")
def test_a_page_is_accessible_in_both_themes_and_fits_a_phone(site, page, visit, each):
    if each.route == "sign-in":
        page.context.clear_cookies()
    assert visit(each.path).ok
    for selector in each.links:
        page.goto(urljoin(page.url, page.locator(selector).first.get_attribute("href")))
    assert resolve(urlsplit(page.url.removeprefix(site.url)).path).url_name == each.route
    assert problems(page) == {}


@pytest.mark.parametrize("template", ["403.html", "403_csrf.html", "404.html", "500.html", "access/locked_out.html"])
def test_an_error_page_is_accessible_in_both_themes_and_fits_a_phone(page, visit, template):
    html = render_to_string(template, {"minutes": 15, "back": "/"}).replace('"/static/', f'"{PREFIX}/static/')
    page.route("**/error/", lambda route: route.fulfill(body=html, content_type="text/html"))
    visit("error/")
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    assert problems(page) == {}


@pytest.mark.parametrize("search", ["ranked", "giant", "&kind=JobSet", "pretrain-a", "&category=node_lost"])
def test_a_phones_first_screen_has_the_pod_the_cause_the_blame_and_the_next_step(page, visit, search):
    page.set_viewport_size(checks.PHONE)
    open_job(page, visit, search)
    for selector in ("#headline", "#headline .cause", ".blame", ".advice"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)


def test_a_popup_closes_by_keyboard_and_gives_the_focus_back(page, visit):
    visit()
    for popup in (page.locator(".menu"), page.locator(".dates")):
        popup.locator("summary").press("Enter")
        page.keyboard.press("Tab")
        expect(popup.locator("div :focus")).to_be_visible()
        page.keyboard.press("Escape")
        expect(popup).not_to_have_attribute("open", "")
        expect(popup.locator("summary")).to_be_focused()
        page.keyboard.press("Enter")
        page.keyboard.press("Shift+Tab")
        expect(popup).not_to_have_attribute("open", "")


def test_the_api_reference_follows_the_theme(page, visit):
    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{style}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    def is_dark():
        return brightness("#reference", "backgroundColor") < 128 < brightness(".opblock-summary-path", "color")

    page.emulate_media(color_scheme="dark")
    visit("api/docs/")
    assert is_dark()
    page.locator(".menu > summary").click()
    page.get_by_role("button", name="Switch light and dark").click()
    assert brightness("#reference", "backgroundColor") > 128 > brightness(".opblock-summary-path", "color")


def test_nothing_is_asked_of_another_host_or_outside_the_prefix(site, page, visit):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url.replace("ws", "http", 1)))
    open_job(page, visit, "chatty")
    expect(page.locator(".line.cause")).to_be_attached()
    expect(page.locator("#connection")).to_have_text("Live")
    assert len(asked) > 10
    assert [url for url in asked if not url.startswith(f"{site.url}/")] == []
