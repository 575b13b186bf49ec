"""Kubernetes objects: what we keep of them, and the facts that they give."""
