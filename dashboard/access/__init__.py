"""Who may see what: accounts, tokens, grants, and the pages that manage them.

A principal is a person or an API token. A grant gives a principal a place, which is a namespace of a cluster.
Every view starts from `scope.visible_jobs`, which returns the jobs in the principal's places.
"""
