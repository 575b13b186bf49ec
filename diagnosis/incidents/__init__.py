"""Groups signals into incidents, and finds the first failure of each.

An incident is one fault and all that follows from it, until the affected replicas start again. `grouping` sorts signals
into incidents. `decision` picks the strongest of the `candidates`, and `proofs`, `doubts` and `rivals` set its
confidence. If the pods show only symptoms, such as timeouts, `elimination` looks for the pod or rank that differs from
the rest. `describing` writes the result into the verdict.
"""
