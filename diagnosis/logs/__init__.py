"""Reads a container's log into a small `Summary` of why its processes ended.

Start at `reader.summarize`. The prefilter picks the lines worth reading. Signatures and the traceback reader turn those
into matches. Rules then give each match a rank, drop the errors that the program survived or that only follow from the
failure, and choose one of the rest as the attempt's `LoggedError`.
"""
