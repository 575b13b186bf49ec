"""Fetches container logs before Kubernetes deletes them.

`capturing` turns pod changes into requests in a priority queue (`fetch_queue`). `fetchers` download the logs, and
`saving` stores them. The logs most likely to vanish are also streamed while their containers run (`following`).
"""
