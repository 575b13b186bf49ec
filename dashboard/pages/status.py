"""What is being watched, and what is not."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import scope


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "status.html", {"clusters": scope.visible_clusters(request.user)})
