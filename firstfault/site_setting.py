"""Loads the site file from FIRSTFAULT_SITE or FIRSTFAULT_SITE_FILE. It does without Django, so `explain` can use it."""

import os

from diagnosis import site


def apply() -> None:
    """Raises `ValueError` for a mistake in the file."""
    path, content = os.environ.get("FIRSTFAULT_SITE_FILE"), os.environ.get("FIRSTFAULT_SITE")
    if not (path or content):
        site.use(site.EMPTY)
        return
    from firstfault import site_file  # YAML is slow to import, and `explain` must start quickly

    site.use(site_file.read(path) if path else site_file.parse(content or "", "FIRSTFAULT_SITE"))
