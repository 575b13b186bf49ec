"""Passes the watch's health to alerts, since neither alerts nor ingest may import the other."""

from alerts.subjects import clusters
from ingest import health


def report() -> int:
    clusters.report({watch.cluster: watch.problem for watch in health.clusters()})
    return 0
