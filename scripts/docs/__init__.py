"""The files that are generated from the code. `make docs` writes them, and tests/test_generated.py finds stale ones."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from django.core.management import call_command

from firstfault import cli
from scripts import CHECKOUT
from scripts.docs import commands, kinds, settings


def _rules() -> str:
    with redirect_stdout(io.StringIO()) as output:
        cli.main(["rules", "--markdown"])
    return output.getvalue()


def _openapi() -> str:
    cli.set_up_django()
    call_command("spectacular", "--validate", stdout=(output := io.StringIO()))
    return output.getvalue()


GENERATORS: dict[Path, Callable[[], str]] = {
    settings.PAGE: settings.page,
    commands.PAGE: commands.page,
    kinds.PAGE: kinds.page,
    kinds.GRANTS: kinds.grants,
    CHECKOUT / "docs/reference/rules.md": _rules,
    CHECKOUT / "docs/openapi.yaml": _openapi,
}
