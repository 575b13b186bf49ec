"""A webhook's URL is its secret. No error from here repeats it."""

import re
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac

from alerts.models import Route

FORM = "like https://hooks.slack.com/services/…"
_URL = re.compile(r"https?://([a-z0-9-]+(\.[a-z0-9-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?(/[!-~]*)?", re.I | re.A)


class Unusable(Exception):
    pass


def is_valid(url: str) -> bool:
    return bool(_URL.fullmatch(url))


def encrypt(url: str) -> str:
    return _cipher().encrypt(url.encode()).decode()


def url_of(route: Route) -> str:
    if route.from_environment:
        if not is_valid(settings.SLACK_WEBHOOK_URL):
            raise Unusable(f"SLACK_WEBHOOK_URL must be {FORM}")
        return settings.SLACK_WEBHOOK_URL
    try:
        return _cipher().decrypt(route.encrypted_webhook).decode()
    except InvalidToken:
        raise Unusable(
            "The secret key has changed since this webhook was saved, so it cannot be read. Enter the webhook again, "
            "or give the web server and every worker the earlier FIRSTFAULT_SECRET_KEY."
        ) from None


def fingerprint(url: str) -> str:
    return salted_hmac("alerts.fingerprint", url, algorithm="sha256").hexdigest()[:16]


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("alerts.webhooks", "key", algorithm="sha256").digest()))
