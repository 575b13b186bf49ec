"""python -m benchmarks [ROW ...] [--mode MODE] [--scale FRACTION]"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from benchmarks.rig import MODES, Figure, rig
from tests.support import environment

SERVED = ("throughput", "churn", "storm", "buried", "live", "queries", "fleet", "listing", "soak", "progress")
OFFLINE = ("explain", "files", "scaling", "series")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="make bench", description="Measures the rows of docs/reference/performance.md."
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(SERVED + OFFLINE)}")
    parser.add_argument("--mode", choices=MODES, help="default: both")
    parser.add_argument("--scale", type=float, default=1, help="a fraction of the full sizes, for a quick try")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - {*SERVED, *OFFLINE}:
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, scale {arguments.scale:g}", flush=True)
    with tempfile.TemporaryDirectory() as home:
        environment.isolate(home)
        for name in arguments.rows or SERVED + OFFLINE:
            measure = import_module(f"benchmarks.rows.{name}").measure
            if name in OFFLINE:
                _show(name, measure())
                continue
            for mode in [arguments.mode] if arguments.mode else MODES:
                with rig(mode, arguments.scale) as installation:
                    _show(f"{name}, {mode}", measure(installation))


def _show(title: str, figures: Iterable[Figure]) -> None:
    print(f"\n{title}", flush=True)
    began, (stolen, ticks) = time.monotonic(), _ticks()
    for what, value, reached in figures:
        print(f"  {what:<60}{value:<34}{'' if reached is None else 'reached' if reached else 'MISSED'}", flush=True)
    stolen, ticks = (now - before for now, before in zip(_ticks(), (stolen, ticks), strict=True))
    print(f"  ({time.monotonic() - began:.0f} s; the host took {stolen / ticks:.0%} of the CPU for other machines)")


def _ticks() -> tuple[int, int]:
    """The CPU ticks that the host took from this virtual machine, and the total."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[-1], sum(ticks)


main()
