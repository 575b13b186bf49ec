"""The form that adds or edits an alert route."""

from typing import Any

from django import forms

from alerts import configured, routes, webhooks
from alerts.destinations.base import Address
from alerts.filters import FilterForm
from alerts.models import Route
from dashboard.access import editing

_FIELD_OF = {"url": "webhook", "secret": "secret"}


def _secret(label: str = "") -> forms.CharField:
    """A password field, because Django never writes its value back into the page."""
    return forms.CharField(max_length=1000, label=label, widget=forms.PasswordInput({"autocomplete": "new-password"}))


class RouteForm(FilterForm):
    name = forms.CharField(max_length=configured.LONGEST_NAME, widget=forms.TextInput({"placeholder": "#ml-oncall"}))
    webhook = _secret("Webhook URL")
    secret = _secret()
    field_order = ["name", "webhook", "secret"]

    def __init__(self, data: Any, route: Route) -> None:
        super().__init__(data, initial=self.initial_of(route) | {"name": route.name})
        self.route, self.destination = route, webhooks.destination_of(route)
        self.address: Address | None = None  # if one was entered
        for part, name in _FIELD_OF.items():
            stored = "Leave it empty to keep the one that is stored."
            new = f"It is stored encrypted, and never shown again. {self.destination.HELP.get(part, '')}"
            self.fields[name].required, self.fields[name].help_text = not route.id, stored if route.id else new
        self.fields["secret"].label = self.destination.SECRET
        if self.destination.DEFAULT_URL and not route.id:
            self.fields["webhook"].required = False
            self.fields["webhook"].widget.attrs["placeholder"] = self.destination.DEFAULT_URL
        if not self.destination.SECRET:
            del self.fields["secret"]
        if self.destination.OPENS_PAGES:
            del self.fields["weekly_summary"]
        if route.from_environment:
            del self.fields["name"], self.fields["webhook"]
        editing.add_version(self)
        editing.keep_secret(self, "webhook")
        editing.keep_secret(self, "secret", kept="kept_secret")

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if configured.is_url(name):
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["name"] = ""
            raise forms.ValidationError("A name is shown on pages, so it may not be a URL. Use the channel's name.")
        return name

    def clean(self) -> None:
        super().clean()
        url, secret = (self.cleaned_data.get(name, "") for name in _FIELD_OF.values())
        if not (url or secret) or self.has_error("webhook") or self.has_error("secret"):
            return
        if self.destination.SECRET and not secret:  # otherwise a stored key could be redirected to any address
            self.add_error("secret", "Enter this again, to go with the new URL.")
            return
        stored = _address_of(self.route) if self.route.id else Address(self.destination.DEFAULT_URL)
        self.address = Address(url or (stored.url if stored else ""), secret)
        for part, must in self.destination.mistakes(self.address):
            self.add_error(_FIELD_OF[part], f"It {must}")
        for other in routes.current():
            if other.id != self.route.id and _address_of(other) == self.address:
                self.add_error("webhook", f"The route “{other.name}” has this webhook. Widen that one, or use another.")

    def ignore_empty_fields(self) -> None:
        """Removes the errors for an empty name or address, which a preview does not need."""
        for name in ("name", *_FIELD_OF.values()):
            if self.has_error(name, "required") and not self.data.get("kept_secret" if name == "secret" else "kept"):
                del self.errors[name]

    def filters(self) -> dict[str, Any] | None:
        """The values of the filter fields, or None if one of them is invalid."""
        if FilterForm.base_fields.keys() & self.errors.keys():
            return None
        return {name: value for name, value in self.cleaned_data.items() if name in FilterForm.base_fields}

    def save(self) -> None:
        values = {name: self.cleaned_data[name] for name in ("name", *FilterForm.base_fields) if name in self.fields}
        if address := self.address:
            values["encrypted_webhook"] = webhooks.encrypt(address.url)
            values["encrypted_secret"] = address.secret and webhooks.encrypt(address.secret)
        if not self.route.id:
            Route.objects.create(type=self.route.type, **values)
            return
        Route.objects.filter(id=self.route.id).update(**values)  # a sender may be writing the other columns
        # Entering the same webhook again revives a disabled route, but does not end a back-off.
        if address and (routes.why_disabled(self.route) or _address_of(self.route) != address):
            routes.reset_health(self.route)


def _address_of(route: Route) -> Address | None:
    try:
        return webhooks.address_of(route)
    except webhooks.Unusable:
        return None
