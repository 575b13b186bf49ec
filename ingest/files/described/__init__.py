"""Reads what `kubectl describe` and `kubectl get events` print for people, whole or in part.

`pastes` finds that text in a file. `pods`, `jobs`, `nodes` and `custom` turn each description back into the object that
`-o yaml` would have shown, as far as possible. `timestamping` dates the events, and `observing` joins it all.
"""
