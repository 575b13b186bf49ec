"""Reads training progress from logs: the step, the loss, the pace and the checkpoints.

`scanning` picks a log's lines and `lines` parses each into a `Reading`. `tracking` follows one step counter through the
readings, and makes a `Segment` for each start of training. `merging` adds those to the job's stored `Series`, and
`thinning` bounds its size. `stall`, `slowdown`, `divergence` and `resumption` look for trouble in the series.
"""
