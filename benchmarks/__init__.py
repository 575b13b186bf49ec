"""`make bench`: the figures of docs/performance.md, measured on the running product."""
