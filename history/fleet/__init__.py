"""Narrow rows derived from each verdict, so that questions across jobs are answered in SQL.

`writing` keeps a job's rows current, and `nodes` does so for each node's faults and repairs. A query covers a `window`
of jobs and time. `measures` defines what is summed, and `rollups` reuses the sums of finished jobs.
"""
