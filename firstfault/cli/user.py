"""`firstfault user`: accounts and their grants. The People page does the same, and manages groups too."""

import argparse
import getpass
import sys
from typing import TYPE_CHECKING

from firstfault.cli import CommandError
from firstfault.cli.accounts import GRANT_HELP, find_user, print_table, read_grants
from firstfault.cli.database import open_database

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    commands = {
        "create": (_create, "make an account; its password is asked for, or read from standard input"),
        "password": (_password, "set a password, which is asked for or read from standard input"),
        "grant": (_grant, "let a person see namespaces"),
        "withdraw": (_withdraw, "remove grants from a person; those of their groups stay"),
        "disable": (_disable, "end a person's sessions, and stop their tokens and sign-ins"),
        "enable": (_enable, "let a disabled person sign in again, and their tokens work"),
        "link": (_link, "print a link that signs in without a password, for 15 minutes"),
        "list": (_list, "list the accounts"),
    }
    for name, (action, summary) in commands.items():
        command = actions.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        if name == "link":
            command.add_argument("name", nargs="?", help="the person to sign in (default: the local administrator)")
        elif name != "list":
            command.add_argument("name", help="the person's user name")
        if name in ("grant", "withdraw"):
            command.add_argument("grant", nargs="+", help=GRANT_HELP)
        if name == "create":
            command.add_argument("--admin", action="store_true", help="let them see every job and manage people")
            command.add_argument(
                "--grant", action="append", default=[], help=f"let them see {GRANT_HELP}; may be repeated"
            )


def run(arguments: argparse.Namespace) -> int:
    open_database()
    arguments.action(arguments)
    return 0


def _create(arguments: argparse.Namespace) -> None:
    from django.contrib.auth.models import User
    from django.core.exceptions import ValidationError
    from django.db import transaction

    from dashboard.access import accounts, grants

    places = read_grants(arguments.grant)
    user = User(username=arguments.name, is_superuser=arguments.admin)
    try:
        user.full_clean(exclude=["password"])
        accounts.check_name(user.username, user)
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from None
    _ask_for_password(user)
    with transaction.atomic():
        user.save()
        grants.add(user, places)
        accounts.end_lockout(user)
    print(f"Created {user.username}, who sees {_visible_places(user)}.")


def _password(arguments: argparse.Namespace) -> None:
    from dashboard.access import accounts

    user = find_user(arguments.name)
    if hasattr(user, "identity"):
        raise CommandError(f"{user.username} uses single sign-on, and a password would outlast their account there.")
    _ask_for_password(user)
    user.save(update_fields=["password"])  # other columns may have changed during the prompt
    accounts.end_lockout(user)
    print(f"Set the password of {user.username}, and ended their sessions.")


def _grant(arguments: argparse.Namespace) -> None:
    from dashboard.access import grants

    user = find_user(arguments.name)
    grants.add(user, read_grants(arguments.grant))
    print(f"{user.username} now sees {_visible_places(user)}.")


def _withdraw(arguments: argparse.Namespace) -> None:
    user = find_user(arguments.name)
    held = {(grant.cluster, grant.namespace): grant.id for grant in user.grants.all()}
    places = read_grants(arguments.grant)
    if absent := [place for place in places if place not in held]:
        raise CommandError(f"{user.username} has no grant {'/'.join(absent[0])} of their own. Nothing was changed.")
    user.grants.filter(id__in=[held[place] for place in places]).delete()
    print(f"{user.username} now sees {_visible_places(user)}.")


def _disable(arguments: argparse.Namespace) -> None:
    user = _set_active(arguments.name, active=False)
    print(f"Disabled {user.username}.")


def _enable(arguments: argparse.Namespace) -> None:
    user = _set_active(arguments.name, active=True)
    print(f"Enabled {user.username}, who sees {_visible_places(user)}.")
    if working := [token.hint for token in user.tokens.all() if token.status == "active"]:
        print(f"These tokens of theirs work: {', '.join(working)}. `firstfault token revoke` stops one for good.")


def _set_active(name: str, *, active: bool) -> "User":
    from django.db import transaction

    from dashboard.access import accounts

    user = find_user(name)
    if user.is_active != active:
        user.is_active = active
        with transaction.atomic():
            user.save(update_fields=["is_active"])
            accounts.sign_out_everywhere(user)
    return user


def _link(arguments: argparse.Namespace) -> None:
    from django.conf import settings

    from dashboard.access import links

    user = links.local_admin() if arguments.name is None else find_user(arguments.name)
    if not user.is_active:
        raise CommandError(f"{user.username} is disabled. Run `firstfault user enable {user.username}` first.")
    minutes = int(links.LASTS.total_seconds()) // 60
    print(
        f"Whoever opens this link signs in as {links.describe(user)}, for the next {minutes} minutes.", file=sys.stderr
    )
    if arguments.name is None:
        print("For someone else's link, run `firstfault user link NAME`.", file=sys.stderr)
    if not settings.PUBLIC_URL:
        print("FIRSTFAULT_URL is not set, so put the server's address before this path.", file=sys.stderr)
    print(settings.PUBLIC_ORIGIN + links.path_for(user))


def _list(arguments: argparse.Namespace) -> None:
    from django.contrib.auth.models import User

    rows = [
        [
            user.username,
            "administrator" if user.is_superuser else "",
            _visible_places(user) if user.is_active else "disabled",
        ]
        for user in User.objects.order_by("username")
    ]
    print_table(["NAME", "ROLE", "SEES"], rows)


def _visible_places(user: "User") -> str:
    from dashboard.access import scope

    return " ".join("/".join(place) for place in sorted(scope.places(user))) or "nothing"


def _ask_for_password(user: "User") -> None:
    from django.contrib.auth.password_validation import validate_password
    from django.core.exceptions import ValidationError

    if sys.stdin.isatty():
        password = getpass.getpass()
        if getpass.getpass("Again: ") != password:
            raise CommandError("The two passwords differ.")
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    try:
        validate_password(password)
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from None
    user.set_password(password)
