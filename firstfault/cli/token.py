"""`firstfault token`: create, list and revoke API tokens."""

import argparse

from firstfault.cli import CommandError
from firstfault.cli.accounts import GRANT_HELP, find_user, print_table, read_grants
from firstfault.cli.database import open_database


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    create = actions.add_parser("create", help="print a new token; with no flags it reads everything")
    create.add_argument("name", help="a name for the token, such as what will use it")
    create.add_argument("--grant", action="append", default=[], help=f"limit it to {GRANT_HELP}; may be repeated")
    create.add_argument("--user", help="the person who owns it; it then sees no more than they do")
    create.add_argument("--days", type=int, help="let it expire after this many days")
    create.add_argument("--post-documents", action="store_true", help="let it post error documents")
    create.add_argument("--mark-repaired", action="store_true", help="let it mark nodes repaired")
    create.add_argument("--correct", action="store_true", help="let it correct verdicts and write notes on errors")
    create.set_defaults(action=_create)
    actions.add_parser("list", help="list the tokens").set_defaults(action=_list)
    revoke = actions.add_parser("revoke", help="revoke a token; this cannot be undone")
    revoke.add_argument("token", help="its name, or its first characters as `list` shows them")
    revoke.set_defaults(action=_revoke)


def run(arguments: argparse.Namespace) -> int:
    open_database()
    arguments.action(arguments)
    return 0


def _create(arguments: argparse.Namespace) -> None:
    from dashboard.access import tokens
    from dashboard.models import ANY

    name = arguments.name.strip()
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise CommandError("A token's name must be 1 to 100 printable characters.")
    if arguments.days is not None and not 1 <= arguments.days <= tokens.MAX_DAYS:
        raise CommandError(f"--days must be from 1 to {tokens.MAX_DAYS}.")
    owner, places = None if arguments.user is None else find_user(arguments.user), read_grants(arguments.grant)
    if arguments.mark_repaired and owner and not owner.is_superuser:
        raise CommandError(f"--mark-repaired is for administrators, and {owner.username} is not one.")
    if arguments.mark_repaired and places and all(place.namespace != ANY for place in places):
        raise CommandError("--mark-repaired needs the grant of a whole cluster, such as 'prod/*'.")
    secret = tokens.create(
        name,
        owner=owner,
        places=places,
        marks_repaired=arguments.mark_repaired,
        corrects=arguments.correct,
        days=arguments.days,
        posts_documents=arguments.post_documents,
    )
    print(secret)


def _list(arguments: argparse.Namespace) -> None:
    from dashboard.access import grants
    from dashboard.models import Token

    print_table(
        ["TOKEN", "NAME", "OWNER", "STATUS", "RIGHTS", "EXPIRES", "LAST USED", "GRANTS"],
        [
            [
                token.hint,
                token.name,
                token.owner.username if token.owner else "",
                token.status,
                token.rights,
                f"{token.expires_at:%Y-%m-%d}" if token.expires_at else "never",
                f"{token.used_at:%Y-%m-%d}" if token.used_at else "never",
                grants.as_text(token),
            ]
            for token in Token.objects.select_related("owner").prefetch_related("grants").order_by("id")
        ],
    )


def _revoke(arguments: argparse.Namespace) -> None:
    from dashboard.access import tokens
    from dashboard.models import Token

    wanted = arguments.token
    found = [t for t in Token.objects.filter(revoked_at=None) if wanted == t.name or wanted.startswith(t.hint)]
    if not found:
        raise CommandError("No token in force has that name or beginning. See `firstfault token list`.")
    if len(found) > 1:
        raise CommandError(f"Several tokens match. Name one of {', '.join(token.hint for token in found)}.")
    tokens.revoke(found[0])
    print(f"Revoked {found[0].hint}.")
