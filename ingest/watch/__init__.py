"""Lists and watches a cluster, and stores what it sees.

A worker takes a shard's lease (`leases`) and runs a watch session (`shards`). Each resource has a reader thread
(`reading`) that puts reports in one inbox (`reports`), and a single writer commits them in batches (`writing`).
"""
