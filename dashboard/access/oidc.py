"""Single sign-on: OpenID Connect's code flow with PKCE. Authlib checks the signature, issuer, audience and nonce."""

import logging
from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from dashboard.access import links
from dashboard.access.signing_in import BACKEND
from dashboard.models import Identity
from history.models import storable

logger = logging.getLogger(__name__)

TIMEOUT = 10


@login_not_required
@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    following = request.GET.get("next", "")
    request.session["next"] = following if url_has_allowed_host_and_scheme(following, None) and "/" in following else ""
    callback = request.build_absolute_uri(settings.PUBLIC_ORIGIN + reverse("sign-in-oidc-callback"))
    try:
        response: HttpResponse = provider.authorize_redirect(request, callback)
    except Exception as error:
        return _failed(request, error)
    return response


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    try:
        claims = _claims(provider, request)
    except Exception as error:  # Authlib, its JOSE library and requests each raise their own, and plain ones too
        return _failed(request, error)
    user = _account(claims)
    if not user.is_active:
        messages.error(request, "Your account is disabled. Ask an administrator of this dashboard.")
        return redirect("sign-in")
    following = request.session.pop("next", "")
    login(request, user, BACKEND)
    return redirect(following or "jobs")


def _provider() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404("Single sign-on is not set up.")
    return _client(settings.OIDC_ISSUER)


@cache  # the client keeps the provider's metadata and keys
def _client(issuer: str) -> Any:
    from authlib.integrations.django_client import OAuth  # slow to import, and most installations never need it

    return OAuth().register(
        "provider",
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *settings.OIDC_SCOPES])),
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT,
        },
    )


def _claims(provider: Any, request: HttpRequest) -> dict[str, Any]:
    metadata = provider.load_server_metadata()
    expected = {
        "iss": {"essential": True, "value": metadata["issuer"]},
        "aud": {"essential": True, "value": settings.OIDC_CLIENT_ID},
    }
    token = provider.authorize_access_token(request, claims_options=expected)
    claims = dict(token["userinfo"])
    if settings.OIDC_GROUPS_CLAIM not in claims and metadata.get("userinfo_endpoint"):
        more = provider.userinfo(token=token)  # some providers keep the ID token small
        if more.get("sub") == claims["sub"]:
            claims = more | claims
    return claims


@transaction.atomic
def _account(claims: Mapping[str, Any]) -> User:
    """Never matched by name or address: whoever could choose theirs at the provider would take over that account."""
    key = {"issuer": settings.OIDC_ISSUER, "subject": storable(str(claims["sub"]))}
    identity = Identity.objects.filter(**key).first()
    if identity is None:
        identity = Identity(user=User.objects.create_user(_free_name(claims)), **key)
    groups = claims.get(settings.OIDC_GROUPS_CLAIM) or []
    identity.groups = [storable(str(name)) for name in (groups if isinstance(groups, list) else [groups])]
    identity.save()
    user = identity.user
    user.email = storable(str(claims.get("email") or ""))[:254]
    if settings.OIDC_ADMIN_GROUP:
        user.is_superuser = settings.OIDC_ADMIN_GROUP in identity.groups
    user.save()
    return user


def _free_name(claims: Mapping[str, Any]) -> str:
    wanted = storable(str(claims.get("preferred_username") or claims.get("email") or claims["sub"]))
    wanted = "".join(c if c.isalnum() or c in "@.+-_" else "-" for c in User.normalize_username(wanted))[:140]
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(n for n in names if n != links.LOCAL_ADMIN and not User.objects.filter(username__iexact=n).exists())


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", error)
    messages.error(request, "Single sign-on failed. Try again; if it goes on failing, the server's log says why.")
    return redirect("sign-in")
