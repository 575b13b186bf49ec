"""Checks the settings, including those that are wrong but do not stop firstfault from starting."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from alerts import configured
from firstfault import checks, environment, prefix
from firstfault.doctor.results import Result, fault, ok, warning

SHORTEST_KEY = 50
_SERVICE_LINK = re.compile(r"_(PORT|SERVICE)(_|$)")  # Kubernetes sets these for a Service named firstfault


def check() -> list[Result]:
    problems = [*map(fault, checks.mistakes()), *_secret_key(), *_alerts(), *_prefix(), *_unknown()]
    way = "as one process on SQLite" if settings.EMBEDDED else "on Postgres, Redis and Celery"
    return problems or [ok(f"They are valid, and firstfault runs {way}.")]


def _secret_key() -> Iterator[Result]:
    if len(settings.SECRET_KEY) < SHORTEST_KEY:
        yield warning(
            f"The secret key has fewer than {SHORTEST_KEY} characters, and whoever guesses it can sign in.",
            "Set FIRSTFAULT_SECRET_KEY to the output of `openssl rand -hex 32`, and enter stored webhooks again.",
        )
    if not (settings.EMBEDDED or environment.text("FIRSTFAULT_SECRET_KEY")):
        yield warning(
            "FIRSTFAULT_SECRET_KEY is not set, so each machine or container makes a key of its own.",
            f"Unless all of them share {settings.HOME}, set it everywhere to the content of secret-key there.",
        )


def _alerts() -> Iterator[Result]:
    with suppress(ImproperlyConfigured):  # already reported by `checks.mistakes`
        for route in configured.entries().values():
            if route.type == "webhook" and not route.address.secret:
                yield warning(f"The webhooks of the route {route.name} are not signed.", "Give it a secret.")
    if (settings.SLACK_WEBHOOK_URL or settings.ROUTES) and not settings.PUBLIC_URL:
        yield warning("Alerts will have no link to the job.", "Set FIRSTFAULT_URL to the address that people use.")


def _prefix() -> Iterator[Result]:
    if prefix.is_also_a_page():
        yield warning(
            f"The path of FIRSTFAULT_URL, {settings.URL_PREFIX}, is also that of one of firstfault's own pages.",
            "If the proxy strips it, have it send X-Forwarded-Prefix, or that page cannot be reached.",
        )


def _unknown() -> Iterator[Result]:
    known = {variable.name for section in environment.SECTIONS for variable in section.variables}
    known.add("FIRSTFAULT_TOKEN")  # API clients read it
    for name in sorted(os.environ):
        if name.startswith("FIRSTFAULT_") and name.removesuffix("_FILE") not in known:
            if _SERVICE_LINK.search(name) and "KUBERNETES_SERVICE_HOST" in os.environ:
                continue
            close = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.85)
            yield warning(f"{name} is not a setting, and is ignored.", *(f"Did you mean {each}?" for each in close))
