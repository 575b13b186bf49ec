"""A person's own API tokens. Administrators also see, and may revoke, everyone else's."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import scope, tokens
from dashboard.access.forms import TokenForm
from dashboard.models import Token


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def index(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    form, secret = TokenForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():
        try:  # no redirect on success, as the secret would have to be stored to survive it
            secret = tokens.create(owner=request.user, **form.cleaned_data)
        except IntegrityError:
            name = form.cleaned_data["name"]
            messages.info(
                request, f"The token “{name}” was already created. If you lack it, revoke it and make another."
            )
            return redirect("tokens")
        form = TokenForm()
    listed = _managed_by(request.user).select_related("owner").prefetch_related("grants")
    context = {
        "form": form,
        "secret": secret,
        "tokens": listed.order_by(F("revoked_at").desc(nulls_first=True), "-id"),
        "places": sorted(scope.places(request.user)),
    }
    return render(request, "access/tokens.html", context)


@require_POST
def revoke(request: HttpRequest, id: int) -> HttpResponse:
    assert isinstance(request.user, User)
    token = get_object_or_404(_managed_by(request.user), id=id)
    tokens.revoke(token)
    messages.success(request, f"The token “{token.name}” is revoked.")
    return redirect("tokens")


def _managed_by(user: User) -> QuerySet[Token]:
    return Token.objects.all() if scope.is_admin(user) else user.tokens.all()
