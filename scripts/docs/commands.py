"""docs/reference/commands.md, from the commands' argument parsers.

argparse's own help is laid out differently from one Python to the next, so the page is built from the parsers' actions.
"""

import argparse
from collections.abc import Iterator
from importlib import import_module
from keyword import iskeyword

from firstfault.cli import COMMANDS, KUBECTL_COMMANDS
from scripts import CHECKOUT

PAGE = CHECKOUT / "docs/reference/commands.md"
_INTRODUCTION = f"""\
# Commands

<!-- `make docs` writes this page, out of the argument parsers in firstfault/cli/. -->

Every command takes `--help`, and `firstfault --version` prints the version. [Settings](settings.md) lists the
environment variables. These commands also run as
`kubectl firstfault COMMAND`: {", ".join(f"`{name}`" for name in KUBECTL_COMMANDS)}."""
_MANAGE = """\
## firstfault manage

```
firstfault manage COMMAND ...
```

Run one of Django's own commands, such as `migrate`, with firstfault's settings. `firstfault manage help` lists them."""


def page() -> str:
    index = [f"| [`{name}`](#firstfault-{name}) | {summary} |" for name, summary in COMMANDS.items()]
    blocks = [_INTRODUCTION, "\n".join(["| command | what it does |", "|---|---|", *index])]
    for name, summary in COMMANDS.items():
        blocks += [_MANAGE] if name == "manage" else _command(f"firstfault {name}", summary, _parser(name), "##")
    return "\n\n".join(blocks) + "\n"


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    import_module(f"firstfault.cli.{name}{'_' * iskeyword(name)}").add_arguments(parser)
    return parser


def _command(command: str, summary: str, parser: argparse.ArgumentParser, heading: str) -> Iterator[str]:
    actions = [action for action in parser._actions if not isinstance(action, argparse._HelpAction)]
    subcommands = [action for action in actions if isinstance(action, argparse._SubParsersAction)]
    arguments = [action for action in actions if action not in subcommands and action.help != argparse.SUPPRESS]
    positionals = [action for action in arguments if not action.option_strings]
    flags = [action for action in arguments if action.option_strings]

    yield f"{heading} {command}"
    if not any(action.required for action in subcommands):
        usage = [command, *["[FLAGS]"] * bool(flags), *map(_placeholder, positionals)]
        yield f"```\n{' '.join(usage)}\n```"
    description = parser.description if parser.description != summary else None
    yield " ".join(filter(None, [f"{summary[0].upper()}{summary[1:]}.", description, parser.epilog]))
    if arguments:
        rows = (_row(action, parser) for action in (*positionals, *flags))
        yield "\n".join(["| argument | meaning |", "|---|---|", *rows])
    for group in parser._mutually_exclusive_groups:
        yield f"Give only one of {' and '.join(f'`{action.option_strings[-1]}`' for action in group._group_actions)}."
    for action in subcommands:
        for choice in action._choices_actions:
            yield from _command(f"{command} {choice.dest}", choice.help or "", action.choices[choice.dest], "###")


def _placeholder(action: argparse.Action) -> str:
    """The argument's value as a usage line shows it, such as `[PATH ...]`."""
    name = str(action.metavar or action.dest.upper())
    forms: dict[object, str] = {0: "", "?": f"[{name}]", "*": f"[{name} ...]", "+": f"{name} ..."}
    return forms.get(action.nargs, name)


def _row(action: argparse.Action, parser: argparse.ArgumentParser) -> str:
    spelling = f"{', '.join(action.option_strings)} {_placeholder(action)}".strip()
    meaning = (action.help or "") % vars(action)
    named_groups = (group for group in parser._action_groups if group not in (parser._positionals, parser._optionals))
    if title := next((group.title for group in named_groups if action in group._group_actions), None):
        meaning = f"{title}: {meaning}"
    return "| `{}` | {} |".format(spelling, meaning.replace("|", r"\|"))
