"""Every route, under the URL prefix. Each needs a sign-in unless it says otherwise."""

from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from dashboard import metrics, probes

_routes: list[URLPattern | URLResolver] = [
    path("healthz", probes.healthz, name="healthz"),
    path("readyz", probes.readyz, name="readyz"),
    path("metrics", metrics.metrics, name="metrics"),
    path("api/", include("dashboard.api.urls")),
    path("", include("dashboard.access.urls")),
    path("", include("dashboard.urls")),
]

# Part of the routes rather than a script name, so that reverse() gives the prefix in any thread or worker.
urlpatterns = [path(f"{settings.URL_PREFIX}/".lstrip("/"), include(_routes))]
