"""`firstfault jobs`: a server's list of jobs."""

import argparse
import shutil
import sys
from datetime import UTC, datetime
from itertools import islice

import msgspec

from diagnosis.categories import Blame, Category
from diagnosis.verdict import Retries
from firstfault import client
from firstfault.cli import naming, remote, set_up_site, terminal

LARGEST_PAGE = 200
_HEADINGS = ("CLUSTER", "NAMESPACE", "NAME", "STATE", "AGE", "GPUS", "BACKOFF", "BLAME", "CAUSE", "MESSAGE")
_STATES = {"failed": "red", "succeeded": "green", "running": "blue", "restarting": "yellow", "deleted": "dim"}
_ONE_VALUE = {
    "cluster": "only jobs in this cluster, as the server names it",
    "name": "only jobs with exactly this name",
    "owner": "only jobs with this owner in their labels",
    "kind": "only jobs of this kind, such as pytorchjob",
    "since": "only jobs still alive at this time or later; an age such as 24h works too",
    "until": "only jobs created up to this time or age",
    "updated_since": "only jobs that changed since this time or age",
    "run_id": "only the attempts of this run",
}
_ANY_OF = {
    "state": "only jobs in this state, such as failed",
    "category": "only jobs whose latest incident has this category, such as gpu_oom",
    "blame": "only jobs whose latest incident has this blame: job, cluster, outside or open",
}
_SWITCHES = {
    "mine": "only the jobs of the token's owner",
    "attention": "only jobs that are in trouble now, or failed within a day",
}


class Failure(msgspec.Struct):
    category: Category
    blame: Blame
    message: str


class Row(msgspec.Struct):
    cluster: str
    namespace: str
    kind: str
    name: str
    state: str
    created_at: datetime
    gpus: int
    retries: Retries
    latest_failure: Failure | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It asks the server at FIRSTFAULT_URL with FIRSTFAULT_TOKEN. The newest job comes first."
    parser.add_argument(
        "q",
        nargs="*",
        metavar="WORD",
        help="search for part of a name, owner or error, or a pod's or node's whole name",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-n",
        "--namespace",
        type=naming.not_empty,
        metavar="NS",
        help="only jobs in this namespace (default: all, or the context's when run by kubectl)",
    )
    where.add_argument("-A", "--all-namespaces", action="store_true", help="list the jobs of every namespace")
    for name, text in _ONE_VALUE.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=naming.not_empty, help=text)
    for name, text in _ANY_OF.items():
        parser.add_argument(
            f"--{name}", type=naming.not_empty, action="append", default=[], help=f"{text}; may be repeated"
        )
    for name, text in _SWITCHES.items():
        parser.add_argument(f"--{name}", action="store_const", const="true", help=text)
    parser.add_argument(
        "--limit", type=_count, default=50, metavar="N", help="list at most this many jobs (default: 50)"
    )
    parser.add_argument("--json", action="store_true", help="print the rows as the REST API gives them")
    naming.add_context_arguments(parser)


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= 1_000_000):
        raise argparse.ArgumentTypeError("give a number from 1 to 1000000")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    set_up_site()
    with remote.as_command_errors():
        server = client.required_server()
        filters = _filters(arguments)
        listed = server.each("jobs/", **filters, limit=min(arguments.limit + 1, LARGEST_PAGE))
        found = list(islice(listed, arguments.limit + 1))
        jobs, has_more = found[: arguments.limit], len(found) > arguments.limit
        if arguments.json:
            terminal.show_json({"jobs": jobs, "more": has_more})
            return 0
        rows = remote.convert(jobs, list[Row])
    if rows:
        terminal.show("\n".join(_table(rows, with_namespace=not filters["namespace"])))
    else:
        where = f" in namespace {filters['namespace']}" if filters["namespace"] else ""
        print(terminal.clean(f"No job{where} matches, of those that the token may see."), file=sys.stderr)
    if has_more:
        print(f"These are the newest {len(rows):,}. --limit gives more.", file=sys.stderr)
    return 0


def _filters(arguments: argparse.Namespace) -> dict[str, object]:
    filters = {name: getattr(arguments, name) for name in (*_ONE_VALUE, *_ANY_OF, *_SWITCHES)}
    in_one = arguments.namespace or arguments.as_kubectl or arguments.context or arguments.kubeconfig
    return filters | {
        "q": " ".join(arguments.q),
        "kind": arguments.kind and naming.kind(arguments.kind),
        "namespace": naming.namespace(arguments) if in_one and not arguments.all_namespaces else "",
    }


def _table(rows: list[Row], *, with_namespace: bool) -> list[str]:
    hidden = {"CLUSTER": len({row.cluster for row in rows}) == 1, "NAMESPACE": not with_namespace}
    *columns, last = [heading for heading in _HEADINGS if not hidden.get(heading)]
    now = datetime.now(UTC)
    table = [dict(zip(_HEADINGS, cells, strict=True)) for cells in (_HEADINGS, *(_cells(row, now) for row in rows))]
    widths = {column: max(len(cells[column]) for cells in table) + 2 for column in columns}
    # Cut the message to a terminal's width. A pipe gets all of it.
    room = max(shutil.get_terminal_size().columns - sum(widths.values()), 20) if sys.stdout.isatty() else sys.maxsize
    lines = []
    for cells in table:
        styles = {"STATE": _STATES.get(cells["STATE"], "")}
        fixed = "".join(terminal.paint(cells[each].ljust(widths[each]), styles.get(each, "")) for each in columns)
        lines.append((fixed + (cells[last] if len(cells[last]) <= room else cells[last][: room - 1] + "…")).rstrip())
    return lines


def _cells(row: Row, now: datetime) -> list[str]:
    failure = row.latest_failure
    cause = (failure.blame, failure.category, failure.message) if failure else ("-", "-", "")
    name = f"{row.kind.lower()}/{row.name}"
    age = _age((now - row.created_at).total_seconds())
    cells = (row.cluster, row.namespace or "-", name, row.state, age, str(row.gpus), _backoff(row.retries), *cause)
    return [terminal.clean(cell) for cell in cells]


def _backoff(retries: Retries) -> str:
    if not retries.countable:
        return "-"
    counted = f"{retries.counted}{'' if retries.exact else '+'}"
    return f"{counted}/{retries.fails_at}" if retries.fails_at else counted


def _age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"
