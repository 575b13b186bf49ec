"""The forms of the token, person and group pages."""

import secrets
from hashlib import sha256
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.db import transaction

from dashboard.access import accounts, editing, grants
from dashboard.access.scope import Place
from dashboard.models import Identity

_SYNTAX = "NAMESPACE, CLUSTER/NAMESPACE, CLUSTER/* or *, with spaces between several."


class GrantsField(forms.CharField):
    def __init__(self, label: str, help_text: str = "") -> None:
        super().__init__(label=label, help_text=f"{_SYNTAX} {help_text}".strip(), required=False, max_length=10_000)

    def clean(self, value: Any) -> list[Place]:
        text = super().clean(value)
        places = grants.parse(text)
        if text and not places:  # it would act as an empty field, which gives a token no limit
            raise forms.ValidationError("This names no namespace. Name one, or leave the field empty.")
        return places


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it.")
    places = GrantsField("Limit to", "Leave it empty for all that you may see.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(7, "in 7 days"), (30, "in 30 days"), (90, "in 90 days"), (365, "in a year")],
        coerce=int,
        initial=90,
    )
    posts_documents = forms.BooleanField(label="May post error documents", required=False)
    corrects = forms.BooleanField(label="May correct verdicts and write notes", required=False)
    nonce = forms.CharField(required=False, initial=secrets.token_hex, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        """Adds `submission`, a digest that repeats only if the same form is sent again, as on a reload."""
        values = dict(self.cleaned_data)
        digest = sha256(repr(sorted(values.items())).encode()).hexdigest()
        values["submission"] = digest if values.pop("nonce", "") else None
        return values


class PersonForm(forms.ModelForm):  # type: ignore[type-arg]
    new_password = forms.CharField(
        label="New password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 12 characters. Leave it empty to change nothing.",
    )
    places = GrantsField("Grants")
    field_order = ["username", "new_password", "places", "groups", "is_superuser", "is_active"]

    class Meta:
        model = User
        fields = ["username", "groups", "is_superuser", "is_active"]
        labels = {"username": "Name", "is_superuser": "Administrator", "is_active": "May sign in"}
        help_texts = {
            "username": "“My jobs” are those whose owner label has this name.",
            "groups": "",
            "is_superuser": "Sees every job, and manages people, tokens and alerts.",
            "is_active": "Turning this off ends their sessions. Their tokens stop until it is turned on again.",
        }
        widgets = {"groups": forms.CheckboxSelectMultiple}

    def __init__(self, data: Any, person: User | None, editor: User) -> None:
        super().__init__(data, instance=person, initial={"places": grants.as_text(person)} if person else {})
        if not Group.objects.exists():
            del self.fields["groups"]
        if person is None:
            self.fields["new_password"].label = "Password"
            self.fields["new_password"].help_text = "At least 12 characters."
            self.fields["new_password"].required = True
        elif hasattr(person, "identity"):  # a password would still work after the provider removed them
            del self.fields["new_password"]
            self._follow_provider(person.identity)
        if person == editor:  # so that there is always an administrator left
            self.fields["is_superuser"].disabled = self.fields["is_active"].disabled = True
        editing.add_version(self)
        editing.keep_secret(self, "new_password")

    def _follow_provider(self, identity: Identity) -> None:
        if settings.OIDC_ADMIN_GROUP and identity.issuer == settings.OIDC_ISSUER:  # each sign-in would undo a change
            box = self.fields["is_superuser"]
            box.disabled = True
            box.help_text = f"Single sign-on decides this: members of “{settings.OIDC_ADMIN_GROUP}” are administrators."

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        accounts.check_name(name, self.instance)
        return name

    def clean_new_password(self) -> str:
        password: str = self.cleaned_data["new_password"]
        if password:
            validate_password(password)
        return password

    @transaction.atomic
    def save(self, commit: bool = True) -> User:
        is_new = self.instance.pk is None
        if password := self.cleaned_data.get("new_password"):
            self.instance.set_password(password)
            accounts.end_lockout(self.instance)
        person: User = super().save()
        if "is_active" in self.changed_data and not is_new:
            accounts.sign_out_everywhere(person)
        grants.replace(person, self.cleaned_data["places"])
        return person


class GroupForm(forms.ModelForm):  # type: ignore[type-arg]
    places = GrantsField("Grants")

    class Meta:
        model = Group
        fields = ["name"]
        help_texts = {"name": "People whom single sign-on puts in a group of this name are members too."}

    def __init__(self, data: Any, group: Group | None) -> None:
        super().__init__(data, instance=group, initial={"places": grants.as_text(group)} if group else {})
        editing.add_version(self)

    @transaction.atomic
    def save(self, commit: bool = True) -> Group:
        group: Group = super().save()
        grants.replace(group, self.cleaned_data["places"])
        return group
