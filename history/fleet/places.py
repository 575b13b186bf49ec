"""The clusters and namespaces that a query covers."""

from dataclasses import dataclass

from django.db.models import Q

_NOTHING = Q(pk__in=[])


@dataclass(frozen=True)
class Places:
    pairs: frozenset[tuple[str | None, str | None]]  # a cluster and a namespace. None stands for all

    def narrowed(self, cluster: str | None = None, namespace: str | None = None) -> "Places":
        asked = (cluster, namespace)
        return Places(
            frozenset(
                (pair[0] if cluster is None else cluster, pair[1] if namespace is None else namespace)
                for pair in self.pairs
                if all(own is None or other is None or own == other for own, other in zip(pair, asked, strict=True))
            )
        )

    def of_jobs(self) -> Q:
        """A filter for rows with a `cluster` and a `namespace`."""
        return Q() if self._is_everywhere else self._whole_clusters() | self._namespaces()

    def of_rollups(self) -> Q:
        """A filter for Rollup rows. A whole cluster uses its one total row, so its namespaces' rows are left out."""
        if self._is_everywhere:
            return Q(namespace=None)
        whole = self._whole_clusters()
        return (whole & Q(namespace=None)) | (self._namespaces() & ~whole)

    @property
    def _is_everywhere(self) -> bool:
        return (None, None) in self.pairs

    def _whole_clusters(self) -> Q:
        return Q(cluster__in=[cluster for cluster, namespace in self.pairs if namespace is None])

    def _namespaces(self) -> Q:
        found = _NOTHING
        for cluster in {cluster for cluster, _ in self.pairs}:
            named = Q(namespace__in=[name for own, name in self.pairs if own == cluster and name is not None])
            found |= named if cluster is None else named & Q(cluster=cluster)
        return found


EVERYWHERE = Places(frozenset({(None, None)}))
