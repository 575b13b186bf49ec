"""Reads a log of any length as a stream, and keeps the part that diagnosis needs in bounded memory.

An `Excerpt` holds the log's latest lines, its tail. Lines that leave the tail form a `Batch`, from which `Errors` and
`Steps` keep what matters. The rest is dropped.
"""
