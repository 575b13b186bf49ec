"""The database: storing facts, loading them, and keeping verdicts current.

`recording` and `evidence` store facts and logs, and mark their jobs `dirty`. A worker takes dirty jobs (`claiming`),
loads their facts (`reading`) and saves new `verdicts`. After an upgrade, `redo` does the same for old jobs. `retention`
and `compaction` limit growth.
"""
