"""Routes and the delivery log, for administrators."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from alerts import delivery, destinations, outbox, preview, routes, webhooks
from alerts.destinations.base import Destination, Result
from alerts.models import Mute, Route
from dashboard.access import editing
from dashboard.access.admins import admin_required
from dashboard.alerting.forms import RouteForm

PAGE_SIZE = 50


@admin_required
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    overdue = dict(outbox.overdue(now).values_list("route").annotate(Count("id")))
    log = outbox.log().select_related("route", "job").order_by("-id")
    context = {
        "routes": [
            {
                "route": route,
                "health": routes.health(route),
                "backs_off": route.failures and route.ready_at > now,
                "overdue": overdue.get(route.id, 0),
            }
            for route in routes.current()
        ],
        "page": Paginator(log, PAGE_SIZE).get_page(request.GET.get("page")),
        "mutes": Mute.objects.filter(job__ended_at=None).select_related("job").order_by("-at"),
        "destinations": _offered().values(),
        "has_links": bool(settings.PUBLIC_URL),
    }
    return render(request, "alerting/index.html", context)


@sensitive_post_parameters("webhook", "secret")
@admin_required
@require_http_methods(["GET", "HEAD", "POST"])
@editing.atomic_post
def edit(request: HttpRequest, id: int | None = None) -> HttpResponse:
    if id is None and (type := request.GET.get("type", "slack")) not in _offered():
        messages.error(request, "That type of route cannot be added here. See FIRSTFAULT_ROUTES.")
        return redirect("alerts")
    if (route := Route(type=type) if id is None else _route(editing.locked(request, Route.objects.all()), id)) is None:
        return _gone(request)
    if route.configured or route.type not in _offered():
        status = 403 if request.method == "POST" else 200
        return render(request, "alerting/route.html", {"route": route, "preview": preview.of(route)}, status=status)
    form = RouteForm(request.POST if request.method == "POST" else None, route)
    if id is not None and editing.is_stale(form):
        return editing.start_again(request)
    deletable = id is not None and not route.from_environment
    if deletable and "delete" in request.POST:
        route.delete()
        messages.success(request, f"The route “{route.name}” is deleted.")
        return redirect("alerts")
    if "preview" in request.POST:
        form.ignore_empty_fields()
    elif form.is_valid():
        form.save()
        has_new_webhook = id is not None and form.address
        saved = "The route is saved, with the webhook that you entered." if has_new_webhook else "The route is saved."
        messages.success(request, f"{saved} Send a test to see that it works.")
        return redirect("alerts")
    logged = outbox.log().filter(route=route).count() if deletable else 0
    context = {"form": form, "route": route, "deletable": deletable, "logged": logged}
    if not form.is_bound:
        context["preview"] = preview.of(route)
    elif (filters := form.filters()) is not None:
        context["preview"] = preview.of(Route(type=route.type, **filters))
    return render(request, "alerting/route.html", context)


@admin_required
@require_POST
def pause(request: HttpRequest, id: int) -> HttpResponse:
    if (route := _route(Route.objects.all(), id)) is None:
        return _gone(request)
    routes.pause(route, request.user.get_username())
    messages.success(request, f"“{route.name}” is paused. What happens until you resume it is not told later.")
    return redirect("alerts")


@admin_required
@require_POST
def resume(request: HttpRequest, id: int) -> HttpResponse:
    if (route := _route(Route.objects.all(), id)) is None:
        return _gone(request)
    routes.resume(route)
    messages.success(request, f"“{route.name}” is resumed, for what happens from now on.")
    return redirect("alerts")


@admin_required
@require_POST
def test(request: HttpRequest, id: int) -> HttpResponse:
    if (route := _route(Route.objects.all(), id)) is None:
        return _gone(request)
    outcome = delivery.send_test(route)
    if outcome.result == Result.SENT:
        messages.success(request, f"{webhooks.destination_of(route).TITLE} took the test message for “{route.name}”.")
    else:
        messages.error(request, f"The test of “{route.name}” failed. {outcome.problem}")
    return redirect("alerts")


def _route(rows: QuerySet[Route], id: int) -> Route | None:
    return next(iter(routes.stored(rows.filter(id=id))), None)


def _offered() -> dict[str, Destination]:
    return {type: each for type, each in destinations.by_type().items() if each.IN_DASHBOARD}


def _gone(request: HttpRequest) -> HttpResponse:
    messages.error(request, "That route does not exist. Someone may have deleted it.")
    return redirect("alerts")
