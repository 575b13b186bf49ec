"""Alerts, from the event that raises one to its delivery.

1. An event, such as a new verdict, writes an `Alert` row to the `outbox` for each route that wants it. The row names
   a subject (a job, a node, a cluster) and holds no text.
2. When the row is due, `triage` checks it against the current state, and sends, postpones or drops it.
3. The subject's `Notification` class, in `subjects`, composes the message. `batches` may join several in a digest.
4. `delivery` sends it through one of the `destinations`, and retries on failure.

A "page" in this package is usually an incident in a paging service such as PagerDuty. It stays open until resolved.
"""
