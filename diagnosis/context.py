"""One job's facts, indexed for the questions that diagnosis asks."""

from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import TypeVar

import msgspec

from diagnosis import clocks, kinds
from diagnosis.facts import ContainerRun, DocumentFact, EventFact, JobFacts, LogFact, NodeFact, PodFact
from diagnosis.health.faults import NodeFault, Repair
from diagnosis.health.nodes import repairs
from diagnosis.health.sources import faults_by_node
from diagnosis.kinds.base import Ending
from diagnosis.kinds.tally import Tally
from diagnosis.logs.summary import Peer
from diagnosis.patience import Patience
from diagnosis.pods import left_unseen, main_container, main_runs, scheduled_at
from diagnosis.progress.series import SOURCE, Series
from diagnosis.runs import run_of
from diagnosis.tolerances import OUT_OF_STEP, STAMP
from diagnosis.verdict import Run

Shape = TypeVar("Shape")


class JobContext:
    def __init__(self, facts: JobFacts, now: float, patience: Patience) -> None:
        self.facts, self.now, self.patience = facts, now, patience
        self.kind, counted = kinds.read(facts)
        self.tally = counted if isinstance(counted, Tally) else Tally(counters=[], abandoned=self.kind.abandoned)
        self.uncountable = "" if isinstance(counted, Tally) else str(counted)
        self.ending = _after_its_causes(self.kind.ending, self.tally)
        # The end may be known only by its timestamp, and so may have come up to a second later.
        self.gaps = [gap for gap in facts.gaps if not self.ending or gap.start < self.ending.at + STAMP]
        self.lacks_pods = self.tally.lacks_pods and not facts.folds
        self.pods = self.kind.pods  # oldest first
        self.replica_of = self.kind.replicas()
        self.replicas: dict[str, list[PodFact]] = defaultdict(list)
        for pod in self.pods:
            self.replicas[self.replica_of[pod.uid]].append(pod)
        self.size = max(sum(role.replicas for role in self.kind.roles), len(self.replicas))
        self._named: dict[str, list[PodFact]] = defaultdict(list)
        for pod in self.pods:
            for name in {pod.name, pod.hostname, pod.ip} - {""}:
                self._named[name].append(pod)
        self._next = {a.uid: b for pods in self.replicas.values() for a, b in pairwise(pods)}
        self._skews = clocks.skews(self.pods)
        self._nodes: dict[str, list[NodeFact]] = defaultdict(list)
        for node in sorted(facts.nodes, key=lambda node: (node.created or 0, node.uid)):
            self._nodes[node.name].append(node)
        self.job_events: list[EventFact] = []
        self._events: dict[str, list[EventFact]] = defaultdict(list)
        for event in sorted(facts.events, key=lambda event: (event.at, event.seen, event.name)):
            self._event_list_for(event).append(event)

    def _event_list_for(self, event: EventFact) -> list[EventFact]:
        if event.about.kind == "Node":
            return self._events[f"node/{event.about.name}"]
        if event.about.kind != "Pod":
            return self.job_events
        pod = None if event.about.uid else self.pod_named(event.about.name, event.at)
        return self._events[pod.uid if pod else event.about.uid]

    @property
    def failed_at(self) -> float | None:
        """When its controller gave up on the job."""
        return self.ending.at if self.ending and self.ending.state == "failed" else None

    @property
    def has_failed(self) -> bool:
        return self.failed_at is not None

    @cached_property
    def run(self) -> Run | None:
        """The task of a workflow system that the job is an attempt at."""
        return run_of(self.facts.root, self.pods)

    @property
    def is_run_by_flyte(self) -> bool:
        by_its_labels = self.run is not None and self.run.system == "flyte"
        return by_its_labels or any(document.format == "flyte" for document in self.facts.documents)

    @cached_property
    def current(self) -> list[PodFact]:
        """The newest pod of each replica."""
        return [pods[-1] for pods in self.replicas.values()]

    @cached_property
    def training(self) -> list[PodFact]:
        runs = ((pod, main_runs(pod)) for pod in self.current if pod.alive and not pod.deleting)
        return [pod for pod, own in runs if own and own[-1].exit_code is None]

    def attached(self, source: str, shape: type[Shape]) -> list[Shape]:
        """The job's attachments from one source, by key. Any of the wrong shape, as in an edited export, is skipped."""
        found = []
        for each in sorted(self.facts.attachments, key=lambda each: each.key):
            if each.source == source:
                with suppress(msgspec.ValidationError):
                    found.append(msgspec.convert(each.data, shape))
        return found

    @cached_property
    def series(self) -> Series:
        """The job's steps and loss over time. Empty for an inference server, which may log steps but logs no loss."""
        series = next(iter(self.attached(SOURCE, Series)), Series())
        samples = (sample for segment in series.segments for sample in segment.samples)
        return Series() if self.kind.serves and not any(sample.has_loss for sample in samples) else series

    def events(self, pod: PodFact) -> list[EventFact]:
        return self._events.get(pod.uid, [])

    def node_events(self, pod: PodFact) -> list[EventFact]:
        return self._events.get(f"node/{pod.node}", [])

    def node(self, pod: PodFact) -> NodeFact | None:
        """The node that the pod ran on. Node names are reused, so the time of scheduling decides."""
        nodes = self._nodes.get(pod.node, [])
        scheduled = scheduled_at(pod) or pod.seen
        return next((n for n in reversed(nodes) if (n.created or 0) <= scheduled + STAMP), nodes[0] if nodes else None)

    @cached_property
    def faults(self) -> dict[str, list[NodeFault]]:
        """The faults of each node, by its name."""
        return faults_by_node(self)

    def repair_of(self, pod: PodFact, at: float) -> Repair | None:
        """The repair that the pod's node was under at that time.

        Watches lag, so it may seem to begin a little later.
        """
        node = self.node(pod)
        return next((r for r in repairs(node) if r.start - OUT_OF_STEP <= at <= (r.end or inf)), None) if node else None

    @cached_property
    def _placed(self) -> dict[str, list[PodFact]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod.node].append(pod)
        return found

    def pods_on(self, node: str) -> list[PodFact]:
        return self._placed.get(node, [])

    def unseen_since(self, pod: PodFact) -> float:
        """For a pod that vanished while we were not watching, the time after which we know nothing. Otherwise `inf`."""
        if not (pod.vanished and left_unseen(pod)):
            return inf
        before = (gap.start for gap in self.facts.gaps if gap.lost and gap.start < (pod.gone_seen or inf))
        return max(before, default=pod.seen)

    def true_time(self, pod: PodFact, at: float) -> float:
        """Corrects a time from the pod's node for that node's clock skew."""
        return at - self._skews.get(pod.node, 0.0)

    def started_at(self, pod: PodFact, run: ContainerRun) -> float:
        return run.seen if run.started is None else self.true_time(pod, run.started)

    def finished_at(self, pod: PodFact, run: ContainerRun) -> float | None:
        return run.finished_seen if run.finished is None else self.true_time(pod, run.finished)

    def pod_named(self, name: str, at: float | None) -> PodFact | None:
        """The pod that had this name, host name or IP address at that time. All three are reused."""
        return _at(self._named.get(name, []), at)

    def pod_of(self, replica: str, at: float | None) -> PodFact | None:
        return _at(self.replicas.get(replica, []), at)

    def logs_for_workers(self, pod: PodFact) -> bool:
        """Whether the pod is a launcher, whose log mostly holds the errors of processes in other pods."""
        return self.size > 1 and self.kind.is_launcher(pod)

    def successor(self, pod: PodFact) -> PodFact | None:
        return self._next.get(pod.uid)

    def resolve(self, peer: Peer | None, at: float) -> PodFact | None:
        """The pod that a log refers to by host, address, replica or rank."""
        if peer is None:
            return None
        for name in (peer.host, peer.host and peer.host.partition(".")[0], peer.ip):
            if name and (pod := self.pod_named(name, at)):
                return pod
        replica = peer.replica
        if replica is None and peer.rank is not None and peer.host is None:
            replica = self.kind.replica_of_rank(peer.rank)
        return self.pod_of(replica, at) if replica else None

    def host_of(self, logged_by: PodFact | None, peer: Peer | None, rank: int | None, at: float) -> PodFact | None:
        """The pod in which a process ran: by the host that the log gives, or, in a launcher's log, by its rank."""
        if peer is None and logged_by and self.logs_for_workers(logged_by):
            peer = Peer(rank=rank)
        return self.resolve(peer, at)

    def resumed_at(self, pod: PodFact, container: str, restart: int) -> float | None:
        """When the replica next started: that container in the same pod, or else the trainer of a later pod."""
        for run in pod.runs:
            if run.container == container and run.restart > restart:
                return self.started_at(pod, run)
        later = self.successor(pod)
        while later and not main_runs(later):
            later = self.successor(later)
        return self.started_at(later, main_runs(later)[0]) if later else None

    @cached_property
    def _logs(self) -> dict[str, dict[tuple[str, int], LogFact]]:
        by_uid = {pod.uid: pod for pod in self.pods}
        found: dict[str, dict[tuple[str, int], LogFact]] = defaultdict(dict)
        for log in sorted(self.facts.logs, key=lambda log: (not log.missing, log.summary.lines)):
            pod = by_uid.get(log.pod_uid) if log.pod_uid else self.pod_named(log.pod, log.summary.last_at)
            if pod:
                container = log.container or main_container(pod)
                restart = self._restart_of(pod, container, log) if log.restart is None else log.restart
                found[pod.uid][container, restart] = log
        return found

    def _restart_of(self, pod: PodFact, container: str, log: LogFact) -> int:
        """Guesses which run a log file is from. With no timestamps, an error belongs to the last run that failed."""
        runs = [run for run in pod.runs if run.container == container]
        if (first := log.summary.first_at) is not None:
            runs = [run for run in runs if (run.started or 0) <= first] or runs[:1]
        elif log.summary.failed_attempts:
            runs = [run for run in runs if run.exit_code] or runs
        return runs[-1].restart if runs else 0

    def logs(self, pod: PodFact) -> dict[tuple[str, int], LogFact]:
        """The pod's logs, by container and restart."""
        return self._logs.get(pod.uid, {})

    @cached_property
    def _documents(self) -> dict[str, list[DocumentFact]]:
        found = defaultdict(list)
        for document in sorted(self.facts.documents, key=lambda d: (d.at or 0, d.name, d.message)):
            pod = self.resolve(Peer(host=document.pod), document.at or self.now) if document.pod else None
            if pod is None and len(self.pods) == 1:
                pod = self.pods[0]
            found[pod.uid if pod else ""].append(document)
        return found

    def documents(self, pod: PodFact | None) -> list[DocumentFact]:
        """The pod's error documents. With None, those that name no pod."""
        return self._documents.get(pod.uid if pod else "", [])


def _after_its_causes(ending: Ending | None, tally: Tally) -> Ending | None:
    """Moves a job's failure to just after the pod failures that caused it, in case it reached us before them."""
    if ending is None or ending.state != "failed":
        return ending
    lost = (spend.at for counter in tally.counters for spend in counter.spends if spend.restart is None)
    return ending._replace(at=max([ending.at, *filter(ending.is_near, lost)]))


def _at(pods: list[PodFact], at: float | None) -> PodFact | None:
    if not pods or not at:
        return pods[-1] if pods else None
    return pods[max(bisect_right(pods, at, key=lambda pod: pod.created or pod.seen) - 1, 0)]
