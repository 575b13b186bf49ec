"""`firstfault rules`: the rules and log signatures that verdicts are made of."""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from diagnosis import catalog
from diagnosis.catalog import ListedRule, ListedSignature
from firstfault.cli import CommandError, set_up_site, terminal

_Listed = TypeVar("_Listed", ListedRule, ListedSignature)
_INTRODUCTION = """\
# Rules

Each step of a verdict names the rule that gave it. Rules that answer the same question are tried in the order shown.
`firstfault rules` prints them with the [log signatures](signatures.md), and `firstfault rules --markdown` writes this
page.

The rules read each log and each node's health, and turn what went wrong into signals. They then group the signals into
incidents, and choose the first failure of each.

| term | meaning |
|---|---|
| launcher | The program that starts a job's ranks, such as torchrun or mpirun |
| attempt | One start of the training processes. A launcher may make several in one run of a container |
| signature | A phrase that identifies an error in a log. A site can [add its own](../cluster/site.md) |
| signal | One thing that went wrong, such as an exit, an eviction or a blocked start. SIGKILL and the like are called Unix signals |
| incident | One failure, with all the signals that follow from it |
| cause | A failure that is not the result of another pod's or rank's. It is ambiguous if its evidence has another explanation |
| victim, symptom | A pod or rank that failed only because a peer did, and the error that shows this, such as a timeout |
| bystander | A pod in which only the launcher logged an error, or that only waited. It may be a victim, or the one that hung |
| teardown | What happens to pods while the job is being stopped or restarted. It is never a cause |
| candidate, winner | A signal that may be an incident's first failure, and the one that is chosen: the strongest, and among equals the earliest |
| rival | Another failure that may have been first. The verdict shows it beside the winner |
| sure fault | A node's report that only a broken node gives. A healthy node can give a possible one too |
| confidence | `high` if both the place and the category are proved and no rule raises a doubt, `low` if the evidence that would decide is missing, and otherwise `medium` |"""  # noqa: E501


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--search", default="", metavar="TEXT", help="list only the rules and signatures that contain this text"
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print them as JSON")
    formats.add_argument("--markdown", action="store_true", help="print the rules as docs/reference/rules.md has them")
    try_parser = parser.add_subparsers(dest="action", metavar="[try]").add_parser(
        "try", help="show which verdicts a site file would change", description="Nothing is saved."
    )
    try_parser.add_argument("file", metavar="FILE", help="the site file to try, in place of the one that is set")
    try_parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files to try it on, as for `explain` (default: the stored history)"
    )


def run(arguments: argparse.Namespace) -> int:
    set_up_site()
    if arguments.action == "try":
        from firstfault.cli import rules_try  # slow to import

        return rules_try.run(arguments.file, arguments.paths)
    rules, signatures = (
        _containing(arguments.search, catalog.rules()),
        _containing(arguments.search, catalog.signatures()),
    )
    if arguments.json:
        listed = {"rules": [each._asdict() for each in rules], "signatures": [each._asdict() for each in signatures]}
        terminal.show(json.dumps(listed, indent=2))
    elif not rules and not signatures:
        raise CommandError(terminal.clean(f"No rule or signature holds {arguments.search!r}."))
    else:
        terminal.show("\n".join(_markdown(rules) if arguments.markdown else _text(rules, signatures)).strip())
    return 0


def _containing(text: str, listed: Sequence[_Listed]) -> list[_Listed]:
    return [each for each in listed if text.lower() in " ".join(each).lower()]


def _text(rules: list[ListedRule], signatures: list[ListedSignature]) -> Iterator[str]:
    width = max((len(rule.id) for rule in rules), default=0)
    for question, answers in groupby(rules, key=lambda rule: rule.question):
        yield f"\n{question}"
        yield from (f"  {rule.id:{width}}  {rule.sentence}" for rule in answers)
    if signatures:
        yield "\nLog signatures, in the order in which they are tried"
        yield from (f"  {each.id}  ({each.role}, {each.weight})  {each.phrase}" for each in signatures)


def _markdown(rules: list[ListedRule]) -> Iterator[str]:
    yield _INTRODUCTION
    for stage, in_stage in groupby(rules, key=lambda rule: rule.stage):
        yield f"\n## {stage}"
        for question, answers in groupby(in_stage, key=lambda rule: rule.question):
            yield f"\n### {question}\n\n| rule | what it says |\n|---|---|"
            yield from (f"| `{rule.id}` | {rule.sentence} |" for rule in answers)
