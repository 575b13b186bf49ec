"""`firstfault export`: writes a stored job as a recording."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from firstfault.cli import CommandError, terminal
from firstfault.cli.database import open_database

if TYPE_CHECKING:
    from history.models import Job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="a UID, NAMESPACE/NAME or NAME; if several match, the newest")
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="a new folder, a .tar.gz, or - for standard output (default: NAME.tar.gz)",
    )
    parser.add_argument("--cluster", metavar="NAME", help="the job's cluster, if several have a job of that name")


def run(arguments: argparse.Namespace) -> int:
    open_database()
    from ingest.files import exporting

    job = _find(arguments.job, arguments.cluster)
    if arguments.target == "-":
        if sys.stdout.isatty():
            raise CommandError("The archive is not text. Redirect it, or give a TARGET.")
        sys.stdout.buffer.write(exporting.archive(job))
        return 0
    target = Path(arguments.target or f"{exporting.name_of(job)}.tar.gz")
    try:
        if target.name.endswith((".tar.gz", ".tgz")):
            data = exporting.archive(job)
            with target.open("xb") as file:
                file.write(data)
        elif target.exists() and any(target.iterdir()):
            raise CommandError(f"{target} is not empty. Give a new folder.")
        else:
            exporting.write_folder(job, target)
    except OSError as error:
        raise CommandError(f"Cannot write {target}: {str(error.strerror).lower()}.") from None
    terminal.show(terminal.clean(f"Exported {job.kind} {job.name} ({job.uid}) to {target}"))
    return 0


def _find(word: str, cluster: str | None) -> "Job":
    from history.models import Job

    jobs = Job.objects.filter(cluster=cluster) if cluster else Job.objects.all()
    namespace, slash, name = word.rpartition("/")
    named = jobs.filter(name=name, namespace=namespace) if slash else jobs.filter(name=name)
    found = list(jobs.filter(uid=word) or named.order_by("-created_at"))
    if not found:
        raise CommandError(f"No job {word} is stored" + (f" for cluster {cluster}." if cluster else "."))
    if len(places := sorted({f"{job.namespace}/{job.name} in {job.cluster}" for job in found})) > 1:
        choices = "; ".join(places)
        raise CommandError(terminal.clean(f"{word} may be {choices}. Give NAMESPACE/NAME and --cluster."))
    if len(found) > 1:
        terminal.warn([f"{len(found)} jobs have had this name. This is the newest; give a UID for another"])
    return found[0]
