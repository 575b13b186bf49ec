"""Reads the metrics of NVIDIA's DCGM exporter for a job's GPUs from a cluster's Prometheus, after the first verdict.

`scheduling` adds a check for each incident or slowdown, and `checking` runs those that are due. `errors`, `memory` and
`peers` each answer one question. The answers are stored as attachments, which the rules in `diagnosis.health` read.
"""
