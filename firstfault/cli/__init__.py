"""The `firstfault` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from firstfault import __version__

COMMANDS = {
    "serve": "watch a cluster and serve the dashboard",
    "demo": "show recorded and made-up jobs in the dashboard, with no cluster",
    "explain": "say which pod failed first and why, from files, a live job or a server",
    "wait": "wait for a job to end; the exit code says whether to retry it",
    "jobs": "list the jobs on a server",
    "rules": "list the rules and log signatures that verdicts are made of",
    "import": "add recordings to the stored history",
    "export": "write a stored job as a recording",
    "token": "create, list and revoke API tokens",
    "user": "create accounts and grant access",
    "doctor": "check the installation, and say what to fix",
    "compact": "shrink the SQLite file by rewriting it without its free pages",
    "manage": "run one of Django's own commands",
}
KUBECTL_COMMANDS = ("explain", "wait", "jobs")


class CommandError(Exception):
    """Ends the command with one sentence and no traceback."""


def set_up_django(*, check: bool = True) -> None:
    """Called by the commands that need it. `explain` needs no Django or data folder, and must start quickly."""
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "firstfault.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise CommandError(str(error)) from None
    from firstfault.checks import mistakes

    if check and (mistake := next(mistakes(), None)):
        raise CommandError(mistake)


def set_up_site() -> None:
    """Loads the site file for a command that runs without Django. For the others, the settings load it."""
    from firstfault import site_setting

    try:
        site_setting.apply()
    except ValueError as error:
        raise CommandError(str(error)) from None


def main(argv: Sequence[str] | None = None, *, as_kubectl: bool = False) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        if words[:1] == ["manage"] and not as_kubectl:
            return _manage(words[1:])
        return _run(words, as_kubectl)
    except CommandError as error:
        print(f"firstfault: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        from history.disk import DiskFull  # imported late because it loads Django

        if not isinstance(error, DiskFull):
            raise
        print(f"firstfault: {error}", file=sys.stderr)
        return 1


def _run(words: list[str], as_kubectl: bool) -> int:
    program = "kubectl firstfault" if as_kubectl else "firstfault"
    parser = argparse.ArgumentParser(prog=program, description="Why training jobs on Kubernetes fail.")
    parser.add_argument("--version", action="version", version=f"firstfault {__version__}")
    parser.set_defaults(as_kubectl=as_kubectl)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in KUBECTL_COMMANDS if as_kubectl else COMMANDS:
        summary = COMMANDS[name]
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            module = import_module(f"firstfault.cli.{name.replace('import', 'import_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words or ["--help"])
    return int(arguments.run(arguments))


def _manage(words: list[str]) -> int:
    from django.core.management import execute_from_command_line

    set_up_django()
    execute_from_command_line(["firstfault manage", *words])
    return 0
