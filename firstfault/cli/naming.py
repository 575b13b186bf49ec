"""How a job is named on the command line: KIND/NAME and a namespace, as for kubectl."""

import argparse
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from diagnosis import kinds
from diagnosis.kinds import Resource
from firstfault.cli import CommandError, terminal
from ingest.cluster.discovery import PODS


class JobName(NamedTuple):
    kind: str  # as the API gives it
    namespace: str
    name: str
    cluster: str = ""  # any, if empty

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" + (f" of cluster {self.cluster}" if self.cluster else "")

    @property
    def filters(self) -> Mapping[str, Any]:
        return self._asdict()


def _jobs() -> list[Resource]:
    return [PODS, *(each for each in kinds.current().resources if each.is_job)]


def resource(word: str) -> Resource | None:
    for each in _jobs():
        names = (each.kind.lower(), each.plural, each.name.lower(), *each.short_names)
        if word and word in (*names, *(f"{name}.{each.group}" for name in names)):
            return each
    return None


def kind_choices() -> str:
    return ", ".join(sorted(each.our_name.lower() for each in _jobs()))


def kind(word: str) -> str:
    """The API's name for a kind. One that only the server's site file defines must be spelt as in its manifest."""
    if found := resource(word.lower()):
        return found.name or found.kind
    if spelt := re.fullmatch(r"([A-Z][A-Za-z0-9]*)(\.[a-z0-9.-]+)?", word):
        return spelt[1]
    remedy = f"KIND is one of {kind_choices()}, or a site's own kind as its manifests spell it."
    raise CommandError(terminal.clean(f"There is no kind {word!r}. {remedy}"))


def not_empty(text: str) -> str:
    """An argparse type. An unset variable in a script must not silently turn a filter off."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text


def add_context_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("to find the namespace of a kube context")
    group.add_argument(
        "--kubeconfig", default="", metavar="FILE", help="the kubeconfig file (default: KUBECONFIG, or ~/.kube/config)"
    )
    group.add_argument("--context", default="", metavar="NAME", help="the kube context (default: the current one)")


def namespace(arguments: argparse.Namespace) -> str:
    if arguments.namespace:
        return str(arguments.namespace)
    # The Kubernetes client is slow to import.
    from ingest.cluster.errors import ClusterError
    from ingest.files import live

    try:
        return live.context_namespace(arguments.kubeconfig, arguments.context)
    except ClusterError as error:
        raise CommandError(terminal.clean(f"Give the namespace with -n. {error}")) from None
