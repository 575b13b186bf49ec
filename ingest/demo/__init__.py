"""`firstfault demo`: recorded and made-up jobs, stored and diagnosed by the same code as watched ones.

recordings/ holds what `firstfault export` wrote on a test cluster. simulation/ makes up what could not be recorded,
such as a broken GPU and weeks of history. Each job's `evidence` label says which it is. `show.py` puts them together.
"""
