"""How history tells the layers above it, which it may not import."""

from django.dispatch import Signal

# Sent inside the transaction that saves a job's new version, with `job`, `verdict` and `previous` (a Verdict or None).
# `revised` is False if the verdict and the timeline are as they were.
verdict_saved = Signal()

# Sent after a commit that left jobs waiting to be diagnosed. A hint only: the mark itself is in the database.
jobs_marked = Signal()
