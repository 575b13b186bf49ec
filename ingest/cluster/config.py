"""Which clusters to watch, and how each is split into shards."""

import re
from typing import Annotated, NamedTuple

import msgspec
import yaml

from ingest.cluster import UNNAMED
from ingest.cluster.errors import ClusterError
from ingest.prometheus.endpoint import Endpoint

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class BadConfig(ValueError):
    pass


class Cluster(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    kubeconfig: str = ""
    context: str = ""
    namespaces: tuple[str, ...] = ()
    shards: Annotated[int, msgspec.Meta(ge=1)] = 1
    prometheus: Endpoint | None = None


class ShardConfig(NamedTuple):
    """One shard of a cluster, as configured."""

    cluster: Cluster
    number: int  # from 0

    @property
    def namespaces(self) -> list[str]:
        """Empty for all."""
        return sorted(set(self.cluster.namespaces))[self.number :: self.cluster.shards]

    @property
    def name(self) -> str:
        return f"{self.cluster.name}#{self.number + 1}" if self.number else self.cluster.name

    def named(self) -> "ShardConfig":
        """A cluster that was given no name takes its context's, once the kubeconfig can be read."""
        if self.cluster.name:
            return self
        from ingest.cluster import credentials  # loads the kubernetes client, which most commands do not need

        try:
            name = credentials.context_name(self.cluster.kubeconfig, self.cluster.context)
        except ClusterError:
            name = UNNAMED
        return ShardConfig(msgspec.structs.replace(self.cluster, name=name), self.number)


def shard_configs(listed: str, default: Cluster) -> list[ShardConfig]:
    """`listed` is the YAML of FIRSTFAULT_CLUSTERS. Without it, there is only `default`."""
    clusters = _parse(listed) if listed else [default]
    for cluster in clusters:
        for namespace in cluster.namespaces:
            if not _NAMESPACE.fullmatch(namespace):
                raise BadConfig(f"{namespace!r} cannot be a namespace: use lower-case letters, digits and hyphens.")
    return [ShardConfig(cluster, number) for cluster in clusters for number in range(cluster.shards)]


def _what_is_wrong(error: Exception) -> str:
    """YAML's own message quotes the text around the mistake, which may hold a token or a password."""
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        return f"it is not YAML at line {mark.line + 1}, column {mark.column + 1}"
    return " ".join(str(error).split())


def _parse(listed: str) -> list[Cluster]:
    try:
        clusters = msgspec.convert(yaml.safe_load(listed), list[Cluster])
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise BadConfig(
            "FIRSTFAULT_CLUSTERS must be a YAML list of {name, kubeconfig, context, namespaces, shards, prometheus}: "
            f"{_what_is_wrong(error)[:300]}."
        ) from None
    names = [cluster.name for cluster in clusters]
    if not names:
        raise BadConfig("FIRSTFAULT_CLUSTERS lists no cluster: add one, or unset it to watch the current context.")
    for cluster in clusters:
        if not cluster.name.strip() or "#" in cluster.name or names.count(cluster.name) > 1:
            raise BadConfig(
                f"FIRSTFAULT_CLUSTERS: each cluster needs a name of its own, without #, not {cluster.name!r}."
            )
        if cluster.shards > max(len(set(cluster.namespaces)), 1):
            raise BadConfig(
                f"FIRSTFAULT_CLUSTERS: {cluster.name} is split by namespace, so {cluster.shards} shards need at least "
                f"{cluster.shards} entries under `namespaces`."
            )
    return clusters
