"""Fetches Flyte error documents from the buckets and folders that the operator has allowed.

A failed Flyte task writes its error to a file under its output prefix. `scanning` notices that a container has ended,
`polling` then fetches that prefix several times, as the upload may be late, and `locations` decides if it may be read.
"""
