"""The Django signals by which history notifies the packages above it, which it may not import."""

from django.dispatch import Signal

# Sent inside the transaction that saves a job's new version, with `job`, `verdict` and `previous` (a Verdict or None).
# `revised` is False if the verdict and the timeline are unchanged. `redone_before` is a time if another release made
# `previous`, and otherwise None. Differences about events before that time may come from the upgrade alone, and should
# raise no alert.
verdict_saved = Signal()

# Sent after a commit that marked jobs dirty. It is only a hint: the flag itself is in the database.
jobs_marked = Signal()

# Sent inside the transaction that changes what is known of some nodes, with `cluster` and their `names`.
nodes_changed = Signal()

# Sent inside the transaction that finds a node faulty, with its row `node` and its faulty `period`, which may be over
# already. `is_live` is False if the fault was found by an upgrade.
node_turned_faulty = Signal()

# Sent inside the transaction that may have changed which incidents an `outbreak` holds. It may be left with none.
outbreak_changed = Signal()
