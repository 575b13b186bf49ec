"""Reads from a Kubernetes API server, and never writes to it. Needs no Django."""

UNNAMED = "default"  # a cluster, until its kubeconfig can be read
