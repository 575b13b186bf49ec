"""Fetches Flyte error documents from the buckets and folders that the operator has allowed."""
