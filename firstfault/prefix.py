"""Puts the URL prefix back on a request's path, since a proxy may pass it on or strip it."""

from django.conf import settings
from django.urls import Resolver404, URLResolver, get_resolver
from django.urls.resolvers import RoutePattern

from dashboard.access.sockets import Scope
from dashboard.live.routing import websocket_urlpatterns


def full_path(scope: Scope) -> str:
    """The request's path with the prefix, whether or not the proxy stripped it.

    The start of the path does not settle that: under the prefix `/jobs`, a stripped job page is `/jobs/UID/`.
    """
    path: str = scope["path"]
    prefixed = settings.URL_PREFIX + path
    if not f"{path}/".startswith(f"{settings.URL_PREFIX}/"):
        return prefixed
    if not settings.URL_PREFIX or not _exists(prefixed, scope["type"]):
        return path
    if not _exists(path, scope["type"]):
        return prefixed
    # Both readings are routes, as for `/fleet/` under the prefix `/fleet`. Only the proxy knows which is meant.
    stripped = dict(scope["headers"]).get(b"x-forwarded-prefix", b"").decode("latin-1").rstrip("/")
    return prefixed if stripped == settings.URL_PREFIX else path


def is_also_a_page() -> bool:
    """True if the prefix is also the path of one of our pages, such as `/fleet`."""
    try:
        return bool(settings.URL_PREFIX) and not get_resolver().resolve(f"{settings.URL_PREFIX * 2}/").kwargs
    except Resolver404:
        return False


def _exists(path: str, protocol: str) -> bool:
    if protocol == "websocket":
        return _resolves(URLResolver(RoutePattern(f"{settings.URL_PREFIX}/"), websocket_urlpatterns), path)
    is_static = path.startswith(settings.STATIC_URL) and path != settings.STATIC_URL
    return is_static or any(_resolves(get_resolver(), each) for each in (path, f"{path}/"))  # Django adds the slash


def _resolves(resolver: URLResolver, path: str) -> bool:
    try:
        resolver.resolve(path)
    except Resolver404:
        return False
    return True
