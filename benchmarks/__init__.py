"""`make bench`: the figures of docs/reference/performance.md, measured on the running product."""
