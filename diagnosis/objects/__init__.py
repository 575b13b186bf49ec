"""Kubernetes objects: what we keep of them, and the facts that they give.

`observing` decodes one sighting of an object into the structs of `schema`, has `pruning` remove its secrets, and makes
a fact. `merging` combines the facts from several sightings of one object.
"""
