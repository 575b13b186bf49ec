"""Reads evidence from files: recordings, kubectl output, logs, exports of log tools and error documents.

`sources` finds the files in folders and archives, `reading` sorts them by content into a `Recording`, and `matching`
ties each log to its container. `explaining` diagnoses a recording, and `importing` stores it. `live` makes one from a
cluster, and `exporting` from a stored job. Only `importing` and `exporting` need Django.
"""
