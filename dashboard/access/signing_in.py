"""Signing in with a password or a link."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.http import require_GET

from dashboard.access import links, next_page

BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(LoginView):
    template_name = "access/sign_in.html"
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"single_sign_on": bool(settings.OIDC_ISSUER)}

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response = super().get(request, *args, **kwargs)
        next_page.remember(request, response)
        return response

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return next_page.forget(self.request, super().form_valid(form))


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    template_name = "access/form.html"
    title = "Change your password"
    success_url = reverse_lazy("tokens")
    success_message = "Your password is changed, and your other sessions are signed out."


@login_not_required
@require_GET
def by_link(request: HttpRequest, key: str) -> HttpResponse:
    next_path = next_page.requested(request)
    if user := links.user_of(key):
        login(request, user, BACKEND)
    elif not request.user.is_authenticated:
        remedy = "Ask an administrator for another: “firstfault user link NAME” prints one for the person named."
        messages.error(
            request, f"That sign-in link has expired. {'Start the demo again.' if settings.DEMO else remedy}"
        )
        return redirect(next_page.sign_in_path(next_path))
    return next_page.redirect_to(request, next_path)


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    wait = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = {"minutes": wait // 60, "back": next_page.sign_in_path(next_page.requested(request))}
    response = render(request, "access/locked_out.html", context, status=429)
    response["Retry-After"] = str(wait)
    return response
