"""A page carries a digest of the permissions it was rendered with, and reloads when its socket reports another.

This holds for every page, whatever it shows and whether or not it follows the jobs.
"""

from hashlib import sha256
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from dashboard.access import scope


class Access(NamedTuple):
    user_id: int
    is_admin: bool
    reach: frozenset[scope.Place]

    @property
    def digest(self) -> str:
        return sha256(repr((self.user_id, self.is_admin, sorted(self.reach))).encode()).hexdigest()[:16]


def of_user(user: User) -> Access:
    reach = frozenset(scope.places(user))
    return Access(user.pk, user.is_superuser, reach)


def of_page(request: HttpRequest, user: User) -> Access:
    """An error page may have had no view, in which case the middleware recorded nothing."""
    return getattr(request, "access", None) or of_user(user)


class Middleware(MiddlewareMixin):
    """Records the access before the view reads anything, so that a grant withdrawn meanwhile shows as a change."""

    def process_view(self, request: Any, view: Any, *_: object) -> None:
        is_for_people = getattr(view, "login_required", True)  # not the API, the probes or signing in
        if is_for_people and request.user.is_authenticated:
            request.access = of_user(request.user)
