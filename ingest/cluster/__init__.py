"""Reads from a Kubernetes API server, and never writes to it. Needs no Django."""
