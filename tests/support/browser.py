"""The system's Chromium, through Playwright."""

import asyncio
import contextlib

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


class Chromium:
    """Playwright's sync API leaves its event loop marked as running in this thread, where Django's ORM,
    `async_to_sync` and `asyncio.run` then refuse to work. So the mark is set only inside `in_use`.
    """

    def __init__(self):
        path = program("chromium-headless-shell")
        self._playwright = sync_playwright().start()
        self._loop = asyncio.get_running_loop()
        try:
            self._browser = self._playwright.chromium.launch(executable_path=path, args=FLAGS)
        except BaseException:
            self._playwright.stop()
            raise
        finally:
            asyncio._set_running_loop(None)
        expect.set_options(timeout=30_000)

    @contextlib.contextmanager
    def in_use(self):
        asyncio._set_running_loop(self._loop)
        try:
            yield self._browser
        finally:
            try:
                for context in self._browser.contexts:
                    context.close()
            finally:
                asyncio._set_running_loop(None)

    def close(self):
        asyncio._set_running_loop(self._loop)
        try:
            self._browser.close()
            self._playwright.stop()
        finally:
            asyncio._set_running_loop(None)
