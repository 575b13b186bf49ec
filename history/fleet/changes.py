"""Queues the nodes that history.fleet.nodes must read again. Rows are only added, so no writer waits for another."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef

from diagnosis import versions
from diagnosis.fleet.labels import is_node_name
from history import bulk
from history.fleet.models import Node, NodeChange
from history.models import Fact


def mark(cluster: str, names: Iterable[str], is_live: bool = True, **_: Any) -> None:
    bulk.insert(NodeChange(cluster=cluster, node=name, is_live=is_live) for name in set(names) if is_node_name(name))


def mark_all() -> None:
    """Queues every node, for when the rules that recognise faults have changed."""
    known = Node.objects.values_list("cluster", "name")
    bulk.insert(NodeChange(cluster=cluster, node=name, is_live=False) for cluster, name in known)


def mark_unread() -> None:
    """Queues the nodes that an older firstfault stored or read."""
    version = versions.of_verdicts()
    read = Node.objects.filter(cluster=OuterRef("cluster"), name=OuterRef("name"), read_at__gte=OuterRef("updated_at"))
    unread = Fact.objects.filter(~Exists(read), job=None, type=Fact.Type.NODE).values_list("cluster", "name")
    stale = Node.objects.filter(made_by__lt=version).values_list("cluster", "name")
    nodes = {*unread, *stale} - set(NodeChange.objects.values_list("cluster", "node"))
    bulk.insert(NodeChange(cluster=cluster, node=name, is_live=False) for cluster, name in nodes if is_node_name(name))
