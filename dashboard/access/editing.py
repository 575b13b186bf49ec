"""Helpers for the forms that edit a person, a group or an alert route: locking, stale forms and secret fields."""

from base64 import urlsafe_b64encode
from functools import wraps
from hashlib import sha256
from typing import Any, TypeVar

from cryptography.fernet import Fernet, InvalidToken
from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from dashboard.access.admins import View

SECRET_KEPT_SECONDS = 3600

Row = TypeVar("Row", bound=Model)


def atomic_post(view: View) -> View:
    """Runs a POST in a transaction. A GET gets none, since on SQLite a transaction waits for every writer."""

    @wraps(view)
    def wrapped(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return (transaction.atomic(view) if request.method == "POST" else view)(request, **kwargs)

    return wrapped


def locked(request: HttpRequest, rows: QuerySet[Row]) -> QuerySet[Row]:
    """Locks the rows on a POST, so nothing changes between `is_stale` and the save. Use it under `atomic_post`."""
    return rows.select_for_update(no_key=True) if request.method == "POST" else rows


def add_version(form: forms.BaseForm) -> None:
    """Adds a hidden digest of the stored values that the form shows. Call it once the form has its fields."""
    shown = []
    for name, field in form.fields.items():
        value = field.prepare_value(form.get_initial_for_field(field, name))
        shown.append(sorted(map(str, value)) if isinstance(value, list) else value)
    form.fields["version"] = _hidden(sha256(repr(shown).encode()).hexdigest()[:16])


def is_stale(form: forms.BaseForm) -> bool:
    """Whether the stored values have changed since the form was opened. A post with no version is not checked."""
    current = form.fields["version"].initial
    return bool((form.data.get("version") or current) != current)


def start_again(request: HttpRequest) -> HttpResponse:
    messages.error(
        request, "Nothing was saved, because this has changed since you opened it. Here is how it stands now."
    )
    return redirect(request.path)


def keep_secret(form: forms.BaseForm, name: str, kept: str = "kept") -> None:
    """Keeps an entered password or webhook when the form comes back with an error in another field.

    A secret is never written back into its field, and an empty field means "keep the stored value", so the next Save
    would silently drop what was entered. The page holds it encrypted instead, in the hidden field named by `kept`.
    """
    if not form.is_bound or name not in form.fields:
        return
    field, data = form.fields[name], form.data.copy()  # type: ignore[attr-defined]
    form.data = data
    if not data.get(name, "").strip() and data.get(kept):
        try:
            data[name] = _cipher().decrypt(data[kept].encode(), SECRET_KEPT_SECONDS).decode()
        except InvalidToken:
            form.fields[kept] = _hidden()
            field.required = True
            field.error_messages["required"] = "What you entered here before has expired. Enter it again."
    if data.get(name, "").strip():
        form.fields[kept] = _hidden()
        data[kept] = _cipher().encrypt(data[name].encode()).decode()
        field.required = False
        field.widget.attrs["placeholder"] = "As you entered it"
        field.help_text = "What you entered is kept until you save or cancel. Type here to replace it."


def _hidden(initial: str = "") -> forms.CharField:
    return forms.CharField(required=False, initial=initial, widget=forms.HiddenInput)


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("dashboard.access.editing", "key", algorithm="sha256").digest()))
