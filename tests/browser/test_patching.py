"""What a reader is doing survives a live update. The tests edit the server's next answer to make the update."""

import json
import re

import pytest
from playwright.sync_api import expect

SELECTED = "getSelection().toString()"


@pytest.fixture
def update(page):
    """A function that makes the page update itself, with its new HTML passed through `edit`."""
    sockets = []
    page.route_web_socket(re.compile("/live/"), lambda socket: sockets.append(socket))

    def announce(edit=lambda html: html):
        page.route(page.url, lambda route: route.fulfill(body=edit(route.fetch().text())), times=1)
        page.evaluate("window.redrawn = new Promise((done) => document.addEventListener('redrawn', done)), null")
        while not sockets:
            page.wait_for_timeout(20)
        sockets[-1].send('{"version": "newer", "problems": []}')
        page.evaluate("window.redrawn.then(() => null)")

    return announce


def with_a_new_card(html):
    return html.replace('<div class="answer"', '<p id="new">New</p>\n<div class="answer"')


def with_the_rows_reversed(html):
    rows = re.findall(r'<tr id="job-.*?</tr>', html, flags=re.DOTALL)
    return re.sub(r"<tbody>.*</tbody>", lambda _: f"<tbody>{''.join(reversed(rows))}</tbody>", html, flags=re.DOTALL)


def test_focus_selection_and_open_panels_survive_a_new_card_above_them(page, update, visit):
    visit("jobs/ranked/")
    page.get_by_text("2 frames in torch").click()
    page.get_by_role("link", name="Not right?").focus()
    page.locator("#verdict .error").select_text()
    error = page.evaluate(SELECTED)

    update(with_a_new_card)

    expect(page.locator("#new")).to_be_visible()
    assert "out of memory" in error
    assert page.evaluate(SELECTED) == error
    expect(page.get_by_role("link", name="Not right?")).to_be_focused()
    expect(page.locator("#traceback").get_by_text("linear.py:125")).to_be_visible()


def test_focus_and_selection_follow_rows_that_change_places(page, update, visit):
    visit("?sort=name")
    names = page.locator("a.name").all_text_contents()
    page.get_by_role("link", name="giant").focus()
    page.get_by_role("row").filter(has_text="chatty").locator(".latest strong").select_text()
    cause = page.evaluate(SELECTED)

    update(with_the_rows_reversed)

    expect(page.locator("a.name")).to_have_text(names[::-1])
    assert cause
    assert page.evaluate(SELECTED) == cause
    expect(page.get_by_role("link", name="giant")).to_be_focused()


def test_a_search_keeps_its_text_and_caret_while_it_is_typed(page, update, visit):
    visit("?q=chat")
    search = page.get_by_label("Search jobs")
    search.focus()
    search.evaluate("field => { field.value = 'chatty job'; field.setSelectionRange(2, 5) }")  # not yet sent

    update()

    expect(search).to_be_focused()
    assert search.evaluate("field => [field.value, field.selectionStart, field.selectionEnd]") == ["chatty job", 2, 5]


def test_a_selection_in_the_log_survives_new_lines(page, update, visit):
    def with_one_more_line(route):
        response = route.fetch()
        route.fulfill(response=response, body=json.dumps([*response.json(), [0, 9999, None, "one more", ""]]))

    visit("jobs/chatty/")
    page.locator(".line.cause > a").focus()
    page.locator(".line.cause > :last-child").select_text()
    page.route(re.compile("/lines/"), with_one_more_line)

    update(lambda html: html.replace('data-saved="', 'data-saved="later'))

    expect(page.locator(".line").last).to_contain_text("one more")
    assert page.evaluate(SELECTED) == "ValueError: bad shard"
    expect(page.locator(".line.cause > a")).to_be_focused()
