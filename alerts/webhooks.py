"""Encrypts and looks up the routes' addresses. A webhook's URL is a secret, so no error here quotes it."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac

from alerts import configured, destinations
from alerts.destinations.base import Address, Destination
from alerts.models import Route


class Unusable(Exception):
    """The route's destination or address cannot be used. The message says why, for an administrator."""


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def destination_of(route: Route) -> Destination:
    if destination := destinations.by_type().get(route.type):
        return destination
    raise Unusable(f"Only a newer firstfault can send to a route of the type {route.type}.")


def address_of(route: Route) -> Address:
    destination_of(route)
    if route.from_environment:
        return from_environment()
    if route.configured:
        return configured.entries()[route.name].address
    try:
        secret = _decrypt(route.encrypted_secret) if route.encrypted_secret else ""
        return Address(_decrypt(route.encrypted_webhook), secret)
    except InvalidToken:
        raise Unusable(
            "The secret key has changed since this webhook was saved, so it cannot be read. Enter the webhook again, "
            "or give the web server and every worker the earlier FIRSTFAULT_SECRET_KEY."
        ) from None


def from_environment() -> Address:
    address = Address(settings.SLACK_WEBHOOK_URL)
    for _, must in destinations.by_type()["slack"].mistakes(address):
        raise Unusable(f"SLACK_WEBHOOK_URL {must}")
    return address


def fingerprint(address: Address) -> str:
    """A keyed hash that shows whether an address has changed, without revealing it."""
    return salted_hmac("alerts.fingerprint", "".join(address), algorithm="sha256").hexdigest()[:16]


def _decrypt(token: str) -> str:
    return _cipher().decrypt(token).decode()


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("alerts.webhooks", "key", algorithm="sha256").digest()))
