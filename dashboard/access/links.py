"""Links that sign in without a password, for whoever can read the server's terminal or run its commands."""

from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from dashboard.access import accounts
from dashboard.models import Account

LOCAL_ADMIN = "admin"  # the account's initial name
LASTS = timedelta(minutes=15)
_SALT = "firstfault.sign-in-link.stamped"


def sign_in_path() -> str:
    """A sign-in path for the local administrator, including the URL prefix."""
    return path_for(local_admin())


@transaction.atomic
def local_admin() -> User:
    """The account that the printed link signs in. It is created on first use with no password, and may be renamed."""
    if user := User.objects.filter(account__is_local_admin=True).first():
        return user
    name = LOCAL_ADMIN if User.objects.filter(username=LOCAL_ADMIN).exists() else accounts.free_name(LOCAL_ADMIN)
    defaults = {"is_superuser": True, "password": make_password(None)}
    user = User.objects.get_or_create(username=name, defaults=defaults)[0]
    Account.objects.update_or_create(user=user, defaults={"is_local_admin": True})
    return user


def path_for(user: User) -> str:
    return reverse("sign-in-link", args=[signing.dumps([user.id, _stamp(user)], salt=_SALT)])


def user_of(key: str) -> User | None:
    try:
        user_id, stamp = signing.loads(key, salt=_SALT, max_age=LASTS)
    except signing.BadSignature:
        return None
    user = User.objects.filter(id=user_id, is_active=True).first()
    return user if user and stamp == _stamp(user) else None


def describe(user: User) -> str:
    """Names the person whom a link signs in, as a warning to whoever passes it on."""
    return f"{user.username}, an administrator" if user.is_superuser else user.username


def _stamp(user: User) -> str:
    """A value that changes with the password or a forced sign-out, which invalidates the person's links."""
    sign_outs = Account.objects.filter(user=user).values_list("sign_outs", flat=True).first() or 0
    return salted_hmac(_SALT, f"{sign_outs} {user.password}", algorithm="sha256").hexdigest()[:8]
