"""`firstfault import`: adds recordings to the stored history."""

import argparse

from firstfault.cli import CommandError, set_up_site, terminal
from firstfault.cli.database import open_database
from ingest.files.limits import Unreadable
from ingest.files.reading import read_each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="any file or folder that `explain` reads; - for standard input"
    )
    parser.add_argument(
        "--cluster", default="imported", metavar="NAME", help="the cluster to list the jobs under (default: imported)"
    )


def run(arguments: argparse.Namespace) -> int:
    if not arguments.cluster.strip() or not arguments.cluster.isprintable():
        raise CommandError("--cluster needs a name.")
    set_up_site()
    try:
        recordings = read_each(arguments.paths)
    except Unreadable as error:
        raise CommandError(terminal.clean(f"Cannot read {error}.")) from None
    for recording in recordings:
        terminal.warn(recording.warnings + recording.left_out(recording.jobs()))
    open_database()
    from ingest.files.importing import Refused, import_recordings

    try:
        jobs = import_recordings(recordings, arguments.cluster)
    except Refused as error:
        raise CommandError(terminal.clean(str(error))) from None
    if not jobs:
        raise CommandError("The input holds no job, so nothing was imported.")
    for job in jobs:
        name = f"{job.namespace}/{job.name}".removeprefix("/")
        terminal.show(terminal.clean(f"Imported {job.kind} {name} ({job.state}) as {job.uid}"))
    return 0
