"""What `token` and `user` share."""

from typing import TYPE_CHECKING

from firstfault.cli import CommandError

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from dashboard.access.scope import Place

GRANT_HELP = "NAMESPACE, CLUSTER/NAMESPACE, 'CLUSTER/*' or '*'"


def find_user(name: str) -> "User":
    from django.contrib.auth.models import User

    if name.isprintable() and (user := User.objects.filter(username=name).first()):
        return user
    raise CommandError(f"Nobody is named {name!r}. See `firstfault user list`.")


def read_grants(words: list[str]) -> list["Place"]:
    from django.core.exceptions import ValidationError

    from dashboard.access import grants

    try:
        places = grants.parse(" ".join(words))
    except ValidationError as error:
        raise CommandError(error.message) from None
    if words and not places:  # probably an unset shell variable; no grants would mean everything
        raise CommandError(f"A grant cannot be empty. Write {GRANT_HELP}.")
    return places


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    table = [["".join(c if c.isprintable() else "?" for c in cell) or "-" for cell in row] for row in [heading, *rows]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
