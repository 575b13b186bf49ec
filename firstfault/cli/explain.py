"""`firstfault explain`: the verdict, with no server and no database."""

import argparse
import sys

import msgspec

from diagnosis.diagnose import diagnose, last_evidence
from firstfault.cli import CommandError, terminal
from ingest.files.limits import Unreadable
from ingest.files.reading import read_each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH")
    parser.add_argument("--json", action="store_true", help="print the verdicts as the REST API does")


def run(arguments: argparse.Namespace) -> int:
    try:
        recordings = read_each(arguments.paths)
    except Unreadable as error:
        raise CommandError(terminal.clean(f"Cannot read {error}.")) from None
    verdicts = []
    for recording in recordings:
        jobs = recording.jobs()
        terminal.warn(recording.warnings + recording.left_out(jobs))
        verdicts += [diagnose(job, last_evidence(job)).verdict for job in jobs]
    document = msgspec.json.format(msgspec.json.encode({"jobs": verdicts})).decode()
    sys.stdout.buffer.write(terminal.escaped(document).encode() + b"\n")
    return 0
