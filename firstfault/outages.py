"""Tells alerts of the watch's health, as neither alerts nor ingest may import the other."""

from alerts import outages
from ingest import health


def report() -> int:
    outages.report({watch.cluster: watch.problem for watch in health.clusters()})
    return 0
