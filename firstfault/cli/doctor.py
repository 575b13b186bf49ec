"""`firstfault doctor`: runs the checks in `firstfault.doctor`, and prints their results."""

import argparse
from collections import Counter

from diagnosis.words import count
from firstfault.cli import CommandError, clusters, set_up_django
from firstfault.cli.terminal import clean, paint, show
from firstfault.doctor.results import Level, Result, fault

_STYLES = {Level.OK: "green", Level.WARNING: "yellow", Level.FAULT: "bold red"}
_INDENT = " " * 11


def add_arguments(parser: argparse.ArgumentParser) -> None:
    clusters.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    clusters.choose(arguments)
    try:
        set_up_django(check=False)  # mistakes in the settings are reported as results instead
    except CommandError as error:
        show(paint("Settings", "bold"))
        _print(fault(str(error), "Nothing else can be checked until this is mended."))
        return 1
    from firstfault.doctor.sections import sections

    counts: Counter[Level] = Counter()
    for title, results in sections():
        show(paint(title, "bold"))
        for result in results:
            _print(result)
            counts[result.level] += 1
    show(f"\n{count(counts[Level.FAULT], 'fault')}, {count(counts[Level.WARNING], 'warning')}.")
    return 1 if counts[Level.FAULT] else 0


def _print(result: Result) -> None:
    show(f"  {paint(f'{result.level:<8}', _STYLES[result.level])} {clean(result.text)}")
    for line in result.remedy:
        show(_INDENT + clean(line))
