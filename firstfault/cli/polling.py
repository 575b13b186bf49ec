"""Polls a server for one job until its verdict has settled.

It must first find out which job is meant. The server may lag behind the cluster, so its newest job with a name can be
one that was just deleted and resubmitted. A job is accepted only once the server's watch has passed our start time.
"""

import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec

from dashboard.api.freshness_response import Freshness
from diagnosis.times import duration
from diagnosis.tolerances import EVIDENCE_DUE, OUT_OF_STEP
from diagnosis.verdict import FINISHED, Verdict
from firstfault.cli import remote
from firstfault.cli.decision import Action, Decision, decide, settling_seconds
from firstfault.cli.naming import JobName
from firstfault.client import NotFound, Server, ServerError

LONGEST_EXTENSION = timedelta(minutes=1)  # pods that outlive their job can keep adding evidence for ever


class ListedJob(msgspec.Struct):
    uid: str
    cluster: str
    imported: bool
    created_at: datetime
    ended_at: datetime | None


class Waiting(NamedTuple):
    why: str


_UNSEEN = Waiting("The server has not seen it yet, or the token may not see it.")


class Poller:
    def __init__(self, server: Server, name: JobName, uid: str = "", settle: float | None = None) -> None:
        self._server, self._name, self._given_uid, self._settle = server, name, uid, settle
        self._started = time.monotonic()
        self._caught_up_at: dict[str, datetime] = {}  # when each cluster's watch first passed our start time
        self._seen_ended_at: datetime | None = None
        self._watched_until: datetime | None = None
        self._resumed_at: datetime | None = None
        self.row: ListedJob | None = None  # once we know which job is meant
        self.job: dict[str, Any] | None = None  # as the API last gave it

    def poll(self) -> Decision | Waiting:
        if self.row is None:
            found = self._find_by_uid() if self._given_uid else self._find_by_name()
            if not isinstance(found, ListedJob):
                return found
            self.row = found
        try:
            return self._judge(self.row)
        except NotFound:
            return Decision(Action.LOOK, "The server no longer has it, or the token may no longer see it.")

    def _find_by_uid(self) -> ListedJob | Waiting:
        for row in self._server.each("jobs/", **self._name.filters):
            if row.get("uid") == self._given_uid:
                self._freshness_of_listed(self._given_uid)  # fails clearly if the server is too old for this route
                return remote.convert(row, ListedJob)
        return _UNSEEN

    def _find_by_name(self) -> ListedJob | Decision | Waiting:
        newest = [remote.convert(row, ListedJob) for row in remote.newest_in_each_cluster(self._server, self._name)]
        if not newest:
            return _UNSEEN
        candidates = [(row, self._freshness_of_listed(row.uid)) for row in newest]
        present = [(row, fresh) for row, fresh in candidates if not self._is_earlier(row, fresh)]
        if not present:
            hint = f"--uid {newest[0].uid} asks about that one."
            return Waiting(f"The last job of this name was deleted, and no new one has been seen. {hint}")
        # Not `any()`: `_has_caught_up` must record the progress of every cluster.
        if behind := [fresh for row, fresh in present if not self._has_caught_up(row, fresh)]:
            return Waiting(behind[0].problem or "Making sure that no newer job has this name.")
        if len(present) > 1:
            clusters = ", ".join(sorted(row.cluster for row, _ in present))
            return Decision(Action.LOOK, f"Several clusters have such a job: {clusters}. Give --cluster.")
        return present[0][0]

    def _began(self, fresh: Freshness) -> datetime:
        """When we started waiting, by the server's clock, which may differ from ours."""
        return fresh.now - timedelta(seconds=time.monotonic() - self._started)

    def _is_earlier(self, row: ListedJob, fresh: Freshness) -> bool:
        """Whether this is an earlier job with the name. One that ran while we waited is ours, even if deleted."""
        if row.imported or fresh.deleted_at is None:
            return fresh.replaced
        ended = row.ended_at if fresh.state in ("succeeded", "failed") else None
        return fresh.replaced or (ended or row.created_at) <= self._began(fresh)

    def _has_caught_up(self, row: ListedJob, fresh: Freshness) -> bool:
        """Allows extra time, since a watch that has just connected looks current while it still replays events."""
        if fresh.watched_until is None or fresh.watched_until < self._began(fresh):
            return False
        first = self._caught_up_at.setdefault(row.cluster, fresh.watched_until)
        return (fresh.watched_until - first).total_seconds() >= OUT_OF_STEP

    def _judge(self, row: ListedJob) -> Decision | Waiting:
        fresh = self._freshness(row.uid)
        self._note_progress(fresh)
        if fresh.state not in FINISHED and not row.imported:
            behind = fresh.problem and f"It was last seen {fresh.state}. {fresh.problem}"
            return Waiting(behind or f"It is {fresh.state}.")
        verdict = self.fetch()
        seconds = settling_seconds(verdict) if self._settle is None else self._settle
        has_settled = row.imported or (verdict.state == fresh.state and self._has_been_quiet(fresh, seconds))
        if has_settled and fresh.diagnosed:
            return decide(verdict)
        late = f"Late logs and node reports get {duration(seconds)}."
        return Waiting(f"It has ended ({fresh.state}), and its verdict has not settled. {fresh.problem or late}")

    def _note_progress(self, fresh: Freshness) -> None:
        self._seen_ended_at = (self._seen_ended_at or fresh.now) if fresh.state in FINISHED else None
        before, self._watched_until = self._watched_until, fresh.watched_until
        if before and fresh.watched_until and (fresh.watched_until - before).total_seconds() > EVIDENCE_DUE:
            self._resumed_at = fresh.watched_until

    def _has_been_quiet(self, fresh: Freshness, seconds: float) -> bool:
        """Whether no evidence came in `seconds` of watched time. After an outage, the server gets time for logs."""
        if fresh.watched_until is None or self._seen_ended_at is None:
            return False
        if self._resumed_at and (fresh.watched_until - self._resumed_at).total_seconds() < min(seconds, EVIDENCE_DUE):
            return False
        since = min(fresh.evidence_at or self._seen_ended_at, self._seen_ended_at + LONGEST_EXTENSION)
        return (fresh.watched_until - since).total_seconds() >= seconds

    def fetch(self) -> Verdict:
        assert self.row
        self.job = remote.by_uid(self._server, self.row.uid)
        return remote.verdict_of(self.job)

    def _freshness(self, uid: str) -> Freshness:
        return remote.convert(self._server.get(remote.path(uid, "freshness/")), Freshness)

    def _freshness_of_listed(self, uid: str) -> Freshness:
        try:
            return self._freshness(uid)
        except NotFound:
            raise ServerError(f"{self._server.url} runs a firstfault that is too old for `wait`. Upgrade it.") from None
