"""The rules for accounts, which the People page, the commands and single sign-on share."""

from itertools import count

from axes.utils import reset
from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone

from dashboard.models import Account


def check_name(name: str, user: User) -> None:
    """Refuses a name that differs from someone else's only in case, as both would own the same jobs.

    Release 0.1 allowed such pairs, so this cannot be a database constraint, and an unchanged name always passes.
    """
    if user.pk and name == user.username:
        return
    for taken in User.objects.exclude(pk=user.pk).values_list("username", flat=True):
        if taken.casefold() == name.casefold():
            raise ValidationError(f"Someone named “{taken}” already exists. Names must differ by more than case.")


def free_name(wanted: str, *, reserved: str = "") -> str:
    """The wanted name if it is free, or else that name with a number after it."""
    taken = {name.casefold() for name in (reserved, *User.objects.values_list("username", flat=True))}
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def sign_out_everywhere(user: User) -> None:
    """Ends their sessions and their sign-in links for good.

    Call it when a person is disabled, and also when they are enabled: release 0.1 left the sessions in place.
    """
    Account.objects.get_or_create(user=user)
    Account.objects.filter(user=user).update(sign_outs=F("sign_outs") + 1)
    current = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    theirs = [session.pk for session in current if session.get_decoded().get(auth.SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def end_lockout(user: User) -> None:
    """Forgets the wrong passwords that were tried for this name, from every address."""
    reset(username=user.username)
