"""The page to return to after signing in.

It is passed as the `next` parameter. A sign-in link has no such parameter, so a cookie holds it as well.
"""

from datetime import timedelta
from urllib.parse import quote, unquote

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

REMEMBERED = timedelta(hours=1)
LONGEST_REMEMBERED = 3000  # browsers drop a cookie of more than 4 KB


def requested(request: HttpRequest) -> str:
    """The local path that the request asks to return to, or "" if there is none."""
    asked = request.POST.get("next") or request.GET.get("next") or unquote(request.COOKIES.get(_cookie(), ""))
    return asked if asked.startswith("/") and url_has_allowed_host_and_scheme(asked, None) else ""


def sign_in_path(path: str) -> str:
    return reverse("sign-in", query={"next": path} if path else None)


def remember(request: HttpRequest, response: HttpResponse) -> None:
    is_from_a_script = request.headers.get("Sec-Fetch-Mode", "navigate") != "navigate"
    value = quote(requested(request), safe="")
    if "next" in request.GET and not is_from_a_script and len(value) <= LONGEST_REMEMBERED:
        response.set_cookie(
            _cookie(), value, max_age=REMEMBERED, path=settings.SESSION_COOKIE_PATH,
            secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Lax",
        )  # fmt: skip


def forget(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    if _cookie() in request.COOKIES:
        response.delete_cookie(_cookie(), path=settings.SESSION_COOKIE_PATH, samesite="Lax")
    return response


def redirect_to(request: HttpRequest, path: str) -> HttpResponse:
    return forget(request, redirect(path or "jobs"))


def _cookie() -> str:
    return f"{settings.SESSION_COOKIE_NAME}_next"
