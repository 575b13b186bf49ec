"""The outside world: clusters, logs, error documents and recordings."""
