"""Single sign-on: OpenID Connect's code flow with PKCE. Authlib checks the signature, issuer, audience and nonce."""

import logging
from collections.abc import Mapping
from functools import cache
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
from django.views.decorators.http import require_GET

from dashboard.access import accounts, claims, links, next_page
from dashboard.access.signing_in import BACKEND
from dashboard.models import Identity
from history.models import storable

logger = logging.getLogger(__name__)

TIMEOUT = 10


@login_not_required
@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    request.session["next"] = next_page.requested(request)
    callback = request.build_absolute_uri(reverse("sign-in-oidc-callback"))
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
        person = _claims(provider, request)
    except Exception as error:  # Authlib, its JOSE library and requests share no exception class
        return _failed(request, error)
    groups = claims.groups(person)
    user = _account(person, groups)
    if not user.is_active:
        return _back_to_sign_in(request, "Your account is disabled. Ask an administrator of this dashboard.")
    next_path = request.session.pop("next", "")
    login(request, user, BACKEND)
    if groups.problem:  # many providers leave the claim out for someone who is in no group
        level = logging.WARNING if groups.withheld else logging.INFO
        logger.log(level, "%s signed in with no groups. %s", user.username, groups.problem)
    if groups.withheld:
        messages.warning(
            request,
            "Single sign-on did not send your groups, so you lack the access that they give. "
            "Ask an administrator of this dashboard: your entry on the People page says what to change.",
        )
    return next_page.redirect_to(request, next_path)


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
    person = dict(token["userinfo"])
    if claims.groups(person).problem and metadata.get("userinfo_endpoint"):
        more = provider.userinfo(token=token)  # some providers keep the ID token small
        if more.get("sub") == person["sub"]:
            person = more | person if claims.groups(more).problem else person | more
    return person


@transaction.atomic
def _account(person: Mapping[str, Any], groups: claims.Groups) -> User:
    """Finds or creates the account by the provider's subject. Matching by name or email would allow takeovers."""
    key = {"issuer": settings.OIDC_ISSUER, "subject": storable(str(person["sub"]))}
    identity = Identity.objects.filter(**key).first()
    if identity is None:
        identity = Identity(user=User.objects.create_user(_free_name(person)), **key)
    identity.groups, identity.groups_problem = groups.names, groups.problem
    identity.save()
    user = identity.user
    user.email = storable(str(person.get("email") or ""))[:254]
    if settings.OIDC_ADMIN_GROUP:
        user.is_superuser = settings.OIDC_ADMIN_GROUP in identity.groups
    user.save(update_fields=["email", "is_superuser"] if settings.OIDC_ADMIN_GROUP else ["email"])
    return user


def _free_name(person: Mapping[str, Any]) -> str:
    wanted = storable(str(person.get("preferred_username") or person.get("email") or person["sub"]))
    wanted = "".join(c if c.isalnum() or c in "@.+-_" else "-" for c in User.normalize_username(wanted))[:140]
    return accounts.free_name(wanted, reserved=links.LOCAL_ADMIN)


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", error)
    return _back_to_sign_in(
        request, "Single sign-on failed. Try again; if it goes on failing, the server's log says why."
    )


def _back_to_sign_in(request: HttpRequest, why: str) -> HttpResponse:
    messages.error(request, why)
    return redirect(next_page.sign_in_path(request.session.get("next") or next_page.requested(request)))
