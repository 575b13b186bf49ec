import re

from playwright.sync_api import expect


def open_job(page, visit, search):
    visit(f"?q={search}")
    page.locator("a.name").first.click()
    expect(page.locator(".lane.axis")).to_be_visible()


def tab(page, title):
    link = page.get_by_role("navigation", name="Kinds of evidence").get_by_role("link", name=re.compile(f"^{title}"))
    link.click()
    expect(link).to_have_attribute("aria-current", "true")


def ticks(page):
    return page.locator(".tick").all_text_contents()


def labels(page):
    return page.locator(".lanes .lane:not(.own) .label b")
