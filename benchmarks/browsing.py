"""A signed-in Chromium."""

import contextlib
from collections.abc import Iterator

from playwright.sync_api import Page

from benchmarks.rig import Rig
from tests.support.browser import Chromium


@contextlib.contextmanager
def signed_in(rig: Rig) -> Iterator[Page]:
    with contextlib.closing(Chromium()) as chromium, chromium.in_use() as browser:
        page: Page = browser.new_page()
        page.goto(rig.product.sign_in_link)
        yield page
