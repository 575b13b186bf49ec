"""`firstfault explain KIND/NAME` with a server, which still has the job after its pods are gone."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from diagnosis.changes import words
from diagnosis.changes.comparing import Comparison
from diagnosis.kinds import Resource
from diagnosis.verdict import Verdict
from firstfault import client
from firstfault.cli import CommandError, naming, remote, report, terminal
from firstfault.cli.naming import JobName
from firstfault.client import NotFound, Server, ServerError
from ingest.files.recording import Recording

MOST_LOGS = 8


@contextmanager
def _or_warn() -> Iterator[None]:
    """Turns a server error into a warning, since the cluster may still have the answer."""
    try:
        yield
    except NotFound:
        pass
    except ServerError as error:
        terminal.warn([str(error)])


def named_server() -> Server | None:
    with remote.as_command_errors():
        return client.named_server()


def find(
    server: Server, resource: Resource, name: str, arguments: argparse.Namespace, read_live: Callable[[], Recording]
) -> dict[str, Any] | Recording:
    """The job from the server's API, or else the recording that `read_live` takes from the cluster.

    The cluster is asked first, because the kube context says which job is meant: the server's job of that name may be
    another cluster's. With --cluster, or with no kubeconfig, only the name is left to go by.
    """
    wanted = JobName(resource.name or resource.kind, naming.namespace(arguments), name, arguments.cluster)
    cluster_first = not arguments.cluster and _has_cluster(arguments)
    if not cluster_first and (job := _by_name(server, wanted)):
        return job
    if arguments.cluster:
        raise CommandError(terminal.clean(f"The server gave no {wanted}."))
    try:
        recording = read_live()
    except CommandError as error:
        if cluster_first and (job := _by_name(server, wanted)):
            terminal.warn([f"{error} This is the server's job of that name, in cluster {job.get('cluster')}"])
            return job
        raise
    return _by_uid(server, recording.jobs()[0].root.uid, wanted) or recording


def _has_cluster(arguments: argparse.Namespace) -> bool:
    from ingest.cluster import credentials  # the Kubernetes client is slow to import

    return bool(arguments.kubeconfig or arguments.context) or credentials.exist()


def _by_name(server: Server, name: JobName) -> dict[str, Any] | None:
    with _or_warn():
        rows = remote.newest_in_each_cluster(server, name)
        if len(rows) > 1:
            clusters = ", ".join(sorted(row["cluster"] for row in rows))
            raise CommandError(terminal.clean(f"Several clusters have {name}: {clusters}. Give --cluster."))
        if rows:
            return remote.by_uid(server, rows[0]["uid"])
        terminal.warn([f"{server.url} has no {name} that the token may see"])
    return None


def _by_uid(server: Server, uid: str, name: JobName) -> dict[str, Any] | None:
    with _or_warn():
        with suppress(NotFound):
            return remote.by_uid(server, uid)
        terminal.warn([f"{server.url} has no {name} with this cluster's UID that the token may see"])
    return None


def show(server: Server, job: dict[str, Any], *, as_json: bool) -> None:
    with remote.as_command_errors():
        verdict = remote.verdict_of(job)
    notes = list(_notes(server, job))
    if as_json:
        terminal.show_json({"jobs": [job], "notes": notes})
        return
    source = f"From the server, of cluster {job.get('cluster')}: {job.get('url')}"
    footer = "\n".join(terminal.paint(line, "dim") for line in (*notes, source))
    changes = "\n".join(_changes(server, verdict))
    terminal.show("\n\n".join(filter(None, [report.render(verdict, _texts(server, verdict)), changes, footer])))


def _changes(server: Server, verdict: Verdict) -> Iterator[str]:
    if not verdict.incidents:
        return
    with _or_warn():
        found = server.get(remote.path(verdict.uid, "changes/"))
        if not (good := found.get("last_good_run")):
            return
        comparisons = remote.convert(found["comparisons"], list[Comparison])
        yield terminal.paint("What changed", "bold") + "  " + terminal.paint(f"since {good['name']}", "dim")
        yield terminal.paint(f"  {found['how_chosen']}", "dim")
        for each in comparisons:
            if each.status == "changed":
                before, after = (" ".join(piece.text for piece in side) or "none" for side in words.differences(each))
                where = f" of {', '.join(each.parts)}" if each.parts else ""
                yield terminal.clean(f"  {words.title(each.aspect)}{where}: {before} → {after}")
        if same := words.unchanged(comparisons):
            yield terminal.clean(f"  The same: {', '.join(same)}")
        unknown = dict.fromkeys(title for titles in words.unknown(comparisons).values() for title in titles)
        yield terminal.paint(f"  Not known: {', '.join(unknown)}", "dim")


def _notes(server: Server, job: dict[str, Any]) -> Iterator[str]:
    """Notes on why the cluster's current state may differ from the server's job."""
    if job.get("imported"):
        yield "This job was imported from files."
        return
    with _or_warn():
        freshness = server.get(remote.path(job["uid"], "freshness/"))
        if freshness.get("replaced"):
            yield "A newer job has this name."
        elif freshness.get("deleted_at"):
            yield "This job has been deleted from the cluster."
        if freshness.get("problem"):
            yield f"The server may be out of date. {freshness['problem']}"


def _texts(server: Server, verdict: Verdict) -> report.Texts:
    """The logs that the report may quote."""
    steps = [step for each in verdict.incidents[-1:] + verdict.incidents[:1] for step in each.first_failure.evidence]
    steps.sort(key=lambda step: step.line is None)
    keys = dict.fromkeys(
        (s.pod_uid, s.container, s.restart or 0) for s in steps if s.pod_uid and s.container is not None
    )
    texts = {}
    with _or_warn():
        for pod_uid, container, restart in list(keys)[:MOST_LOGS]:
            for log in server.each(remote.path(verdict.uid, "logs/"), pod_uid=pod_uid, container=container, limit=200):
                if (log["container"], log["restart"]) == (container, restart) and not log["missing"]:
                    texts[pod_uid, container, restart] = server.text(remote.path(verdict.uid, f"logs/{log['id']}/"))
    return texts
