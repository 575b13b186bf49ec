"""`firstfault explain`: prints verdicts with no database, from files, a live job or a server."""

import argparse
import os
import textwrap
import time

from diagnosis.kinds import Resource
from firstfault.cli import CommandError, naming, report, set_up_site, terminal
from ingest.files import explaining
from ingest.files.limits import Unreadable
from ingest.files.reading import read_each
from ingest.files.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a recording, logs, a log tool's export, or the output of `kubectl get` or `describe`; "
        "- for standard input; or a live job, as in pytorchjob/NAME",
    )
    parser.add_argument("--json", action="store_true", help="print the verdicts as the REST API does")
    live = parser.add_argument_group("for a live job")
    live.add_argument("-n", "--namespace", metavar="NS", help="the job's namespace (default: the context's)")
    live.add_argument(
        "--kubeconfig", default="", metavar="FILE", help="the kubeconfig file (default: KUBECONFIG, or ~/.kube/config)"
    )
    live.add_argument("--context", default="", metavar="NAME", help="the kube context (default: the current one)")
    live.add_argument(
        "--cluster",
        default="",
        metavar="NAME",
        help="the job's cluster, if the server at FIRSTFAULT_URL watches several",
    )
    live.add_argument("--no-server", action="store_true", help="ask only the cluster, even if FIRSTFAULT_URL is set")


def run(arguments: argparse.Namespace) -> int:
    set_up_site()
    live = _live_job(arguments)
    if live and not arguments.no_server:
        from firstfault.cli import explain_remote  # imported late because the HTTP client is slow to load

        if server := explain_remote.named_server():
            found = explain_remote.find(server, *live, arguments, read_live=lambda: _read_live(*live, arguments))
            if isinstance(found, Recording):
                _show([found], arguments, is_live=True)
            else:
                explain_remote.show(server, found, as_json=arguments.json)
            return 0
    if arguments.cluster:
        raise CommandError("--cluster is for a KIND/NAME on a server. Set FIRSTFAULT_URL and FIRSTFAULT_TOKEN.")
    recordings = [_read_live(*live, arguments)] if live else _read(arguments.paths)
    _show(recordings, arguments, is_live=bool(live))
    return 0


def _show(recordings: list[Recording], arguments: argparse.Namespace, *, is_live: bool) -> None:
    verdicts, reports, notes = [], [], []
    for recording in recordings:
        jobs = explaining.jobs_of(recording)
        terminal.warn(recording.warnings + recording.left_out(jobs))
        for job in jobs:
            verdicts.append(explaining.verdict_on(job, recording, time.time() if is_live else None))
            if note := explaining.note_on(job, verdicts[-1]):
                notes.append(note)
                reports.append(f"{terminal.paint(verdicts[-1].name, 'bold')}  UNKNOWN\n\n{_wrapped(note)}")
            elif not arguments.json:
                reports.append(report.render(verdicts[-1], recording.lazy_texts(job)))
        for note in explaining.notes_on_outbreaks(jobs, verdicts[len(verdicts) - len(jobs) :]):
            notes.append(note)
            reports.append(_wrapped(note))
    if not verdicts:
        notes.append(explaining.note_on_no_job(recordings))
        reports.append(_wrapped(notes[0]))
    if arguments.json:
        terminal.show_json({"jobs": verdicts, "notes": notes})
    else:
        terminal.show("\n\n\n".join(reports))


def _wrapped(note: str) -> str:
    return textwrap.fill(terminal.clean(note), 100, break_on_hyphens=False, break_long_words=False)


def _read(paths: list[str]) -> list[Recording]:
    try:
        return read_each(paths, excerpts=True)
    except Unreadable as error:
        raise CommandError(terminal.clean(f"Cannot read {error}.")) from None


def _live_job(arguments: argparse.Namespace) -> tuple[Resource, str] | None:
    """The KIND/NAME that the arguments give, or None for files. An existing path wins, unless a cluster flag is set."""
    flagged = arguments.namespace or arguments.kubeconfig or arguments.context
    word = "/".join(arguments.paths) if flagged else arguments.paths[0]  # kubectl also takes `pytorchjob NAME`
    kind, _, name = word.partition("/")
    resource = naming.resource(kind.lower()) if name and "/" not in name else None
    if flagged and not resource:
        choices = naming.kind_choices()
        raise CommandError(f"With -n, --kubeconfig or --context, give one KIND/NAME. KIND is one of {choices}.")
    if resource and (flagged or (len(arguments.paths) == 1 and not _on_disk(kind, word))):
        return resource, name
    return None


def _on_disk(folder: str, path: str) -> bool:
    """A mistyped `jobs/old.yaml` is a missing file, and no reason to call a cluster."""
    return os.path.lexists(path) or (os.path.lexists(folder) and "." in path)


def _read_live(resource: Resource, name: str, arguments: argparse.Namespace) -> Recording:
    # The Kubernetes client takes longer to import than a recording takes to explain.
    from ingest.cluster.client import connect
    from ingest.cluster.errors import ClusterError
    from ingest.files import live

    try:
        cluster = connect(arguments.kubeconfig, arguments.context)
        namespace = arguments.namespace or live.context_namespace(arguments.kubeconfig, arguments.context)
        recording = live.snapshot(cluster, resource, namespace, name)
        recording.kubectl_flags = live.kubectl_flags(arguments.kubeconfig, arguments.context)
        return recording
    except ClusterError as error:
        raise CommandError(terminal.clean(str(error))) from None
