"""Links that sign in without a password, for whoever can read the server's terminal or run its commands."""

from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core import signing
from django.urls import reverse

LOCAL_ADMIN = "admin"
LASTS = timedelta(minutes=15)
_SALT = "firstfault.sign-in-link"


def sign_in_path() -> str:
    """For the local administrator. It includes the URL prefix."""
    return path_for(local_admin())


def local_admin() -> User:
    """Made on first use, with no password."""
    defaults = {"is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=LOCAL_ADMIN, defaults=defaults)[0]


def path_for(user: User) -> str:
    return reverse("sign-in-link", args=[signing.dumps(user.id, salt=_SALT)])


def user_of(key: str) -> User | None:
    try:
        user_id = signing.loads(key, salt=_SALT, max_age=LASTS)
    except signing.BadSignature:
        return None
    return User.objects.filter(id=user_id, is_active=True).first()
