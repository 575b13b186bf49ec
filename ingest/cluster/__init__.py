"""Reads from a Kubernetes API server, and never writes to it. Needs no Django."""

UNNAMED = "default"  # a cluster's name until its kubeconfig can be read
