"""Routes and the delivery log, for administrators."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from alerts import delivery, outbox, routes
from alerts.models import Kind, Mute, Route
from alerts.slack import Result
from dashboard.access.admins import admin_required
from dashboard.alerting.forms import RouteForm

PAGE_SIZE = 50


@admin_required
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    overdue = dict(outbox.overdue(timezone.now()).values_list("route").annotate(Count("id")))
    log = outbox.log().select_related("route", "job").order_by("-id")
    context = {
        "routes": [
            {
                "route": route,
                "disabled": routes.why_disabled(route),
                "kinds": [Kind(kind).label for kind in route.kinds],
                "labels": sorted(route.labels.items()),
                "overdue": overdue.get(route.id, 0),
            }
            for route in routes.current()
        ],
        "page": Paginator(log, PAGE_SIZE).get_page(request.GET.get("page")),
        "mutes": Mute.objects.filter(job__ended_at=None).select_related("job").order_by("-at"),
        "has_links": bool(settings.PUBLIC_URL),
    }
    return render(request, "alerting/index.html", context)


@sensitive_post_parameters("webhook")
@admin_required
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, id: int | None = None) -> HttpResponse:
    if (route := Route() if id is None else _route(id)) is None:
        return _gone(request)
    deletable = id is not None and not route.from_environment
    if deletable and "delete" in request.POST:
        route.delete()
        messages.success(request, f"The route “{route.name}” is deleted.")
        return redirect("alerts")
    form = RouteForm(request.POST if request.method == "POST" else None, route)
    if form.is_valid():
        form.save()
        messages.success(request, "The route is saved. Send a test to see that it works.")
        return redirect("alerts")
    return render(request, "alerting/route.html", {"form": form, "route": route, "deletable": deletable})


@admin_required
@require_POST
def test(request: HttpRequest, id: int) -> HttpResponse:
    if (route := _route(id)) is None:
        return _gone(request)
    outcome = delivery.send_test(route)
    if outcome.result == Result.SENT:
        messages.success(request, f"Slack took the test message for “{route.name}”.")
    else:
        messages.error(request, f"The test of “{route.name}” failed. {outcome.problem}")
    return redirect("alerts")


def _route(id: int) -> Route | None:
    return next((route for route in routes.current() if route.id == id), None)


def _gone(request: HttpRequest) -> HttpResponse:
    messages.error(request, "That route does not exist. Someone may have deleted it.")
    return redirect("alerts")
