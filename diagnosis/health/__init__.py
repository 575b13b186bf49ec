"""Faults of nodes and their devices, as health agents and DCGM report them.

`agents` and `reports` turn a condition, event, label or taint into a `NodeFault`, and `merging` joins reports of the
same fault. `exposure` decides which pods a fault could affect, and `effects` whether it fits a given failure.
`diagnosis.detectors.node_faults` then makes it a candidate for the first failure.
"""
