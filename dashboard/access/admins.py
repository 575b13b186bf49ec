"""A decorator that restricts a view to administrators."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from dashboard.access import scope

View = Callable[..., HttpResponse]


def admin_required(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not scope.is_admin(request.user):
            raise PermissionDenied("Only administrators may open this page.")
        return view(request, **kwargs)

    return checked
