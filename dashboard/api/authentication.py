"""Authentication by bearer token or browser session, with permissions and the rate limit."""

from typing import TYPE_CHECKING

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from rest_framework import authentication, exceptions, permissions, throttling
from rest_framework.request import Request

from dashboard.access import tokens
from dashboard.access.scope import Principal
from dashboard.models import Token

if TYPE_CHECKING:  # that module imports this one, through the settings
    from rest_framework.views import APIView


def principal(request: Request) -> Principal:
    return request.auth if isinstance(request.auth, Token) else request.user


class BearerToken(authentication.BaseAuthentication):
    def authenticate(self, request: HttpRequest) -> tuple[AnonymousUser, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":
            return None
        if token := tokens.find(secret.strip()):
            return AnonymousUser(), token
        raise exceptions.AuthenticationFailed("The token is unknown, revoked or expired.")

    def authenticate_header(self, request: HttpRequest) -> str:
        return 'Bearer realm="firstfault"'


class ReadsOrMayPost(permissions.BasePermission):
    message = "Only a token with the right to post error documents may write."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        caller = principal(request)
        reads = request.method in permissions.SAFE_METHODS or request.method not in view.allowed_methods
        return (reads or caller.posts_documents) if isinstance(caller, Token) else (reads and caller.is_authenticated)


class RatePerPrincipal(throttling.SimpleRateThrottle):
    def get_rate(self) -> str:
        return f"{settings.API_RATE}/minute"

    def get_cache_key(self, request: Request, view: "APIView") -> str:
        caller = principal(request)
        return f"rate:{'token' if isinstance(caller, Token) else 'user'}:{caller.pk}"
